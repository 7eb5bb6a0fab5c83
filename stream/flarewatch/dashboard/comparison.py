"""The comparison of a landing's measurements with those of recent landings of its type."""

import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from flarewatch.features.landing.views import LANDINGS
from flarewatch.flight.measurements import MEASUREMENTS
from flarewatch.views.connection import Connection
from flarewatch.views.queries import FAR, Query, read_page

_SAMPLE_SIZE = 300
_MIN_LANDINGS = 5
_FRESH_S = 60


class _RecentLandings(NamedTuple):
    size: int
    values: dict[str, list[float]]
    """Sorted."""
    taken_at: float


class Comparisons:
    """A short-lived cache of recent landings. They are read on demand, so revisions count."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._samples: dict[tuple[str | None, float], _RecentLandings] = {}

    def compare(
        self, type_: str | None, measured: Mapping[str, float | None], before_t: float | None
    ) -> dict[str, Any]:
        """Rank each measurement within the type, or the whole fleet if the type has too few."""
        sample = self._sample(type_, before_t or FAR)
        if type_ and sample.size < _MIN_LANDINGS:
            return self.compare(None, measured, before_t)
        rows = [
            {"name": name, "value": value, "unit": getattr(MEASUREMENTS.get(name), "unit", "")}
            | _percentiles(value, sample.values.get(name, []))
            for name, value in measured.items()
            if value is not None
        ]
        return {"among": "type" if type_ else "fleet", "landings": sample.size, "rows": rows}

    def _sample(self, type_: str | None, before_t: float) -> _RecentLandings:
        now = time.monotonic()
        known = self._samples.get((type_, before_t))
        if known and known.size == _SAMPLE_SIZE and now - known.taken_at < _FRESH_S:
            return known
        query = Query({"type": type_} if type_ else {}, high=before_t, limit=_SAMPLE_SIZE)
        landings = read_page(self._connection, LANDINGS, query).records
        values = defaultdict(list)
        for landing in landings:
            for name, value in landing.measurements.items():
                if value is not None:
                    values[name].append(value)
        sample = _RecentLandings(
            len(landings), {name: sorted(v) for name, v in values.items()}, now
        )
        fresh = {key: each for key, each in self._samples.items() if now - each.taken_at < _FRESH_S}
        self._samples = fresh | {(type_, before_t): sample}
        return sample


def _percentiles(value: float, others: list[float]) -> dict[str, float]:
    if len(others) < _MIN_LANDINGS:
        return {}
    last = len(others) - 1
    rank = (bisect_left(others, value) + bisect_right(others, value)) / 2
    quantiles = {f"p{share}": others[round(last * share / 100)] for share in (5, 50, 95)}
    return quantiles | {"percentile": round(100 * rank / len(others))}
