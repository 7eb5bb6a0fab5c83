"""Sets a landing's measurements beside those of recent landings of its type."""

import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from flarewatch.features.landing.views import LANDINGS
from flarewatch.flight.measurements import MEASUREMENTS
from flarewatch.views.connection import Connection
from flarewatch.views.queries import FAR, Query, read_page

_SAMPLE = 300
_FEWEST = 5
_FRESH_S = 60


class _Sample(NamedTuple):
    size: int
    values: dict[str, list[float]]
    """Sorted."""
    taken_at: float


class Comparisons:
    """Samples are read on demand, so a revised landing needs no counter put right."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._samples: dict[tuple[str | None, float], _Sample] = {}

    def compare(
        self, type_: str | None, measured: Mapping[str, float | None], before_t: float | None
    ) -> dict[str, Any]:
        """With too few of its type, the whole fleet stands in."""
        sample = self._sample(type_, before_t or FAR)
        if type_ and sample.size < _FEWEST:
            return self.compare(None, measured, before_t)
        rows = [
            {"name": name, "value": value, "unit": getattr(MEASUREMENTS.get(name), "unit", "")}
            | _standing(value, sample.values.get(name, []))
            for name, value in measured.items()
            if value is not None
        ]
        return {"among": "type" if type_ else "fleet", "landings": sample.size, "rows": rows}

    def _sample(self, type_: str | None, before_t: float) -> _Sample:
        now = time.monotonic()
        known = self._samples.get((type_, before_t))
        if known and known.size == _SAMPLE and now - known.taken_at < _FRESH_S:
            return known
        query = Query({"type": type_} if type_ else {}, high=before_t, limit=_SAMPLE)
        landings = read_page(self._connection, LANDINGS, query).records
        values = defaultdict(list)
        for landing in landings:
            for name, value in landing.measurements.items():
                if value is not None:
                    values[name].append(value)
        sample = _Sample(len(landings), {name: sorted(v) for name, v in values.items()}, now)
        fresh = {key: each for key, each in self._samples.items() if now - each.taken_at < _FRESH_S}
        self._samples = fresh | {(type_, before_t): sample}
        return sample


def _standing(value: float, others: list[float]) -> dict[str, float]:
    if len(others) < _FEWEST:
        return {}
    last = len(others) - 1
    rank = (bisect_left(others, value) + bisect_right(others, value)) / 2
    quantiles = {f"p{share}": others[round(last * share / 100)] for share in (5, 50, 95)}
    return quantiles | {"percentile": round(100 * rank / len(others))}
