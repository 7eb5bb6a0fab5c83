"""Flight events: schedules, movements, fuel and pilot reports from an airline's operations."""

from typing import Literal

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, read_record

EventName = Literal[
    "schedule",
    "off_block",
    "take_off",
    "on_block",
    "cancellation",
    "fuel_reading",
    "fuel_uplift",
    "fuel_figure",
    "pilot_report",
]
PLANNING_EVENTS = ("schedule", "cancellation")
FUEL_EVENTS = ("fuel_reading", "fuel_uplift", "fuel_figure")


class FlightEvent(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A flight event at `t`. For a schedule or a cancellation, `t` is the scheduled departure."""

    event: EventName
    t: UnixSeconds
    tail: Name | None = None
    """Only a schedule or a cancellation may lack it."""
    flight: Name | None = None
    type: Name | None = None
    origin: Name | None = None
    destination: Name | None = None
    carrier: Name | None = None
    """By default, the designator with which `flight` starts."""
    arrival_t: UnixSeconds | None = None
    """On a schedule: when it is due on blocks."""
    issued_t: UnixSeconds | None = None
    """On a schedule: when it was decided. Of two for one departure, the later stands."""
    scheduled_t: UnixSeconds | None = None
    """On a movement: its scheduled departure, which identifies the day's flight."""
    fuel_kg: float | None = None
    """In the tanks; for `fuel_uplift`, put in; for `fuel_figure`, burnt, as the operator has it."""
    fuel_l: float | None = None
    density_kg_l: float | None = None
    payload_kg: float | None = None
    passengers: float | None = None
    distance_km: float | None = None
    has_recorder: bool = True
    """False on the on-block of an aircraft that sends no frames, so no landing is awaited."""
    report: Name | None = None
    """What a pilot reported, such as `hard_landing`."""
    schema: InputSchema = 1


def read_event(data: bytes) -> FlightEvent:
    """Decode a flight event, or raise `BadRecordError`."""
    event = read_record(data, FlightEvent, "flight event")
    if event.tail is None and event.event not in PLANNING_EVENTS:
        raise BadRecordError(f"bad flight event: `{event.event}` needs a `tail`")
    return event
