"""Frames, which are one JSON object per aircraft per second, and their decoders.

A frame is sent and buffered as its bytes, so an operator's own parameters stay with it. Every frame
has its `FrameHeader` decoded, about one in five its `PhaseInputs`, and only the few near an event
the whole `Frame`.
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
    """A frame's aircraft and time, and the fuel readings, which are needed from every frame."""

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
    """The header, and the parameters from which the phase of flight is tracked."""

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
    """The parameters on which fuel flow and climb performance depend."""

    n1_pct: NumericSamples = None
    pressure_alt_ft: NumericSamples = None
    mach: NumericSamples = None
    sat_c: NumericSamples = None
    cas_kt: NumericSamples = None
    groundspeed_kt: NumericSamples = None
    gross_weight_kg: NumericSamples = None


class _NormalG(msgspec.Struct, gc=False):
    normal_g: NumericSamples = None


class PositionInputs(PhaseInputs, gc=False):
    """The phase inputs, and the aircraft's position."""

    lat_deg: NumericSamples = None
    lon_deg: NumericSamples = None


_Shape = TypeVar("_Shape", bound=msgspec.Struct)
_Inputs = TypeVar("_Inputs", bound=PhaseInputs)
_decode_header = msgspec.json.Decoder(FrameHeader).decode
_decode_phase_inputs = msgspec.json.Decoder(PhaseInputs).decode
_decode_frame = msgspec.json.Decoder(Frame).decode
_decode_performance = msgspec.json.Decoder(PerformanceInputs).decode
_decode_normal_g = msgspec.json.Decoder(_NormalG).decode


def read_header(data: bytes) -> FrameHeader:
    """Check a frame and read its header, or raise `BadRecordError`."""
    return read_if_valid(data, False) or _salvage(data, FrameHeader)


def read_if_valid(data: bytes, with_phase_inputs: bool) -> FrameHeader | None:
    """Decode a frame's header, or its phase inputs. Returns None if the frame needs repair."""
    try:
        if len(data) <= MAX_RECORD_BYTES:
            return _decode_phase_inputs(data) if with_phase_inputs else _decode_header(data)
    except (ValueError, RecursionError):
        pass
    return None


def _inputs_reader(shape: type[_Inputs]) -> Callable[[bytes], _Inputs]:
    decode = msgspec.json.Decoder(shape).decode

    def read(data: bytes) -> _Inputs:
        """Decode part of an accepted frame. Damage beyond repair leaves the parameters blank."""
        try:
            return decode(data)
        except (ValueError, RecursionError):
            with suppress(BadRecordError):
                return _salvage(data, shape)
        header = read_header(data)
        return shape(header.tail, header.t)

    return read


read_phase_inputs = _inputs_reader(PhaseInputs)
read_position = _inputs_reader(PositionInputs)


def read_frame(data: bytes) -> FrameHeader:
    """Decode all of a frame, or raise `BadRecordError`."""
    try:
        return _decode_frame(data)
    except (ValueError, RecursionError):
        return _salvage(data, Frame)


def read_performance_inputs(data: bytes) -> PerformanceInputs:
    """Decode the performance inputs. Damage beyond repair leaves them blank."""
    try:
        return _decode_performance(data)
    except (ValueError, RecursionError):
        with suppress(BadRecordError):
            return _salvage(data, PerformanceInputs)
    return PerformanceInputs()


def read_peak_g(data: bytes) -> float:
    """The highest normal g of a frame, unvalidated, or 0 if it has none."""
    try:
        samples = _decode_normal_g(data).normal_g
    except (ValueError, RecursionError):
        return 0.0
    return max(filter(None, samples if isinstance(samples, list) else [samples]), default=0.0)


def second_of(frame: FrameHeader) -> int:
    """The whole second that a frame stands for. Rounding absorbs a sender's jitter."""
    return int(frame.t + 0.5)


def _salvage(data: bytes, shape: type[_Shape]) -> _Shape:
    """Decode a frame that the fast decoder refused, losing only its bad samples."""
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
    """A valid type or flight number, which may have been written as a number, or None."""
    text = str(value) if type(value) in (str, int) else ""
    return text if 0 < len(text) <= 64 and text.isprintable() else None
