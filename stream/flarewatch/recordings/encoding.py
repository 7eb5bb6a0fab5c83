"""Samples to frames, as compact JSON."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np

from flarewatch.recordings.table import Floats, Ints
from flarewatch.records.inputs import Feed, Line
from flarewatch.records.parameters import PARAMETERS

# Each is finer than a recorder resolves. A name overrides its unit.
_DECIMALS = {
    **dict.fromkeys(("ft/min", "kg", "kg/h", "pressure_alt_ft"), 0),
    **dict.fromkeys(("ft", "kt", "%", "degC", "heading_deg", "wind_dir_deg", "flap_deg"), 1),
    **dict.fromkeys(("deg", "dots"), 2),
    **dict.fromkeys(("g", "Mach"), 3),
}
_OTHER_DECIMALS = 6
# Small enough for a batch's Python objects to stay in the processor's cache.
_BATCH_FRAMES = 256
_encode = msgspec.json.Encoder().encode


class Field(NamedTuple):
    """A row of samples for each frame, and the JSON type that they take."""

    samples: Floats
    kind: type = float
    words: Sequence[str] = ()
    """For text, what the samples are indices into."""


def number_field(name: str, samples: Floats) -> Field:
    """Round samples to the precision that their parameter deserves."""
    unit = PARAMETERS[name].unit if name in PARAMETERS else ""
    if unit == "bool":
        return Field(samples, bool)
    usual = _OTHER_DECIMALS if name in ("lat_deg", "lon_deg") else _DECIMALS.get(unit)
    decimals = _DECIMALS.get(name, _OTHER_DECIMALS if usual is None else usual)
    # Clipping keeps a wild value within an integer, and adding 0 turns -0.0 into 0.0.
    rounded = samples.clip(-1e15, 1e15).round(decimals) + 0.0
    return Field(rounded, float if decimals else int)


def encode_frames(
    tail: str, seconds: Ints, numbers: Ints, fields: dict[str, Field]
) -> Iterator[Line]:
    """One line for each second. A field with no sample in that second is left out."""
    frame = _frame_type(("tail", "t", *fields))
    for start in range(0, len(seconds), _BATCH_FRAMES):
        batch = slice(start, start + _BATCH_FRAMES)
        values = [_values(field, batch) for field in fields.values()]
        frames = map(frame, repeat(tail), seconds[batch].tolist(), *values)
        yield from map(Line, repeat(Feed.FRAMES), numbers[batch].tolist(), map(_encode, frames))


@lru_cache(maxsize=32)
def _frame_type(names: tuple[str, ...]) -> type[msgspec.Struct]:
    """A struct is built and encoded much faster than a dictionary."""
    renames = {f"field_{index}": name for index, name in enumerate(names)}
    fields = [(attribute, Any, None) for attribute in renames]
    return msgspec.defstruct("Row", fields, rename=renames, omit_defaults=True, gc=False)


def _values(field: Field, batch: slice) -> list[Any]:
    samples = field.samples[batch]
    missing = np.isnan(samples)
    has_gaps = missing.any()
    typed: np.ndarray[Any, Any] = samples
    if field.kind is not float:
        typed = np.where(missing, 0, samples) if has_gaps else samples
        if field.kind is str:
            typed = np.array(field.words, object)[typed.astype(int)]
        else:
            typed = typed.astype(field.kind)
        if has_gaps:
            typed = typed.astype(object)
            typed[missing] = None
    # A float needs no such step: msgspec writes NaN as null.
    values: list[Any] = (typed[:, 0] if typed.shape[1] == 1 else typed).tolist()
    for row in np.flatnonzero(missing.all(axis=1)).tolist() if has_gaps else ():
        values[row] = None
    return values
