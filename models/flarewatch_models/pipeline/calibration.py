"""Probability calibration, model comparison, and the threshold for a false-alert budget."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import entr
from sklearn.linear_model import LogisticRegression

from flarewatch_models.arrays import Array, Flags
from flarewatch_models.trees import Head, InputColumn

_STANDARD_ERRORS = 2
_MIN_SLOPE = 0.05
"""In log-odds for each standard deviation. It keeps the ranking when there is little signal."""


def calibrate(name: str, margin: Array, labels: Flags, weights: Array | None = None) -> Head:
    """Fit Platt scaling to out-of-fold margins."""
    centre, spread = float(margin.mean()), float(margin.std()) or 1.0
    standard = (margin[:, None] - centre) / spread
    fitted = LogisticRegression(C=10).fit(standard, labels, sample_weight=weights)
    slope = max(float(fitted.coef_[0, 0]), _MIN_SLOPE) / spread
    return Head(name, slope, float(fitted.intercept_[0]) - slope * centre)


def skill(margin: Array, labels: Flags) -> float:
    """Return the share of the log loss that calibrated margins remove: 0 for none, 1 for all.

    With few abnormal rows it is far steadier than PR-AUC, so there is less noise to overfit.
    """
    baseline = entr([labels.mean(), 1 - labels.mean()]).sum()
    return float(1 - _losses(margin, labels).mean() / baseline)


def significantly_best(
    margins: Sequence[Array], labels: Flags, errors: float = _STANDARD_ERRORS
) -> int:
    """Return the index of the best margins if they beat the first by more than noise, else 0."""
    losses = np.array([_losses(margin, labels) for margin in margins])
    best = int(losses.mean(axis=1).argmin())
    gains = losses[0] - losses[best]
    return best if gains.mean() > errors * gains.std() / np.sqrt(len(gains)) else 0


def _losses(margin: Array, labels: Flags) -> Array:
    head = calibrate("", margin, labels)
    return np.logaddexp(0, np.where(labels, -1, 1) * (head.slope * margin + head.intercept))


def threshold_for(
    scores: Array, abnormal: Flags, budget: float, weights: Array | None = None
) -> float:
    """Return a threshold that flags at most `budget` of the normal landings, to four places.

    It lies midway to the next score above, which loses no landing and leaves a margin.
    """
    normal_weights = None if weights is None else weights[~abnormal]
    highest = np.quantile(
        scores[~abnormal], 1 - budget, weights=normal_weights, method="inverted_cdf"
    )
    middle = (highest + scores[scores > highest].min(initial=1.0)) / 2
    return min(int(middle * 10_000) + 1, 9_999) / 10_000


def describe_inputs(
    normal: Array, names: Sequence[str], units: Mapping[str, str]
) -> list[InputColumn]:
    """Describe each column by the range that it has on normal landings."""
    inputs = []
    for name, column in zip(names, normal.T, strict=True):
        known = column[np.isfinite(column)]
        usual = None
        if len(known):
            low, middle, high = (float(f"{q:.6g}") for q in np.percentile(known, (5, 50, 95)))
            usual = (low, middle, high)
        inputs.append(InputColumn(name, units.get(name, ""), usual))
    return inputs
