"""The choice of a delay level from probabilities, and the metrics of both."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from flarewatch_models.arrays import Array, Indices
from flarewatch_models.delay.inputs import Table

_WEIGHTS = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0)
_MIN_PROBABILITY = 1e-9


class DelayMetrics(NamedTuple):
    """The metrics of a delay model on a set of departures."""

    auc: float
    """For any delay against none."""
    log_loss: float
    macro_f1: float
    accuracy: float

    def __str__(self) -> str:
        return (
            f"AUC {self.auc:.3f}, log loss {self.log_loss:.3f}, "
            f"macro-F1 {self.macro_f1:.3f}, accuracy {self.accuracy:.1%}"
        )


def levels_of(delay_min: Array | Table, bands_min: Sequence[int]) -> Indices:
    """Return each delay's level; 0 is on time. A band includes its own lower limit."""
    return np.searchsorted(bands_min, delay_min, side="right")


def given_overdue(proba: Array, overdue_min: Table, bands_min: Sequence[int]) -> Array:
    """Rule out the levels already passed: a flight 20 minutes overdue cannot be on time."""
    is_possible = np.arange(4) >= levels_of(overdue_min, bands_min)[:, None]
    left = np.maximum(proba, _MIN_PROBABILITY) * is_possible
    return np.asarray(left / left.sum(axis=1, keepdims=True))


def choose_levels(proba: Array, weights: Array) -> Indices:
    return np.asarray((proba * weights).argmax(axis=1))


def best_weights(proba: Array, levels: Indices) -> tuple[float, float, float, float]:
    """Return the weights with the best macro-F1. Unweighted, on time would nearly always win."""
    return max(
        ((1.0, minor, moderate, severe) for minor, moderate, severe in product(_WEIGHTS, repeat=3)),
        key=lambda weights: macro_f1(levels, choose_levels(proba, np.array(weights))),
    )


def macro_f1(levels: Indices, chosen: Indices) -> float:
    counts = np.bincount(levels * 4 + chosen, minlength=16).reshape(4, 4)
    return float(np.mean(2 * counts.diagonal() / np.maximum(counts.sum(0) + counts.sum(1), 1)))


def measure(levels: Indices, proba: Array, chosen: Indices) -> DelayMetrics:
    late, timely = 1 - proba[levels > 0, 0], np.sort(1 - proba[levels == 0, 0])
    beaten = (timely.searchsorted(late, "left") + timely.searchsorted(late, "right")).sum() / 2
    given = np.maximum(proba[np.arange(len(levels)), levels], _MIN_PROBABILITY)
    return DelayMetrics(
        auc=float(beaten / (len(late) * len(timely))) if len(late) and len(timely) else np.nan,
        log_loss=float(-np.log(given).mean()),
        macro_f1=macro_f1(levels, chosen),
        accuracy=float((levels == chosen).mean()),
    )
