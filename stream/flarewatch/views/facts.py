"""Counters that give `analysis.rates` without reading a flight.

Each flight has its facts, gathered from its summary, movements and alerts in whatever order they
come. The facts decide what it adds to the counters. The events that it could have shown travel as
one bit mask, so a flight costs a dozen counters, not a dozen for every rule.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

from flarewatch.analysis import rates
from flarewatch.engine.view import ALL, Tallies, View, label, term
from flarewatch.features.landing.views import LANDINGS
from flarewatch.records.months import month_label, month_of
from flarewatch.records.outputs import Alert, FlightSummary
from flarewatch.records.reviews import verdict_of
from flarewatch.views.catalogue import ALERTS, FLIGHTS, GO_AROUNDS, TAKEOFFS
from flarewatch.views.connection import Connection
from flarewatch.views.write_batch import WriteBatch

TAXI_CODES = "trends:taxi_codes"
_CODES = "trends:codes"
_SOURCES = (FLIGHTS, TAKEOFFS, GO_AROUNDS, LANDINGS, ALERTS)


class FactPart(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What one record contributes to its flight's facts."""

    groups: dict[str, str] | None = None
    """From the summary of an assessed flight: its month and type."""
    airport: str | None = None
    mask: str = "0"
    event: tuple[str, int] | None = None


class FlightFacts(msgspec.Struct, frozen=True, gc=False):
    """The parts of one flight by record id, and the time of its latest record."""

    t: float
    parts: dict[str, FactPart]


def _tallies(facts: FlightFacts) -> Tallies:
    """What a flight adds to the counters. An airport counts only what happened there."""
    parts = facts.parts.values()
    groups = next((part.groups for part in parts if part.groups), None)
    if groups is None:
        return
    slices = [ALL, *(term(*pair) for pair in groups.items())]
    yield from _cells(parts, dict.fromkeys(slices, groups), slices)
    for airport in {part.airport for part in parts if part.airport}:
        own = term("airport", airport)
        places = {within: {"airport": airport} for within in slices} | {own: groups}
        yield from _cells([part for part in parts if part.airport == airport], places, [own])


def _cells(
    parts: Iterable[FactPart], places: dict[str, dict[str, str]], wholes: list[str]
) -> Tallies:
    mask, levels = 0, dict[str, int]()
    for part in parts:
        mask |= int(part.mask, 16)
        if part.event:
            levels[part.event[0]] = max(part.event[1], levels.get(part.event[0], 0))
    values = {"flights": f"{mask:x}"} | {term("code", c): str(n) for c, n in levels.items()}
    values |= {"any": str(max(levels.values()))} if levels else {}
    for within, groups in places.items():
        for group, name in groups.items():
            if not within.startswith(group):
                for what, value in values.items():
                    yield f"trends:{what}:{within}", f"{group}|{value}|{name}", 1
    for within in wholes:
        for code, level in levels.items():
            yield f"trends:events:{within}", f"event|{level}|{code}", 1


FACTS = View("flight_facts", FlightFacts, is_listed=False, tallies=_tallies)


def update_facts(batch: WriteBatch) -> None:
    """Bring the facts into line with the pending records."""
    changes = [(view, *change) for view in _SOURCES for change in batch.changes(view)]
    flight_ids = {_flight_of(record) for _, _, *pair in changes for record in pair} - {""}
    if not flight_ids:
        return
    batch.load(FACTS, flight_ids)
    known = {id_: batch.get(FACTS, id_) for id_ in flight_ids}
    times = {id_: facts.t for id_, facts in known.items() if facts}
    parts = {id_: dict(facts.parts) if facts else {} for id_, facts in known.items()}
    bits = _CodeBits(batch)
    for view, id_, old, new in changes:
        # The facts outlast some of their sources, so a revision may find no old record.
        parts.get(_flight_of(old or new), {}).pop(id_, None)
        is_invalid = view is ALERTS and verdict_of(batch.reviews(view, id_)) == "invalid"
        if (flight_id := _flight_of(new)) and not (new.withdrawn or is_invalid):
            parts[flight_id][id_] = _part(new, bits)
            times[flight_id] = max(new.t, times.get(flight_id, 0))
            if view is ALERTS and rates.is_of_taxi(new):
                batch.commands.append(("SADD", batch.connection.root + TAXI_CODES, new.code))
    for id_, facts in known.items():
        fresh = FlightFacts(times[id_], parts[id_]) if parts[id_] else None
        if fresh != facts:
            batch.put(FACTS, id_, fresh)


def _flight_of(record: Any) -> str:
    if record is None or (isinstance(record, Alert) and not rates.is_event(record)):
        return ""
    return record.id if isinstance(record, FlightSummary) else record.flight_id or ""


class _CodeBits:
    """The bit of each event code in a mask. A new code takes the next free one, for good."""

    def __init__(self, batch: WriteBatch) -> None:
        self._batch, self._bits = batch, read_bits(batch.connection)

    def mask(self, codes: Iterable[str]) -> str:
        mask = 0
        for code in codes:
            if code not in self._bits:
                self._bits[code] = 1 << len(self._bits)
                self._batch.commands.append(("RPUSH", self._batch.connection.root + _CODES, code))
            mask |= self._bits[code]
        return f"{mask:x}"


def read_bits(connection: Connection) -> dict[str, int]:
    codes = connection.redis.lrange(connection.root + _CODES, 0, -1)
    return {code.decode(): 1 << number for number, code in enumerate(codes)}


def _part(record: Any, bits: _CodeBits) -> FactPart:
    if isinstance(record, FlightSummary):
        month = month_label(month_of(record.t))
        return FactPart(
            {"month": month, "type": label(record, record.type)} if record.assessed else None
        )
    airport = record.airport and label(record, record.airport)
    if isinstance(record, Alert):
        return FactPart(None, airport, bits.mask([record.code]), (record.code, record.level))
    return FactPart(None, airport, bits.mask(rates.assessed_codes(record)))
