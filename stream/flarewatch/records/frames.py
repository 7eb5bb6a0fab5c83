"""Frames: one JSON object per aircraft per second.

A frame travels, and waits in memory, as its bytes, so an operator's own parameters stay with it.
Every frame has its `Header` read, and about one in five gets a `Glance`. Only the few near an event
are decoded into a whole `Frame`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.records.inputs import (
    MAX_RECORD_BYTES,
    InputSchema,
    Name,
    UnixSeconds,
    convert,
    read_object,
)
from flarewatch.records.parameters import PARAMETERS

Numbers = float | list[float | None] | None
"""One value, or evenly spaced samples within the second."""
Flags = bool | float | list[bool | float | None] | None


class Header(msgspec.Struct, gc=False):
    """Whose frame this is, of which second, and the fuel readings that every frame adds to."""

    tail: Name
    t: UnixSeconds
    type: Name | None = None
    flight: Name | None = None
    upload: Name | None = None
    """Marks a post-flight recording, which may revise what the live feed gave."""
    schema: InputSchema = 1
    fuel_flow_kgh: Numbers = None
    fuel_qty_kg: Numbers = None


class Glance(Header, gc=False):
    """The little that it takes to follow the phases of a flight."""

    radio_alt_ft: Numbers = None
    pressure_alt_ft: Numbers = None
    cas_kt: Numbers = None
    groundspeed_kt: Numbers = None
    vertical_speed_fpm: Numbers = None
    heading_deg: Numbers = None
    n1_pct: Numbers = None
    gear_down: Flags = None
    on_ground: Flags = None
    main_gear_on_ground: Flags = None
    gross_weight_kg: Numbers = None


Frame: type[Header] = msgspec.defstruct(  # type: ignore[assignment]
    "Frame",
    [(p.name, Flags if p.is_discrete else Numbers, None) for p in PARAMETERS.values()],
    bases=(Header,),
    module=__name__,
    gc=False,
)
"""A whole frame: one attribute for each row of the catalogue."""


class Conditions(msgspec.Struct, gc=False):
    """What fuel flow and the climb depend on."""

    n1_pct: Numbers = None
    pressure_alt_ft: Numbers = None
    mach: Numbers = None
    sat_c: Numbers = None
    cas_kt: Numbers = None
    groundspeed_kt: Numbers = None
    gross_weight_kg: Numbers = None


class _Load(msgspec.Struct, gc=False):
    normal_g: Numbers = None


class Position(Glance, gc=False):
    lat_deg: Numbers = None
    lon_deg: Numbers = None


_Shape = TypeVar("_Shape", bound=msgspec.Struct)
_Sight = TypeVar("_Sight", bound=Glance)
_decode_header = msgspec.json.Decoder(Header).decode
_decode_glance = msgspec.json.Decoder(Glance).decode
_decode_frame = msgspec.json.Decoder(Frame).decode
_decode_conditions = msgspec.json.Decoder(Conditions).decode
_decode_load = msgspec.json.Decoder(_Load).decode


def read_header(data: bytes) -> Header:
    """Check a frame and read its header, or raise `BadRecordError`."""
    return read_sound(data, False) or _salvage(data, Header)


def read_sound(data: bytes, as_glance: bool) -> Header | None:
    """The header of a frame, or a glance at it. None if it needs repair."""
    try:
        if len(data) <= MAX_RECORD_BYTES:
            return _decode_glance(data) if as_glance else _decode_header(data)
    except (ValueError, RecursionError):
        pass
    return None


def _sight_reader(shape: type[_Sight]) -> Callable[[bytes], _Sight]:
    decode = msgspec.json.Decoder(shape).decode

    def read(data: bytes) -> _Sight:
        """Part of an accepted frame. Damage that its header did not show leaves it blank."""
        try:
            return decode(data)
        except (ValueError, RecursionError):
            with suppress(BadRecordError):
                return _salvage(data, shape)
        header = read_header(data)
        return shape(header.tail, header.t)

    return read


glance_at = _sight_reader(Glance)
position_at = _sight_reader(Position)


def read_frame(data: bytes) -> Header:
    """Decode all of a frame, or raise `BadRecordError`."""
    try:
        return _decode_frame(data)
    except (ValueError, RecursionError):
        return _salvage(data, Frame)


def read_conditions(data: bytes) -> Conditions:
    """The conditions in an accepted frame. Damage beyond repair leaves them blank."""
    try:
        return _decode_conditions(data)
    except (ValueError, RecursionError):
        with suppress(BadRecordError):
            return _salvage(data, Conditions)
    return Conditions()


def read_peak_g(data: bytes) -> float:
    """A quick sight of a frame's highest normal g, unvalidated. It is 0 if there is none."""
    try:
        samples = _decode_load(data).normal_g
    except (ValueError, RecursionError):
        return 0.0
    return max(filter(None, samples if isinstance(samples, list) else [samples]), default=0.0)


def second_of(frame: Header) -> int:
    """The whole second that a frame stands for. Rounding absorbs a sender's jitter."""
    return int(frame.t + 0.5)


def _salvage(data: bytes, shape: type[_Shape]) -> _Shape:
    """Read a frame that the fast decoder refused, losing only its bad samples."""
    fields = read_object(data)
    for name in PARAMETERS.keys() & fields.keys() & set(shape.__struct_fields__):
        kinds = (int, float, bool) if PARAMETERS[name].is_discrete else (int, float)
        value = fields[name]
        if isinstance(value, list):
            fields[name] = [_sample(item, kinds) for item in value]
        else:
            fields[name] = _sample(value, kinds)
    for name in ("type", "flight"):
        fields[name] = _label(fields.get(name))
    return convert(fields, shape, "frame")


def _sample(value: Any, kinds: tuple[type, ...]) -> Any:
    return value if type(value) in kinds and abs(value) < 1e300 else None


def _label(value: Any) -> str | None:
    """A flight number may be written as a number."""
    text = str(value) if type(value) in (str, int) else ""
    return text if 0 < len(text) <= 64 and text.isprintable() else None
