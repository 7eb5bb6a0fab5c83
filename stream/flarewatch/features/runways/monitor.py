"""Tells when several aircraft in succession meet the same trouble on one runway direction.

Succession is by event time, as landings may arrive in any order. Nothing that is published holds
a tail, a flight or a time finer than half an hour: any of them would identify a crew.
"""

from itertools import chain
from math import ceil, log
from operator import attrgetter
from typing import NamedTuple

import msgspec

from flarewatch.engine.bucketed_store import BucketedStore, Retention, hash_id, pack
from flarewatch.engine.fleet_monitor import FleetInput, FleetMonitor
from flarewatch.engine.spill import NewStore
from flarewatch.errors import BadRecordError
from flarewatch.features.landing.counting import CountedResults, runway_of
from flarewatch.features.learning_settings import LearningSettings
from flarewatch.features.runways.episodes import Passage, Spell, run_through
from flarewatch.records.outputs import Landing
from flarewatch.settings import Settings

_CHANCE = 2e-4
"""A run must be at most this likely, given how often the runway usually sees the condition."""
_PRIOR_LANDINGS = 20
_MEMORY_LANDINGS = 2_000
_SLOT_S = 2 * 3600
_SLOT_PASSAGES = 128
_REACH_SLOTS = 3
_KEPT_SPELLS = 32
_FLEET = "fleet"
_SLOTS = Retention(buckets=32_768, depth=8)
"""A slot counts towards the tail whose landing began it."""
_RUNWAYS = Retention(buckets=4_096, depth=64)
"""Room for every runway direction in the world."""


class Condition(NamedTuple):
    name: str
    rules: tuple[str, ...]
    words: str
    usual_share: float | None
    """The guess before any landing is seen. None for wind, which is never a crew's bad luck."""


CONDITIONS = (
    Condition("tailwind", ("tailwind",), "landed with a tailwind", None),
    Condition(
        "unstable_approach",
        ("unstable_at_1000", "unstable_at_500"),
        "flew unstable approaches",
        0.05,
    ),
    Condition("long_landing", ("long_landing",), "landed long", 0.1),
)


class _Tally(msgspec.Struct, array_like=True):
    met: float = 0.0
    seen: float = 0.0

    def add(self, is_met: bool) -> None:
        kept = 1 - 1 / _MEMORY_LANDINGS
        self.met, self.seen = self.met * kept + is_met, self.seen * kept + 1

    def share(self, prior: float, run: int) -> float:
        """The run under judgement is left out, or it would explain itself away."""
        met = max(self.met - run, 0.0)
        return (met + _PRIOR_LANDINGS * prior) / (self.seen - self.met + met + _PRIOR_LANDINGS)


_Tallies = dict[str, _Tally]


class RunwayMonitor(FleetMonitor):
    """Landings are filed by runway and time, so files read tail by tail still make their runs."""

    name = "runways"
    reads = (Landing,)

    def __init__(self, settings: Settings, new_store: NewStore = dict) -> None:
        super().__init__(settings, new_store)
        self._gap_s = settings.table(LearningSettings).runway_gap_min * 60
        self._counted = CountedResults(self.changed, store := new_store())
        self._slots = BucketedStore[list[Passage]](
            "slot/", list[Passage], self.changed, store, _SLOTS
        )
        self._spells = BucketedStore[list[Spell]](
            "spells/", list[Spell], self.changed, store, _RUNWAYS
        )
        self._tallies = BucketedStore[_Tallies]("tallies/", _Tallies, self.changed, store, _RUNWAYS)
        self._shelves = (self._counted, self._slots, self._spells, self._tallies)

    def take(self, record: FleetInput) -> None:
        if not isinstance(record, Landing) or record.airport is None:
            return
        if (direction := runway_of(record)) is None or not self._counted.is_new(record):
            return
        runway = f"{record.airport}/{direction}"
        passage = Passage(record.t, hash_id(record.tail), [_met(record, c) for c in CONDITIONS])
        slot = _slot_mark(runway, passage.t)
        if self._slots.has_expired(slot):
            raise BadRecordError("too late for runway notices: that time's landings have expired")
        self._counted.add(record, record.tail)
        earlier = (self._slots.get(slot) or [])[1 - _SLOT_PASSAGES :]
        self._slots.put(slot, [*earlier, passage], record.tail)
        tallies = [self._tally(name, passage) for name in (_FLEET, runway)]
        spells = self._spells.get(hash_id(runway)) or []
        if not any(passage.met) and all(spell.ended_t is not None for spell in spells):
            return
        before, in_order = pack(spells), self._around(runway, passage.t)
        for place, condition in enumerate(CONDITIONS):
            if not passage.met[place]:
                continue
            run = run_through(passage, in_order, place, self._gap_s)
            aircraft = len({each.tail for each in run})
            needed = self._needed(condition, tallies, len(run))
            own = (spell for spell in spells if spell.place == place)
            is_known = any(spell.takes_in(run, aircraft >= needed, self._gap_s) for spell in own)
            if aircraft >= needed and not is_known:
                about = (record.airport, direction, condition.name, condition.words)
                spells.append(Spell(place, *about, aircraft, needed, run[0].t, run[-1].t))
        for spell in spells:
            self.emit(spell.review(in_order, self._gap_s))
        if pack(spells) != before:
            while len(spells) > _KEPT_SPELLS:
                spells.remove(min(spells, key=lambda spell: spell.ended_t is None))
            self._spells.put(hash_id(runway), spells)

    def snapshot(self, key: str) -> bytes | None:
        return self._counted.snapshot(key)

    def restore(self, key: str, data: bytes, version: int) -> None:
        self._counted.restore(key, data)

    def _tally(self, name: str, passage: Passage) -> _Tallies:
        tallies = self._tallies.get(mark := hash_id(name)) or {}
        for condition, is_met in zip(CONDITIONS, passage.met, strict=True):
            if is_met is not None:
                tallies.setdefault(condition.name, _Tally()).add(is_met)
        self._tallies.put(mark, tallies)
        return tallies

    def _around(self, runway: str, t: float) -> list[Passage]:
        steps = range(-_REACH_SLOTS, _REACH_SLOTS + 1)
        slots = (self._slots.get(_slot_mark(runway, t + step * _SLOT_S)) or [] for step in steps)
        return sorted(chain.from_iterable(slots), key=attrgetter("t"))

    def _needed(self, condition: Condition, tallies: list[_Tallies], run: int) -> int:
        """A runway with little history borrows the fleet's share, and the fleet the usual one."""
        fewest = self.settings.table(LearningSettings).runway_aircraft
        if (share := condition.usual_share) is None:
            return fewest
        for each in tallies:
            share = each[condition.name].share(share, run)
        return max(fewest, ceil(log(_CHANCE) / log(share)))


def _slot_mark(runway: str, t: float) -> bytes:
    return hash_id(f"{runway}/{t // _SLOT_S:.0f}")


def _met(landing: Landing, condition: Condition) -> bool | None:
    """None if it could not be assessed: such a landing neither makes a run nor breaks one."""
    if any(rule in landing.alerts for rule in condition.rules):
        return True
    rules = (rule for rule in condition.rules if rule in landing.limits)
    return False if any(rule not in landing.unassessed for rule in rules) else None
