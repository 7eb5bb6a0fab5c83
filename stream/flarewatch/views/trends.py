"""Reads event rates, and fuel totals, from their counters."""

from collections import Counter, defaultdict

from flarewatch.analysis.rates import Rate, commonest_first, fill_month_gaps
from flarewatch.engine.view import ALL, term
from flarewatch.features.fuel.views import FUEL_TOTALS
from flarewatch.records.months import month_label
from flarewatch.views.connection import Connection
from flarewatch.views.facts import TAXI_CODES, read_bits

GROUPS = ("month", "type", "airport")

_Cells = dict[str, dict[str, Counter[str]]]
"""Flights by group, by label, and by their mask or their worst level."""


def read_trends(
    connection: Connection, within: str = ALL, code: str | None = None, but_month: str | None = None
) -> dict[str, list[Rate]]:
    """Rates by event, and by each group, of one event or of any. `within` is `all` or a term.

    `but_month` leaves a month out of `all`.
    """
    of_taxi = (code.decode() for code in connection.redis.smembers(connection.root + TAXI_CODES))
    bits = read_bits(connection) | dict.fromkeys(of_taxi)
    kinds = ("flights", term("code", code) if code else "any", "events")
    slices = [within, *([term("month", but_month)] if but_month else [])]
    pipeline = connection.redis.pipeline()
    for each in slices:
        for kind in kinds:
            pipeline.hgetall(f"{connection.root}trends:{kind}:{each}")
    found = pipeline.execute()
    flights, levels, events = (_cells(*found[n::3]) for n in range(3))
    flights["month"].pop(but_month or "", None)

    bit = bits.get(code, 0) if code else None
    trends = {
        group: [_rate(n, masks, bit, levels[group][n]) for n, masks in flights[group].items()]
        for group in GROUPS
    }
    whole = Counter[str]()
    for masks in (flights["month"] or flights["type"]).values():
        whole.update(masks)
    trends["event"] = [_rate(c, whole, bits.get(c, 0), n) for c, n in events["event"].items()]
    months = _every_month(trends["month"])
    return {group: commonest_first(rates) for group, rates in trends.items()} | {"month": months}


def read_fuel_totals(connection: Connection) -> dict[str, dict[str, int]]:
    """By month: flights, gaps, and kilograms from each source."""
    months: dict[str, dict[str, int]] = defaultdict(dict)
    for field, amount in sorted(connection.redis.hgetall(connection.root + FUEL_TOTALS).items()):
        month, _, name = field.decode().partition("|")
        months[month][name] = int(amount)
    return months


def _cells(counts: dict[bytes, bytes], left_out: dict[bytes, bytes] | None = None) -> _Cells:
    cells: _Cells = defaultdict(lambda: defaultdict(Counter))
    for field, amount in counts.items():
        if flights := int(amount) - int((left_out or {}).get(field, 0)):
            group, value, name = field.decode().split("|", 2)
            cells[group][name][value] = flights
    return cells


def _rate(name: str, masks: Counter[str], bit: int | None, levels: Counter[str]) -> Rate:
    assessed = sum(n for mask, n in masks.items() if bit is None or int(mask, 16) & bit)
    return Rate(name, assessed, (levels["1"], levels["2"], levels["3"]))


def _every_month(rates: list[Rate]) -> list[Rate]:
    known = {12 * int(rate.label[:-3]) + int(rate.label[-2:]) - 1: rate for rate in rates}
    months = fill_month_gaps(sorted(known))
    return [known.get(month) or Rate(month_label(month), 0, (0, 0, 0)) for month in months]
