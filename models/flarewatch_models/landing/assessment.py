"""What a model says of one landing."""

from collections.abc import Sequence
from typing import NamedTuple

from flarewatch_models.arrays import Array


class Assessment(NamedTuple):
    score: float
    """The chance that it is abnormal, to four places."""
    by_second: Sequence[float] = ()
    """A score for each of the window's 40 steps."""
    kind: str | None = None
    """What is most likely wrong, if anything is."""
    reasons: Sequence[str] = ()


def rounded(chances: Array) -> Array:
    """Scores are compared with the threshold as they are published."""
    return chances.round(4)
