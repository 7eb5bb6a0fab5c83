"""Aircraft statuses. Unlike a result, a status is soon replaced and never revised."""

from typing import Literal

import msgspec

Phase = Literal["unknown", "ground", "takeoff", "climb", "cruise", "descent", "approach", "landing"]

SILENT_AFTER_S = 60
"""How long an aircraft has sent nothing when its status says `silent`."""


class AircraftStatus(msgspec.Struct, frozen=True, gc=False):
    """The position and phase of one aircraft, as of its latest frame."""

    tail: str
    t: float
    phase: Phase
    silent: bool
    flight: str | None
    type: str | None
    origin: str | None
    destination: str | None
    lat_deg: float | None
    lon_deg: float | None
    pressure_alt_ft: float | None
    groundspeed_kt: float | None
    heading_deg: float | None
    heard_t: float | None = None
    """When that frame arrived, by the servers' clocks and not by the aircraft's."""


class FleetStatus(msgspec.Struct, tag_field="kind", tag="fleet_status", frozen=True):
    """A batch of the aircraft statuses that have changed.

    An empty one is a heartbeat: the flight monitor is running, and no status has changed.
    """

    aircraft: list[AircraftStatus]
    schema: int = 1
