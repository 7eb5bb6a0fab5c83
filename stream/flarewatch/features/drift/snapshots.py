"""Saves and loads a scope as plain numbers, with nothing of River's or Python's in them."""

from functools import cache
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from flarewatch.features.drift.scope import Scope, Subject
from flarewatch.features.drift.signals import SOURCES, SignalSource


class _ScopeSnapshot(msgspec.Struct, array_like=True, gc=False):
    """The stored form of a scope."""

    source: str
    subject: Subject
    serial: int
    readings: int
    scale_rows: int
    series_revision: int
    series_t: float
    stepped_t: float
    signals: bytes
    """A checksum of each column's name, so that the table of signals may change."""
    rows: list[bytes]
    columns: list[bytes]
    first_conditions: bytes = b""
    """Only a group has these, and only from state version 2 on."""


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_ScopeSnapshot).decode


def save_scope(scope: Scope) -> bytes:
    return _encode(
        _ScopeSnapshot(
            scope.source.name,
            scope.subject,
            scope.serial,
            scope.readings,
            scope.scale.rows if scope.scale else 0,
            scope.series_revision,
            scope.series_t,
            scope.stepped_t,
            _checksums(scope.source).tobytes(),
            [scope.times.tobytes(), scope.members.tobytes()],
            [array.tobytes() for array in _by_signal(scope)],
            scope.conditions.first.tobytes() if scope.conditions else b"",
        )
    )


def load_scope(data: bytes, threshold: float, version: int) -> Scope:
    """The saved scope. A signal added since starts afresh, and one that has gone is dropped."""
    saved = _decode(data)
    scope = Scope(SOURCES[saved.source], saved.subject, saved.serial, threshold)
    scope.scores.updates, scope.stepped_t = saved.readings, saved.stepped_t
    scope.series_revision, scope.series_t = saved.series_revision, saved.series_t
    for array, raw in zip((scope.times, scope.members), saved.rows, strict=True):
        array[:] = np.frombuffer(raw, array.dtype).reshape(array.shape)
    then = np.frombuffer(saved.signals, np.uint32)
    new, old = (_checksums(scope.source)[:, None] == then).nonzero()
    # Version 1 had its levels in single precision, and lacks the last tables, of weight and wind.
    for table, raw in zip(_by_signal(scope), saved.columns, strict=version > 1):
        dtype = np.float32 if version == 1 and table.dtype == np.float64 else table.dtype
        table[..., new] = np.frombuffer(raw, dtype).reshape(*table.shape[:-1], len(then))[..., old]
    for column in new:
        scope.levels.restart(column, scope.levels.values[column], scope.levels.weights[column])
    if scope.conditions and saved.first_conditions:
        scope.conditions.first.flat[:] = np.frombuffer(saved.first_conditions, np.float32)
    if scope.scale:
        scope.scale.rows = saved.scale_rows
        scope.scale.derive()
    return scope


def _by_signal(scope: Scope) -> list[NDArray[Any]]:
    scale, conditions = scope.scale, scope.conditions
    own: list[NDArray[Any]] = [scope.levels.values, scope.former, scope.levels.weights]
    own += [scope.values, scope.scores.parts, scope.scores.variance]
    if scale and conditions:
        own += [scale.pool, scale.widths, scale.seen, conditions.slopes, conditions.counts]
    return own


@cache
def _checksums(source: SignalSource) -> NDArray[np.uint32]:
    return np.array([crc32(name.encode()) for name in source.names], np.uint32)
