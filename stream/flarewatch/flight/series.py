"""The time series of one parameter, and array helpers for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Series(NamedTuple):
    """The valid samples of one parameter, in time order. Nothing is smoothed or filled in."""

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
        return None if self.is_empty else float(self.values[self.values.argmax()])

    def lowest(self) -> float | None:
        return None if self.is_empty else float(self.values[self.values.argmin()])

    def largest(self) -> float | None:
        """The greatest magnitude, whatever its sign."""
        return Series(self.t, np.abs(self.values)).highest()

    def rate_hz(self) -> float | None:
        if len(self.t) < 2:
            return None
        steps = np.sort(steps_of(self.t))
        return 1 / float(steps[len(steps) // 2])

    def longest_gap_s(self, start_t: float, end_t: float) -> float:
        edges = np.concatenate(([start_t], self.between(start_t, end_t).t, [end_t]))
        gaps_s = steps_of(edges)
        return float(gaps_s[gaps_s.argmax()])

    def where(self, mask: Mask) -> "Series":
        return Series(self.t[mask], self.values[mask])

    def held_at(self, t: Floats, within_s: float = 4.0) -> Floats:
        """The latest sample at each moment, or NaN if that is stale. Nothing is interpolated."""
        if self.is_empty:
            return np.full(len(t), np.nan)
        index = np.maximum(self.t.searchsorted(t, "right") - 1, 0)
        return np.where(np.abs(t - self.t[index]) <= within_s, self.values[index], np.nan)


EMPTY = Series(np.empty(0), np.empty(0))


def known(t: Floats, values: Floats) -> Series:
    """The series without its NaNs."""
    return Series(t, values).where(values == values)


def median(values: Floats) -> float:
    """The same as `np.median` of values with no NaN, in a tenth of the time on short arrays."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def steps_of(values: Floats) -> Floats:
    """The change from each value to the next: `np.diff`, without its cost on short arrays."""
    return values[1:] - values[:-1]


def spread(values: Floats) -> float:
    """The highest value less the lowest, or 0 if there are none."""
    return float(values[values.argmax()] - values[values.argmin()]) if len(values) else 0.0


def running_median(values: Floats, reach: int) -> Floats:
    """The median of each value and `reach` on either side. Steps and ramps pass unchanged."""
    places = np.arange(len(values))[:, None] + np.arange(-reach, reach + 1)
    return np.sort(values.take(places, mode="clip"))[:, reach]


def runs_of(mask: Mask) -> list[list[int]]:
    """The start, and the index after the end, of each run of True."""
    padded = np.concatenate(([False], mask, [False]))
    runs: list[list[int]] = (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2).tolist()
    return runs
