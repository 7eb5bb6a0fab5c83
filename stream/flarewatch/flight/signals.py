"""A clip's frames as one series of valid samples for each parameter."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flarewatch.errors import BadRecordError
from flarewatch.records.frames import Header, read_frame, second_of
from flarewatch.records.parameters import PARAMETERS, Parameter

Floats = NDArray[np.float64]


class Series(NamedTuple):
    """Valid samples only, in time order. Nothing is smoothed or filled in."""

    t: Floats
    values: Floats

    @property
    def is_empty(self) -> bool:
        return not len(self.t)

    def between(self, start_t: float, end_t: float) -> "Series":
        """The samples from `start_t` to `end_t`, both included."""
        first, last = self.t.searchsorted(start_t), self.t.searchsorted(end_t, "right")
        return Series(self.t[first:last], self.values[first:last])

    def at(self, t: float, within_s: float = 2.0) -> float | None:
        """The nearest sample, so that a heading is never interpolated through 180 degrees."""
        near = self.between(t - within_s, t + within_s)
        return None if near.is_empty else float(near.values[np.abs(near.t - t).argmin()])

    def highest(self) -> float | None:
        return None if self.is_empty else float(self.values.max())

    def lowest(self) -> float | None:
        return None if self.is_empty else float(self.values.min())

    def largest(self) -> float | None:
        """The greatest magnitude, whatever its sign."""
        return None if self.is_empty else float(np.abs(self.values).max())

    def rate_hz(self) -> float | None:
        return None if len(self.t) < 2 else 1 / float(np.median(np.diff(self.t)))

    def longest_gap_s(self, start_t: float, end_t: float) -> float:
        edges = np.concatenate(([start_t], self.between(start_t, end_t).t, [end_t]))
        return float(np.diff(edges).max())


class Signals:
    """The series of a clip, each built when it is first asked for."""

    def __init__(self, frames: Iterable[bytes]) -> None:
        self._frames: list[Header] = []
        for data in frames:
            # A glance skips over most of a frame, so damage can still come to light here.
            with suppress(BadRecordError):
                self._frames.append(read_frame(data))
        self._series: dict[str, Series] = {}
        self.seconds: Floats = np.array([second_of(frame) for frame in self._frames], float)

    def __getitem__(self, name: str) -> Series:
        if name not in self._series:
            self._series[name] = self._gather(PARAMETERS[name])
        return self._series[name]

    def _gather(self, parameter: Parameter) -> Series:
        cells = [getattr(frame, parameter.name) for frame in self._frames]
        rows = [cell if type(cell) is list else (cell,) for cell in cells]
        counts = np.fromiter(map(len, rows), np.intp, len(rows))
        values = np.array(list(chain.from_iterable(rows)), float)
        index_in_second = np.arange(len(values)) - (counts.cumsum() - counts).repeat(counts)
        t = self.seconds.repeat(counts) + index_in_second / counts.repeat(counts)
        valid = (values >= parameter.low) & (values <= parameter.high)
        return Series(t[valid], values[valid])
