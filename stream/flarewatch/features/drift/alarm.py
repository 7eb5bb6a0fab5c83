"""The drift alarm: River's Page-Hinkley detectors, run over a scope's latest scores."""

from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from river.drift import PageHinkley

STEP_SIZES = (0.55, 0.75, 1.0, 1.35, 1.8, 2.4)
"""In standard deviations. A detector is keenest on one size of step, so there is one for each."""
_SETTLING_SCORES = 5_000


def raises_alarm(scores: list[float], threshold: float) -> bool:
    """Whether any detector finds a step in scores that are otherwise standard normal.

    The detectors start afresh each time, so the scores, oldest first, are all the state there is.
    None of them can fire unless some run of m scores sums to `threshold` times the root of m + 1.

    >>> raises_alarm([0.3, -1.2, 0.1, 2.9, 2.4, 2.8, 2.6, 2.2], threshold=5)
    True
    """
    for size in STEP_SIZES:
        detector = deepcopy(_settled_detector(size, threshold))
        for score in scores:
            detector.update(score)
            if detector.drift_detected:
                return True
    return False


@cache
def _settled_detector(size: float, threshold: float) -> "PageHinkley":
    """A detector that has learnt that the mean is 0, too firmly for one window to move it."""
    # This import takes over a second, which only a likely step should cost.
    from river.drift import PageHinkley

    # Its limit, a line in m, touches the curve threshold * sqrt(m + 1) at this size of step.
    delta = size / 2
    detector = PageHinkley(1, delta, threshold=threshold**2 / (4 * delta) + delta, alpha=1)
    for _ in range(_SETTLING_SCORES):
        detector.update(0.0)
    return detector
