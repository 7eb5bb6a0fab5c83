"""What a track hands on about one flight's fuel. Each account replaces the one before it."""

from typing import Literal

import msgspec

Channel = Literal["fuel_flow_kgh", "fuel_qty_kg"]
Cause = Literal["missing", "frozen", "impossible"]
FLOW: Channel = "fuel_flow_kgh"
TANK: Channel = "fuel_qty_kg"


class Gap(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One channel's gap. For the tanks, `kg` is only the flow that was measured meanwhile."""

    channel: Channel
    cause: Cause
    start_t: int
    end_t: int
    kg: float | None
    sd_kg: float
    method: str

    def overlap_s(self, start_t: float, end_t: float) -> float:
        return max(min(self.end_t, end_t) - max(self.start_t, start_t), 0)


class Ascent(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """From lift-off to top of climb."""

    start_t: int
    end_t: int
    gained_ft: int
    distance_km: float | None
    measured_kg: float
    field_ft: int
    warmer_k: float | None


class Edge(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Where an account begins or ends."""

    t: int
    is_on_ground: bool
    tank_kg: float | None
    flow_kgh: int | None


class FuelSummary(msgspec.Struct, array_like=True, frozen=True, gc=False):
    first: Edge
    last: Edge
    takeoff_t: int | None
    landing_t: int | None
    is_closed: bool
    measured_kg: float | None
    """Flow integrated outside its gaps. None if there is no such channel."""
    unlisted_kg: float
    """Estimated in the gaps that were too many to list."""
    sound_s: int
    """Seconds of sound readings, over both channels. The account with the most is the best."""
    gaps: list[Gap]
    weight_kg: int | None
    level: float | None
    """The logarithm of flow over the engine prior's."""
    ascent: Ascent | None
    upload: str | None = None
    flight: str | None = None
    type: str | None = None

    @property
    def airborne(self) -> tuple[int, int]:
        return self.takeoff_t or self.first.t, self.landing_t or self.last.t
