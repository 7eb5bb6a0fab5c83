"""What a track emits: stretches of frames to measure, faults in its feed, and fuel."""

from typing import Literal

import msgspec

from flarewatch.features.fuel.in_flight.summaries import FuelSummary
from flarewatch.flight.segments import Segment

Cause = Literal["silence", "gap", "clock"]


class Clip(msgspec.Struct, frozen=True):
    """A cut, and whose it is."""

    tail: str
    upload: str | None
    flight: str | None
    type: str | None
    cut: Segment


class Break(msgspec.Struct, frozen=True):
    """Something wrong with a feed itself, after its frame at `t`."""

    tail: str
    flight: str | None
    type: str | None
    cause: Cause
    t: int
    seconds: float | None


class Doubt(msgspec.Struct, frozen=True):
    """Seconds of a feed, both ends included, whose frames were misdated or set aside."""

    tail: str
    upload: str | None
    start_t: int
    end_t: int


class FuelNews(msgspec.Struct, frozen=True):
    tail: str
    account: FuelSummary


News = Clip | Break | Doubt | FuelNews
