"""The stock positions, and the rule that tells a late record from a position dated ahead.

Either way the record is older than its position, so the evidence comes from other positions.
"""

from collections import Counter
from collections.abc import Callable
from statistics import median_low

import msgspec

from flarewatch.records.outputs import Alert

_HOUR_S = 3600
_LATEST_ARRIVAL_S = 14 * 86_400
"""A record that is further behind its position is more likely history, or one date is wrong."""
_KEPT_GAPS = 4
_KEPT_ARRIVALS = 8


class StockPosition(msgspec.Struct, array_like=True):
    """The saved state of one part at one station."""

    t: float
    digest: str
    """Of the record at `t`."""
    revision: int = 0
    alert: Alert | None = None
    gaps: list[tuple[float, float]] = []
    """The longest spans between its records, and the last. A time inside one is no repeat."""
    late_t: float | None = None
    """Of a record in a gap, if that was the last new one to arrive."""
    misdated: str | None = None
    """The digest of the last record that was found to be dated ahead."""

    def is_repeat(self, t: float, digest: str) -> bool:
        return digest == self.misdated or (t <= self.t and self.gap_start(t) is None)

    def gap_start(self, t: float) -> float | None:
        """The start of the gap that holds `t`: -1 for the one before the first record."""
        return next((start for start, end in self.gaps or [(-1, self.t)] if start < t < end), None)

    def move_to(self, t: float, digest: str) -> None:
        gaps = [*(self.gaps or [(-1, self.t)]), (self.t, t)]
        *earlier, last = [(start, min(end, t)) for start, end in gaps if start < t]
        earlier.sort(key=lambda gap: gap[0] - gap[1])
        self.gaps = [*sorted(earlier[:_KEPT_GAPS]), last]
        self.misdated = self.digest if t < self.t else self.misdated
        self.t, self.digest, self.late_t = t, digest, None


class StockPositions:
    """Every position by its key, and what their dates show about each other."""

    def __init__(self) -> None:
        self.by_key: dict[str, StockPosition] = {}
        self.arrivals: dict[str, float] = {}
        """The dates of the last few positions to move, in order of arrival."""
        self._by_hour: Counter[float] = Counter()

    def put(self, key: str, position: StockPosition) -> None:
        self._remove(key)
        self.by_key[key] = position
        self._by_hour[position.t // _HOUR_S] += 1

    def move(self, key: str, t: float, digest: str) -> None:
        position = self._remove(key) or StockPosition(t, digest)
        position.move_to(t, digest)
        self.put(key, position)
        earlier = [pair for pair in self.arrivals.items() if pair[0] != key]
        self.arrivals = dict([*earlier, (key, t)][-_KEPT_ARRIVALS:])

    def is_dated_ahead(self, key: str, t: float, is_short: Callable[[], bool]) -> bool:
        """Whether a position must give way to an older record at `t`, which is in one of its gaps.

        In doubt the record wins only if it shows a shortage, as to hide one costs more than a
        false alert. `is_short` scores it, which is too slow to do for every record of a history.
        """
        position, feed_t = self.by_key[key], self._feed_t_since(key)
        if position.late_t is not None and t <= position.late_t:
            return False  # A repeat, or a history that is sent newest first.
        is_far, is_second = position.t - t > _LATEST_ARRIVAL_S, position.late_t is not None
        if self._is_reached(position.t) or (feed_t is not None and feed_t >= position.t):
            # Yet one wrong clock may have dated a whole batch, and the true records now resume.
            is_resumed = position.gap_start(t) != -1
            return is_far and is_second and is_resumed and is_short()
        if feed_t is not None and t >= feed_t - _HOUR_S:
            return True
        return (is_far or is_second) and is_short()

    def _feed_t_since(self, key: str) -> float | None:
        """The middle date of the latest positions to move after this one, if any have."""
        keys, dates = list(self.arrivals), list(self.arrivals.values())
        later = dates[keys.index(key) + 1 :] if key in keys else dates
        return median_low(later) if later else None

    def _is_reached(self, t: float) -> bool:
        """Whether a second position is dated in this hour or soon after. Far after may be wrong."""
        hour, later = t // _HOUR_S, range(1, _LATEST_ARRIVAL_S // _HOUR_S)
        return self._by_hour[hour] > 1 or any(self._by_hour[hour + each] for each in later)

    def _remove(self, key: str) -> StockPosition | None:
        if position := self.by_key.pop(key, None):
            self._by_hour[hour := position.t // _HOUR_S] -= 1
            if not self._by_hour[hour]:
                del self._by_hour[hour]
        return position
