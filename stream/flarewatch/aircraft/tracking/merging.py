"""Merging of two frames for one second: copies, parts from different sources, or a conflict."""

import json
from typing import Any, NamedTuple

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.records.frames import read_peak_g
from flarewatch.records.inputs import MAX_RECORD_BYTES, read_object
from flarewatch.records.parameters import PARAMETERS

_Fields = dict[str, Any]


class MergedFrame(NamedTuple):
    """The outcome of merging two frames."""

    data: bytes
    """The held frame itself, if the new one changes nothing."""
    is_conflict: bool
    """One source gave both, with different values, so they cannot be of the same second."""


def merge(held: bytes, new: bytes) -> MergedFrame:
    """One frame with the samples of both.

    Of two sources that share a parameter, the one with more parameters is believed. In a conflict
    the new frame is, except that the normal g with the higher peak is always kept.
    """
    if held == new:
        return MergedFrame(held, False)
    before, added = _fields(held), _fields(new)
    ours, theirs = before.keys() & PARAMETERS.keys(), added.keys() & PARAMETERS.keys()
    joined = {name: _join_samples(before[name], added[name]) for name in ours & theirs}
    differing = {name for name, cell in joined.items() if cell is None}
    is_conflict = "normal_g" in differing or (bool(differing) and _is_one_source(ours, theirs))
    is_new_believed = is_conflict or (bool(differing) and len(theirs) > len(ours))
    fields = before | added if is_new_believed else added | before
    fields |= {name: cell for name, cell in joined.items() if cell is not None}
    if "normal_g" in differing:
        fields["normal_g"] = (added if read_peak_g(new) > read_peak_g(held) else before)["normal_g"]
    fields["t"] = before.get("t", fields.get("t"))
    return MergedFrame(held if fields == before else _encode(fields), is_conflict)


def new_parameters(held: bytes, new: bytes) -> set[str]:
    """The parameters that a frame adds to those of another second, if its source is another."""
    ours, theirs = (_fields(data).keys() & PARAMETERS.keys() for data in (held, new))
    added = theirs - ours
    is_significant = "normal_g" in added or 2 * len(added) >= len(theirs)
    return added if is_significant and not _is_one_source(ours, theirs) else set()


def with_time(data: bytes, t: int) -> bytes:
    return _encode(read_object(data) | {"t": t})


def _is_one_source(ours: set[str], theirs: set[str]) -> bool:
    """Whether two frames share most parameters. Only a source's slow ones come and go."""
    return 2 * len(ours & theirs) > max(len(ours), len(theirs))


def _join_samples(held: Any, new: Any) -> Any:
    """A parameter's samples from both frames, or None if any of them differ."""
    if held == new:
        return held
    ours, theirs = (cell if isinstance(cell, list) else [cell] for cell in (held, new))
    if len(ours) != len(theirs):
        return None
    pairs = list(zip(ours, theirs, strict=True))
    if any(a != b and None not in (a, b) for a, b in pairs):
        return None
    samples = [b if a is None else a for a, b in pairs]
    return held if samples == ours else samples


def _fields(data: bytes) -> _Fields:
    """The fields that hold something. Damage that the header did not show leaves none."""
    try:
        fields: _Fields = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        try:
            fields = read_object(data)
        except BadRecordError:
            return {}
    return {
        name: cell
        for name, cell in fields.items()
        if (cell.count(None) < len(cell) if isinstance(cell, list) else cell is not None)
    }


def _encode(fields: _Fields) -> bytes:
    try:
        data = msgspec.json.encode(fields)
    except (ValueError, OverflowError):
        data = json.dumps(fields).encode()
    if len(data) > MAX_RECORD_BYTES:
        raise BadRecordError(
            f"too large: the frames of one second exceed {MAX_RECORD_BYTES:,} bytes together"
        )
    return data
