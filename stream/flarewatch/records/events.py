"""Flight events: what an airline's operations systems say about a flight."""

from typing import Literal

import msgspec

from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, read_record

EventName = Literal[
    "schedule",
    "off_block",
    "take_off",
    "on_block",
    "cancellation",
    "fuel_reading",
    "fuel_uplift",
    "pilot_report",
]


class FlightEvent(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An event at `t`. For a schedule or a cancellation, `t` is the scheduled departure."""

    event: EventName
    tail: Name
    t: UnixSeconds
    flight: Name | None = None
    type: Name | None = None
    origin: Name | None = None
    destination: Name | None = None
    fuel_kg: float | None = None
    report: Name | None = None
    """What a pilot reported, such as `hard_landing`."""
    schema: InputSchema = 1


def read_event(data: bytes) -> FlightEvent:
    """Decode a flight event, or raise `BadRecordError`."""
    return read_record(data, FlightEvent, "flight event")
