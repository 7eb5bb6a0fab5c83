"""Puts the landing model's scores on landings."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Protocol

from flarewatch.flight.arrival import Arrival
from flarewatch.flight.series import Floats


class Scorer(Protocol):
    """A landing model."""

    @property
    def version(self) -> str: ...

    @property
    def threshold(self) -> float: ...

    def score(self, windows: Sequence[Mapping[str, Floats]]) -> Floats: ...


def score_arrivals(arrivals: Sequence[Arrival], scorer: Scorer) -> None:
    """Score in one batch: a thousand rows cost the model little more than ten single ones."""
    windows = [arrival.window for arrival in arrivals if arrival.can_be_scored]
    scores = iter(scorer.score(windows).tolist() if windows else ())
    for arrival in arrivals:
        if touch := arrival.section.touch:
            touch.threshold, touch.model_version = round(scorer.threshold, 4), scorer.version
            if arrival.can_be_scored and isfinite(score := next(scores)):
                touch.score = round(score, 4)
