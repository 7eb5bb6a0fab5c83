"""Frames: one JSON object per aircraft per second.

A frame travels, and waits in memory, as its bytes, so an operator's own parameters stay with it.
Every frame has its `FrameHeader` read, and about one in five gets a `PhaseInputs`. Only the few near an event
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

NumericSamples = float | list[float | None] | None
"""One value, or evenly spaced samples within the second."""
DiscreteSamples = bool | float | list[bool | float | None] | None


class FrameHeader(msgspec.Struct, gc=False):
    """Whose frame this is, of which second, and the fuel readings that every frame adds to."""

    tail: Name
    t: UnixSeconds
    type: Name | None = None
    flight: Name | None = None
    upload: Name | None = None
    """Marks a post-flight recording, which may revise what the live feed gave."""
    schema: InputSchema = 1
    fuel_flow_kgh: NumericSamples = None
    fuel_qty_kg: NumericSamples = None


class PhaseInputs(FrameHeader, gc=False):
    """The little that it takes to follow the phases of a flight."""

    radio_alt_ft: NumericSamples = None
    pressure_alt_ft: NumericSamples = None
    cas_kt: NumericSamples = None
    groundspeed_kt: NumericSamples = None
    vertical_speed_fpm: NumericSamples = None
    heading_deg: NumericSamples = None
    n1_pct: NumericSamples = None
    gear_down: DiscreteSamples = None
    on_ground: DiscreteSamples = None
    main_gear_on_ground: DiscreteSamples = None
    gross_weight_kg: NumericSamples = None


Frame: type[FrameHeader] = msgspec.defstruct(  # type: ignore[assignment]
    "Frame",
    [
        (p.name, DiscreteSamples if p.is_discrete else NumericSamples, None)
        for p in PARAMETERS.values()
    ],
    bases=(FrameHeader,),
    module=__name__,
    gc=False,
)
"""A whole frame: one attribute for each row of the catalogue."""


class PerformanceInputs(msgspec.Struct, gc=False):
    """What fuel flow and the climb depend on."""

    n1_pct: NumericSamples = None
    pressure_alt_ft: NumericSamples = None
    mach: NumericSamples = None
    sat_c: NumericSamples = None
    cas_kt: NumericSamples = None
    groundspeed_kt: NumericSamples = None
    gross_weight_kg: NumericSamples = None


class _Load(msgspec.Struct, gc=False):
    normal_g: NumericSamples = None


class PositionInputs(PhaseInputs, gc=False):
    lat_deg: NumericSamples = None
    lon_deg: NumericSamples = None


_Shape = TypeVar("_Shape", bound=msgspec.Struct)
_Sight = TypeVar("_Sight", bound=PhaseInputs)
_decode_header = msgspec.json.Decoder(FrameHeader).decode
_decode_glance = msgspec.json.Decoder(PhaseInputs).decode
_decode_frame = msgspec.json.Decoder(Frame).decode
_decode_conditions = msgspec.json.Decoder(PerformanceInputs).decode
_decode_load = msgspec.json.Decoder(_Load).decode


def read_header(data: bytes) -> FrameHeader:
    """Check a frame and read its header, or raise `BadRecordError`."""
    return read_if_valid(data, False) or _salvage(data, FrameHeader)


def read_if_valid(data: bytes, as_glance: bool) -> FrameHeader | None:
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


read_phase_inputs = _sight_reader(PhaseInputs)
read_position = _sight_reader(PositionInputs)


def read_frame(data: bytes) -> FrameHeader:
    """Decode all of a frame, or raise `BadRecordError`."""
    try:
        return _decode_frame(data)
    except (ValueError, RecursionError):
        return _salvage(data, Frame)


def read_performance_inputs(data: bytes) -> PerformanceInputs:
    """The conditions in an accepted frame. Damage beyond repair leaves them blank."""
    try:
        return _decode_conditions(data)
    except (ValueError, RecursionError):
        with suppress(BadRecordError):
            return _salvage(data, PerformanceInputs)
    return PerformanceInputs()


def read_peak_g(data: bytes) -> float:
    """A quick sight of a frame's highest normal g, unvalidated. It is 0 if there is none."""
    try:
        samples = _decode_load(data).normal_g
    except (ValueError, RecursionError):
        return 0.0
    return max(filter(None, samples if isinstance(samples, list) else [samples]), default=0.0)


def second_of(frame: FrameHeader) -> int:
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
