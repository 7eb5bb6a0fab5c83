"""The fuel history of one aircraft's recent flights. Each is packed into a few hundred bytes."""

import struct
from math import inf
from typing import Protocol

import msgspec

from flarewatch.features.climb.history import ClimbHistory, shipped_model
from flarewatch.features.fuel.burns.flight_entry import (
    LONGEST_SILENCE_S,
    FlightFuelEntry,
    FlightLabels,
)
from flarewatch.features.fuel.in_flight.summaries import FuelSummary
from flarewatch.flight.identity import Identity
from flarewatch.flight.profiles import Profiles
from flarewatch.records.base import Record
from flarewatch.records.outputs import Alert, FlightSummary
from flarewatch_models.climb.model import ClimbModel

_HEADER = struct.Struct("<qqf")
"""Before each entry: when it was airborne, and the aircraft's age when it was first seen."""
_BASELINE_FLIGHTS = 200
_SLACK_S = 60

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(FlightFuelEntry).decode


class FlightDirectory(Protocol):
    """All that fuel needs of an aircraft: how its flights are labelled, and its own alerts."""

    @property
    def tail(self) -> str: ...

    @property
    def flights(self) -> dict[str, FlightSummary]: ...

    def identity_at(
        self, t: float, flight: str | None, type_: str | None, profiles: Profiles
    ) -> Identity: ...

    def publish_alert(self, alert: Alert) -> list[Record]: ...


class FuelContext(msgspec.Struct, frozen=True):
    """What the fuel history consults. With no model, the shipped one loads at the first climb."""

    aircraft: FlightDirectory
    profiles: Profiles
    model: ClimbModel | None


class FuelHistory(msgspec.Struct, gc=False, rename={"entries": "sheets"}):
    """One aircraft's fuel entries, its climbs and its baseline flow."""

    entries: tuple[bytes, ...] = ()
    """In the order first seen."""
    climbs: ClimbHistory = msgspec.field(default_factory=ClimbHistory)
    level: float = 0.0
    """The mean over its flights of flow against the engine prior's, and below, their number."""
    levels: int = 0

    def note(self, summary: FuelSummary, age_s: float, context: FuelContext) -> list[Record]:
        """Add a fuel summary. A flight seen again, as in an upload, keeps its ids."""
        near = self._near(*summary.airborne, LONGEST_SILENCE_S)
        index = max(near, key=lambda each: near[each].overlap_s(summary), default=None)
        if index is None or near[index].overlap_s(summary) <= 0:
            index = next((each for each in reversed(near) if near[each].adjoins(summary)), None)
        if index is None:
            self.entries = (*self.entries, _HEADER.pack(0, 0, age_s))
            index = len(self.entries) - 1
            near[index] = FlightFuelEntry(summary.first.t)
        return self._edit(index, near[index], summary, context)

    def relabel(self, t: float, reach_s: float, context: FuelContext) -> list[Record]:
        """Revise the records of the flights around `t` whose labels have changed."""
        return [
            output
            for index, entry in self._near(t, t, reach_s).items()
            if _labels_of(entry, context) != entry.labels
            for output in self._edit(index, entry, None, context)
        ]

    @property
    def oldest_s(self) -> float:
        return float(_HEADER.unpack_from(self.entries[0])[2]) if self.entries else inf

    def forget_before(self, age_s: float) -> None:
        self.entries = tuple(each for each in self.entries if _HEADER.unpack_from(each)[2] >= age_s)

    def trim(self, limit: int) -> float:
        """Drop the oldest flights beyond a limit. Returns when the last of them came down."""
        dropped, self.entries = self.entries[:-limit], self.entries[-limit:]
        return max((float(_HEADER.unpack_from(each)[1]) for each in dropped), default=-inf)

    def _near(self, start_t: float, end_t: float, reach_s: float) -> dict[int, FlightFuelEntry]:
        spans = enumerate(map(_HEADER.unpack_from, self.entries))
        return {
            index: _decode(self.entries[index][_HEADER.size :])
            for index, (up_t, down_t, _) in spans
            if up_t - reach_s <= end_t and start_t <= down_t + reach_s
        }

    def _edit(
        self, index: int, entry: FlightFuelEntry, summary: FuelSummary | None, context: FuelContext
    ) -> list[Record]:
        tail = context.aircraft.tail
        before, old_climb = entry.records(tail), entry.climb(tail)
        if summary is not None:
            self._absorb(entry, summary)
        entry.labels = _labels_of(entry, context)
        alerts: list[Record] = []
        if (climb := entry.climb(tail)) != old_climb and (either := climb or old_climb):
            model = context.model or shipped_model()
            history = self.climbs.packed
            entry.verdict = self.climbs.judge(entry.key_t, climb, model)
            has_changed = self.climbs.packed != history
            if has_changed and (alert := self.climbs.review(entry.key_t, either, model)):
                alerts += context.aircraft.publish_alert(alert)
        changes = entry.changes(tail, before)
        noted_s = _HEADER.unpack_from(self.entries[index])[2]
        packed = _HEADER.pack(*entry.airborne, noted_s) + _encode(entry)
        self.entries = (*self.entries[:index], packed, *self.entries[index + 1 :])
        return [*changes, *alerts]

    def _absorb(self, entry: FlightFuelEntry, summary: FuelSummary) -> None:
        """Add a summary to an entry. A flight joins the baseline only after its comparison."""
        had_level = any(part.level is not None for part in entry.parts)
        entry.absorb(summary)
        if not had_level and (level := entry.parts[-1].level) is not None:
            entry.baseline = self.level if self.levels else None
            self.levels = min(self.levels + 1, _BASELINE_FLIGHTS)
            self.level += (level - self.level) / self.levels


def _labels_of(entry: FlightFuelEntry, context: FuelContext) -> FlightLabels:
    """The labels of a flight's `flight` record or, while it has none, of events and frames."""
    up_t, down_t = entry.airborne
    for each in reversed(context.aircraft.flights.values()):
        t = each.takeoff_t or each.landing_t or each.t
        if up_t - _SLACK_S <= t <= down_t + _SLACK_S and not each.withdrawn:
            return FlightLabels(each.flight, each.type, each.origin, each.destination, each.id)
    if entry.labels.flight_id and entry.labels.flight_id not in context.aircraft.flights:
        return entry.labels
    part, t = entry.parts[0], (up_t + down_t) / 2
    return FlightLabels(**context.aircraft.identity_at(t, part.flight, part.type, context.profiles))
