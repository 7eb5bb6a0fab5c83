"""Pools an airport's departures by day.

One storm makes hundreds late together, so a day is one reading of the delay model's error.
"""

import msgspec

from flarewatch.records.delays import Delay

_DAY_S = 24 * 3600
_OPEN_DAYS = 3
_LEAST_DEPARTURES = 10


class DailyDelayErrors(msgspec.Struct, gc=False):
    """One airport's errors of the delay model, summed for each day that is still open."""

    totals: dict[int, tuple[int, float]] = {}
    """Departures and their summed error, by day, in order of their last update."""

    def add(self, delay: Delay) -> tuple[float, float] | None:
        """The start and the mean error of the day that this closes, if any."""
        day = int(delay.scheduled_t // _DAY_S)
        error_pct = 100 * ((delay.outcome != "on_time") - (1 - delay.p_on_time))
        count, total = self.totals.pop(day, (0, 0.0))
        self.totals[day] = (count + 1, total + error_pct)
        if len(self.totals) <= _OPEN_DAYS:
            return None
        closed = next(iter(self.totals))
        count, total = self.totals.pop(closed)
        return (float(closed * _DAY_S), total / count) if count >= _LEAST_DEPARTURES else None
