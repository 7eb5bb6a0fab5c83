"""An aircraft's past week. It is needed a few times a flight, and can otherwise be filed away."""

from collections.abc import Mapping
from itertools import groupby
from math import inf

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.history.entries import Entry
from flarewatch.aircraft.history.episode_history import Logbook
from flarewatch.features.fuel.burns.fuel_history import FuelBook
from flarewatch.records.events import PLANNING_EVENTS

_PART_S = 12 * 3600
# Past the horizon only a few numbers are left. They still stop an old upload from alerting again.
_LANDED_S = 90 * 24 * 3600
# Schedules are published up to a year ahead.
_PLANNED_S = 400 * 24 * 3600
_ENTRIES = "entries-"
_encode = msgspec.msgpack.Encoder().encode


class Docket(msgspec.Struct, frozen=True, gc=False):
    """Enough to tell when papers that have been filed away are needed again."""

    oldest_s: float
    """The aircraft's count of ticks when the oldest flight was noted."""
    due_t: float
    """When an inspection next escalates, by the aircraft's frames."""
    due_s: float
    """The same as a count of ticks, by the inspection's own clock."""
    forgotten_t: float
    remembered_s: float
    """How long past the horizon the aircraft is kept if nothing is heard of it."""


class Papers(msgspec.Struct):
    logbook: Logbook
    fuel: FuelBook = msgspec.field(default_factory=FuelBook)

    @property
    def docket(self) -> Docket:
        logbook = self.logbook
        oldest = logbook.oldest_entry()
        has_landed = bool(logbook.entries) or logbook.forgotten_t >= 0
        has_plans = bool(logbook.events) and logbook.events[-1].event in PLANNING_EVENTS
        return Docket(
            min(oldest.noted_s if oldest else inf, self.fuel.oldest_s),
            logbook.escalations.due_t,
            logbook.escalations.due_s,
            logbook.forgotten_t,
            _PLANNED_S if has_plans else _LANDED_S * has_landed,
        )

    def forget_before(self, age_s: float) -> None:
        self.logbook.forget_before(age_s)
        self.fuel.forget_before(age_s)

    def snapshot(self) -> dict[str, bytes]:
        """Old entries seldom change, so they are parts of their own."""
        parts = {"past": _encode(replace(self.logbook, entries=[])), "fuel": _encode(self.fuel)}
        for number, entries in groupby(self.logbook.entries, lambda e: int(e.noted_s // _PART_S)):
            parts[f"{_ENTRIES}{number:012}"] = _encode(list(entries))
        return parts

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> "Papers":
        logbook = msgspec.msgpack.decode(parts["past"], type=Logbook)
        for name in sorted(name for name in parts if name.startswith(_ENTRIES)):
            logbook.entries += msgspec.msgpack.decode(parts[name], type=list[Entry])
        return cls(logbook, msgspec.msgpack.decode(parts["fuel"], type=FuelBook))
