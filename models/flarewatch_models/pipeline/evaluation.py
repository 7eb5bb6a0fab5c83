"""The evaluation of a landing classifier."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from flarewatch_models.arrays import Array, Flags


class ClassifierMetrics(NamedTuple):
    """A classifier's metrics. Weights let a fault-rich sample stand for landings in service."""

    abnormal_share: float
    pr_auc: float
    roc_auc: float
    accuracy: float
    precision: float
    recall: float
    f1: float
    false_alert_share: float
    """Of the landings that were not abnormal."""

    @property
    def false_alerts_per_1000(self) -> float:
        """Of all landings."""
        return 1000 * self.false_alert_share * (1 - self.abnormal_share)


def evaluate(
    scores: Array, flagged: Flags, abnormal: Flags, weights: Array | None = None
) -> ClassifierMetrics:
    def share(landings: Flags) -> float:
        return float(np.average(landings, weights=weights))

    caught = share(flagged & abnormal)
    return ClassifierMetrics(
        abnormal_share=share(abnormal),
        pr_auc=float(average_precision_score(abnormal, scores, sample_weight=weights)),
        roc_auc=float(roc_auc_score(abnormal, scores, sample_weight=weights)),
        accuracy=share(flagged == abnormal),
        precision=caught / (share(flagged) or 1),
        recall=caught / share(abnormal),
        f1=2 * caught / (share(flagged) + share(abnormal)),
        false_alert_share=share(flagged & ~abnormal) / share(~abnormal),
    )
