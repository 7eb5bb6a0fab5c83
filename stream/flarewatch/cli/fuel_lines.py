"""The fuel lines of the terminal summary: a few, however many flights there are."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from flarewatch.analysis.results import ResultStore
from flarewatch.records.burns import Climb, FuelGap
from flarewatch.records.ledger import FlightFuel
from flarewatch.records.undated import event_time_text

_Kind = TypeVar("_Kind", Climb, FuelGap)
_SHOWN = 3


def fuel_lines(results: ResultStore) -> list[str]:
    return [
        *_first(results, Climb, "climb", _climb),
        *_first(results, FuelGap, "fuel gap", _gap),
        *_ledger(results),
    ]


def _first(
    results: ResultStore, kind: type[_Kind], noun: str, describe: Callable[[_Kind], str]
) -> Iterator[str]:
    records = results.of(kind)
    for record in islice(records, _SHOWN):
        names = " ".join(filter(None, (record.tail, record.flight)))
        yield f"{event_time_text(record.t)}  {names}  {noun.capitalize()}: {describe(record)}"
    if more := sum(1 for _ in records):
        yield f"and {more:,} more; --json and --export give every {noun}"


def _climb(climb: Climb) -> str:
    text = f"{climb.duration_s / 60:.0f} min at {climb.mean_rate_fpm:,.0f} ft/min"
    if climb.fuel_flow_kgh is not None:
        text += f", {climb.fuel_flow_kgh:,.0f} kg/h"
    if climb.excess_kg is None:
        return f"{text}; not judged: {climb.declined}"
    side = "less" if climb.excess_kg < 0 else "more"
    return f"{text}, {abs(climb.excess_kg):,.0f} kg {side} than {climb.model_version} expects"


def _gap(gap: FuelGap) -> str:
    text = f"{' and '.join(gap.channels)} {gap.cause} for {gap.duration_s:,.0f} s"
    if gap.fuel_kg is None:
        return f"{text}; no estimate"
    interval = f"{gap.fuel_low_kg:,.0f} to {gap.fuel_high_kg:,.0f}"
    return f"{text}; about {gap.fuel_kg:,.0f} kg burnt ({interval})"


def _ledger(results: ResultStore) -> Iterator[str]:
    """The total fuel by source, unless no flight has a figure."""
    flights: Counter[str] = Counter()
    burnt_kg: dict[str, float] = {}
    for fuel in results.of(FlightFuel):
        source = (fuel.source or "").replace("_", " ").replace("operator", "from the operator")
        flights[source] += 1
        burnt_kg[source] = burnt_kg.get(source, 0) + (fuel.fuel_kg or 0)
    parts = [
        f"{burnt_kg[source]:,.0f} kg {source} ({count:,} flight{'s' * (count != 1)})"
        for source, count in flights.most_common()
        if source
    ]
    if parts:
        unknown = [f"no figure for {flights['']:,}"] * bool(flights[""])
        yield f"Fuel burnt: {', '.join(parts + unknown)}"
