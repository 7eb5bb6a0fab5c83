"""Answers "what had happened in this group before that moment?" for many moments at once.

Times and values are whole numbers, so sums are exact: an answer is the same to the last bit
however much earlier or later history the table holds. That is why a stream, which remembers a
week, agrees with a file of a year.
"""

import numpy as np

from flarewatch.flight.series import Floats
from flarewatch_models.arrays import Indices

_GROUP_SPAN_S = 2**36


class Tally:
    """Things that each happened at one time, in one group. A moment never sees its own second."""

    def __init__(self, groups: Indices, times_t: Floats) -> None:
        stamps = _stamps(groups, times_t)
        self._order = stamps.argsort(kind="stable")
        self._stamps = stamps[self._order]

    def before(self, groups: Indices, now_t: Floats) -> Indices:
        """Marks to subtract from one another for a count, or to look up in `running`."""
        return self._stamps.searchsorted(_stamps(groups, now_t))

    def running(self, values: Floats) -> Floats:
        """The sum of the values up to each mark. NaN adds nothing."""
        return np.concatenate([[0.0], np.nan_to_num(values[self._order]).cumsum()])

    def count(self, groups: Indices, since_t: Floats, now_t: Floats) -> Floats:
        return (self.before(groups, now_t) - self.before(groups, since_t)).astype(float)

    def mean(self, values: Floats, groups: Indices, since_t: Floats, now_t: Floats) -> Floats:
        """Of the values that are not NaN. With none, it is NaN."""
        first, last = self.before(groups, since_t), self.before(groups, now_t)
        sums, counts = self.running(values), self.running(np.isfinite(values).astype(float))
        return ratio(sums[last] - sums[first], counts[last] - counts[first])

    def latest(self, groups: Indices, since_t: Floats, now_t: Floats) -> Indices:
        """The row of the last thing in each span, or -1."""
        marks = self.before(groups, now_t)
        rows = np.concatenate([[-1], self._order])[marks]
        return np.where(marks > self.before(groups, since_t), rows, -1)


def pick(values: Floats, rows: Indices) -> Floats:
    """The values at rows that `latest` gave, with NaN for none."""
    return np.append(values, np.nan)[rows]


def ratio(total: Floats, count: Floats) -> Floats:
    return np.asarray(total / np.where(count > 0, count, np.nan))


def paired(one: Indices, other: Indices) -> Indices:
    """A group for each pair of groups."""
    return np.unique(one * (other.max(initial=0) + 1) + other, return_inverse=True)[1]


def _stamps(groups: Indices, times_t: Floats) -> Indices:
    return groups * _GROUP_SPAN_S + times_t.astype(np.int64)
