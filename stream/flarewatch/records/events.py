"""Flight events: what an airline's operations systems say about a flight."""

from typing import Literal

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, check_tail, read_object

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
    fields = {name: value for name, value in read_object(data).items() if value != ""}
    if type(fields.get("flight")) is int:
        fields["flight"] = str(fields["flight"])
    try:
        event = msgspec.convert(fields, FlightEvent)
        msgspec.json.encode(event)  # JSON can spell half a character, which cannot be stored.
    except ValueError as error:
        raise BadRecordError(f"bad flight event: {error}") from None
    check_tail(event.tail)
    return event
