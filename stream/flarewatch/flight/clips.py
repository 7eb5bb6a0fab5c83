"""What a track hands on: stretches of frames worth studying, and breaks in them."""

from typing import Literal

import msgspec

from flarewatch.flight.fuel.accounts import Account
from flarewatch.flight.measurements import Part

Episode = Literal["taxi", "takeoff", "approach"]
Cause = Literal["silence", "gap", "clock"]
TaxiSample = tuple[int, float, float]
"""A second, the ground speed in kt and the heading in degrees."""


class Cut(msgspec.Struct, frozen=True, omit_defaults=True):
    """Some parts of one episode. An approach gives a cut at each gate, and one at its end."""

    episode: Episode
    opened_t: int
    """When the episode began. It is the same in all its cuts, and so names it."""
    end_t: int
    parts: tuple[Part, ...]
    frames: list[bytes] = []
    is_early: bool = False
    """More of this episode is sure to follow."""
    ends_on_ground: bool = False
    has_flown: bool = False
    contact_t: int | None = None
    """The second in which a sensor first suggested contact."""
    lowest_t: int = 0
    lowest_ft: float | None = None
    taxi: list[TaxiSample] = []


class Clip(msgspec.Struct, frozen=True):
    """A cut, and whose it is."""

    tail: str
    upload: str | None
    flight: str | None
    type: str | None
    cut: Cut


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
    account: Account


News = Clip | Break | Doubt | FuelNews
