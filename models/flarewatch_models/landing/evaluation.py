"""How well scores separate abnormal landings from the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from flarewatch_models.landing.window import Array


class Figures(NamedTuple):
    """All weighted, so that a sample rich in faults can stand for landings in service."""

    abnormal_share: float
    pr_auc: float
    roc_auc: float
    recall: float
    false_alert_share: float
    """Of the landings that were not abnormal."""


def evaluate(
    scores: Array, abnormal: NDArray[np.bool_], weights: Array, threshold: float
) -> Figures:
    flagged = scores >= threshold
    return Figures(
        abnormal_share=float(np.average(abnormal, weights=weights)),
        pr_auc=float(average_precision_score(abnormal, scores, sample_weight=weights)),
        roc_auc=float(roc_auc_score(abnormal, scores, sample_weight=weights)),
        recall=float(np.average(flagged[abnormal], weights=weights[abnormal])),
        false_alert_share=float(np.average(flagged[~abnormal], weights=weights[~abnormal])),
    )


def threshold_for(normal_scores: Array, weights: Array, budget: float) -> float:
    """The lowest threshold, to four places, that flags at most `budget` of normal landings."""
    highest_allowed = np.quantile(normal_scores, 1 - budget, weights=weights, method="inverted_cdf")
    return min(int(highest_allowed * 10_000) + 1, 9_999) / 10_000
