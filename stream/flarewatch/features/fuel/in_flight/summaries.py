"""The summary of one flight's fuel that a track hands on. Each replaces the one before it."""

from typing import Literal

import msgspec

ChannelName = Literal["fuel_flow_kgh", "fuel_qty_kg"]
GapCause = Literal["missing", "frozen", "impossible"]
FLOW: ChannelName = "fuel_flow_kgh"
TANK: ChannelName = "fuel_qty_kg"


class Gap(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One channel's gap. For the tanks, `kg` is only the flow that was measured meanwhile."""

    channel: ChannelName
    cause: GapCause
    start_t: int
    end_t: int
    kg: float | None
    sd_kg: float
    method: str

    def overlap_s(self, start_t: float, end_t: float) -> float:
        return max(min(self.end_t, end_t) - max(self.start_t, start_t), 0)


class ClimbMeasurement(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A climb as measured from lift-off to top of climb."""

    start_t: int
    end_t: int
    gained_ft: int
    distance_km: float | None
    measured_kg: float
    field_ft: int
    warmer_k: float | None


class SummaryEdge(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The readings at the start or the end of a summary."""

    t: int
    is_on_ground: bool
    tank_kg: float | None
    flow_kgh: int | None


class FuelSummary(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One flight's fuel, gaps and climb, as far as its frames have come."""

    first: SummaryEdge
    last: SummaryEdge
    takeoff_t: int | None
    landing_t: int | None
    is_closed: bool
    measured_kg: float | None
    """Flow integrated outside its gaps. None if there is no such channel."""
    unlisted_kg: float
    """Estimated in the gaps that were too many to list."""
    sound_s: int
    """Seconds of sound readings, over both channels. The summary with the most is the best."""
    gaps: list[Gap]
    weight_kg: int | None
    level: float | None
    """The logarithm of flow over the engine prior's."""
    ascent: ClimbMeasurement | None
    upload: str | None = None
    flight: str | None = None
    type: str | None = None

    @property
    def airborne(self) -> tuple[int, int]:
        return self.takeoff_t or self.first.t, self.landing_t or self.last.t
