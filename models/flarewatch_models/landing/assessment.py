"""The landing model's result."""

from collections.abc import Sequence
from typing import NamedTuple

from flarewatch_models.arrays import Array


class Assessment(NamedTuple):
    """The score of one landing or approach, with its explanation."""

    score: float
    """The probability that it is abnormal, to four places."""
    by_second: Sequence[float] = ()
    """A score for each of the window's 40 steps."""
    kind: str | None = None
    """What is most likely wrong, if anything is."""
    reasons: Sequence[str] = ()


def rounded(proba: Array) -> Array:
    """Round scores as they are published, so that the threshold is compared with the same value."""
    return proba.round(4)
