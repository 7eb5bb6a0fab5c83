"""Windowed counts and means by group, for many moments at once.

Times and values are whole numbers, so sums are exact: an answer is the same to the last bit
however much earlier or later history the table holds. That is why a stream, which remembers a
week, agrees with a file of a year.
"""

import numpy as np

from flarewatch.flight.series import Floats
from flarewatch_models.arrays import Indices

_GROUP_SPAN_S = 2**36


class EventIndex:
    """Events sorted by group and time. A window ends before its moment's own second."""

    def __init__(self, groups: Indices, times_t: Floats) -> None:
        keys = _sort_keys(groups, times_t)
        self._order = keys.argsort(kind="stable")
        self._sort_keys = keys[self._order]

    def before(self, groups: Indices, now_t: Floats) -> Indices:
        """Positions in the index, to subtract for a count or look up in `cumulative_sum`."""
        return self._sort_keys.searchsorted(_sort_keys(groups, now_t))

    def cumulative_sum(self, values: Floats) -> Floats:
        """The sum of the values up to each position. NaN adds nothing."""
        return np.concatenate([[0.0], np.nan_to_num(values[self._order]).cumsum()])

    def count(self, groups: Indices, since_t: Floats, now_t: Floats) -> Floats:
        return (self.before(groups, now_t) - self.before(groups, since_t)).astype(float)

    def mean(self, values: Floats, groups: Indices, since_t: Floats, now_t: Floats) -> Floats:
        """The mean of the values in each window that are not NaN, or NaN if there are none."""
        first, last = self.before(groups, since_t), self.before(groups, now_t)
        sums, counts = (
            self.cumulative_sum(values),
            self.cumulative_sum(np.isfinite(values).astype(float)),
        )
        return ratio(sums[last] - sums[first], counts[last] - counts[first])

    def latest(self, groups: Indices, since_t: Floats, now_t: Floats) -> Indices:
        """The row of the last event in each window, or -1."""
        positions = self.before(groups, now_t)
        rows = np.concatenate([[-1], self._order])[positions]
        return np.where(positions > self.before(groups, since_t), rows, -1)


def pick(values: Floats, rows: Indices) -> Floats:
    """The values at rows that `latest` gave, with NaN for none."""
    return np.append(values, np.nan)[rows]


def ratio(total: Floats, count: Floats) -> Floats:
    return np.asarray(total / np.where(count > 0, count, np.nan))


def pair_codes(one: Indices, other: Indices) -> Indices:
    """A group number for each pair of group numbers."""
    return np.unique(one * (other.max(initial=0) + 1) + other, return_inverse=True)[1]


def _sort_keys(groups: Indices, times_t: Floats) -> Indices:
    return groups * _GROUP_SPAN_S + times_t.astype(np.int64)
