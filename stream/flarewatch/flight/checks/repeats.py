"""Finds stale data: frames, or one parameter's samples, that a recorder or link sends again."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import msgpack

from flarewatch.flight.series import Mask, Series, runs_of
from flarewatch.records.frames import Frame
from flarewatch.records.parameters import PARAMETERS

_sensors_of = itemgetter(*map(Frame.__struct_fields__.index, PARAMETERS))
_REPEATED_SAMPLES = 7
_REPEATED_VALUES = 4


def repeated_frames(rows: Sequence[tuple[Any, ...]]) -> Mask:
    """Which decoded frames have exactly the samples of an earlier one."""
    first_places: dict[bytes, int] = {}
    samples = map(msgpack.encode, map(_sensors_of, rows))
    return np.array([first_places.setdefault(each, i) != i for i, each in enumerate(samples)], bool)


def repeated_seconds(series: Series) -> list[slice]:
    """The stretches in which a fast parameter goes through the second before it again."""
    t, values = series
    is_repeat = series.held_at(t - 0.999, 0.002) == values
    if np.count_nonzero(is_repeat) < _REPEATED_SAMPLES:
        return []
    runs = [slice(a, b) for a, b in runs_of(is_repeat) if b - a >= _REPEATED_SAMPLES]
    patterns = [frozenset(values[run].tolist()) for run in runs]
    # A pattern that resumes after a pulse is a computed one, and the pulse was recorded.
    return [
        run
        for run, pattern in zip(runs, patterns, strict=True)
        if len(pattern) >= _REPEATED_VALUES and patterns.count(pattern) == 1
    ]
