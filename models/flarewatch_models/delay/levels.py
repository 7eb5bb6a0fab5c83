"""From chances to a level, and how good both were."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from flarewatch_models.arrays import Array, Indices
from flarewatch_models.delay.inputs import Table

_WEIGHTS = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0)
_LEAST_CHANCE = 1e-9


class DelayMetrics(NamedTuple):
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
    """0 is on time. A delay of exactly a band's minutes is in that band."""
    return np.searchsorted(bands_min, delay_min, side="right")


def given_overdue(chances: Array, overdue_min: Table, bands_min: Sequence[int]) -> Array:
    """A flight that is 20 minutes overdue can no longer be on time."""
    is_open = np.arange(4) >= levels_of(overdue_min, bands_min)[:, None]
    left = np.maximum(chances, _LEAST_CHANCE) * is_open
    return np.asarray(left / left.sum(axis=1, keepdims=True))


def choose_levels(chances: Array, weights: Array) -> Indices:
    return np.asarray((chances * weights).argmax(axis=1))


def best_weights(chances: Array, levels: Indices) -> tuple[float, float, float, float]:
    """Those with the best macro-F1. The likeliest level alone would nearly always be on time."""
    return max(
        ((1.0, minor, moderate, severe) for minor, moderate, severe in product(_WEIGHTS, repeat=3)),
        key=lambda weights: macro_f1(levels, choose_levels(chances, np.array(weights))),
    )


def macro_f1(levels: Indices, chosen: Indices) -> float:
    counts = np.bincount(levels * 4 + chosen, minlength=16).reshape(4, 4)
    return float(np.mean(2 * counts.diagonal() / np.maximum(counts.sum(0) + counts.sum(1), 1)))


def measure(levels: Indices, chances: Array, chosen: Indices) -> DelayMetrics:
    late, timely = 1 - chances[levels > 0, 0], np.sort(1 - chances[levels == 0, 0])
    beaten = (timely.searchsorted(late, "left") + timely.searchsorted(late, "right")).sum() / 2
    given = np.maximum(chances[np.arange(len(levels)), levels], _LEAST_CHANCE)
    return DelayMetrics(
        auc=float(beaten / (len(late) * len(timely))) if len(late) and len(timely) else np.nan,
        log_loss=float(-np.log(given).mean()),
        macro_f1=macro_f1(levels, chosen),
        accuracy=float((levels == chosen).mean()),
    )
