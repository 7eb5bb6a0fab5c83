"""One flight in the fuel history: its best fuel summaries, its labels and its revision numbers."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict, replace

from flarewatch.engine.publisher import next_revision
from flarewatch.features.climb.history import ClimbVerdict
from flarewatch.features.fuel.burns.fuel_records import (
    burn_record,
    climb_record,
    gap_records,
    gaps_of,
)
from flarewatch.features.fuel.in_flight.summaries import FuelSummary
from flarewatch.records.burns import Climb, FuelBurn, FuelGap
from flarewatch.records.outputs import record_id

FuelRecord = FuelGap | FuelBurn | Climb

LONGEST_SILENCE_S = 10 * 3600
# With no tanks to show that it did not land and refuel, a longer silence parts two flights.
_UNCHECKED_SILENCE_S = 3 * 3600
_FRAGMENT_S = 600
_MAX_PARTS = 8


class FlightLabels(msgspec.Struct, array_like=True, frozen=True):
    """The fields that tie a fuel or climb record to its flight."""

    flight: str | None = None
    type: str | None = None
    origin: str | None = None
    destination: str | None = None
    flight_id: str | None = None


class FlightFuelEntry(msgspec.Struct, array_like=True):
    """One flight's fuel. Its records are derived from it, so they need not be stored."""

    key_t: int
    """The start of its first summary. It seeds the ids, which an upload then keeps."""
    parts: list[FuelSummary] = []
    """In time order. A flight is in several parts if its feed was silent for an hour."""
    has_closed: bool = False
    labels: FlightLabels = FlightLabels()
    baseline: float | None = None
    verdict: ClimbVerdict = ClimbVerdict()
    revisions: dict[str, int] = {}

    @property
    def airborne(self) -> tuple[int, int]:
        return self.parts[0].airborne[0], self.parts[-1].airborne[1]

    def overlap_s(self, summary: FuelSummary) -> int:
        return _overlap_s(self.airborne, summary.airborne)

    def adjoins(self, summary: FuelSummary) -> bool:
        is_next = _continues(self.parts[-1], summary) or _continues(summary, self.parts[0])
        return is_next and len(self.parts) < _MAX_PARTS

    def absorb(self, summary: FuelSummary) -> None:
        """Add a summary, in place of its earlier state and of any with fewer sound readings."""
        source = summary.upload, summary.first.t
        others = [part for part in self.parts if (part.upload, part.first.t) != source]
        overlapping = [part for part in others if _overlap_s(part.airborne, summary.airborne) > 0]
        if overlapping and summary.sound_s <= sum(part.sound_s for part in overlapping):
            return
        kept = [part for part in others if part not in overlapping]
        self.parts = sorted([*kept, summary], key=lambda part: part.first.t)
        self.has_closed |= summary.is_closed

    def climb(self, tail: str) -> Climb | None:
        """The climb as measured, without the model's verdict."""
        if not self.parts:
            return None
        id_ = record_id("climb", tail, self.key_t)
        return climb_record(id_, self.parts[0], {"tail": tail, **asdict(self.labels)})

    def records(self, tail: str) -> dict[str, FuelRecord]:
        return {record.id: record for record in self._records(tail)}

    def changes(self, tail: str, before: dict[str, FuelRecord]) -> list[FuelRecord]:
        """The revisions that take a reader from `before` to the present records."""
        now = self.records(tail)
        gone = [replace(old, withdrawn=True) for id_, old in before.items() if id_ not in now]
        changed = [new for id_, new in now.items() if new != before.get(id_)]
        return [self._numbered(record) for record in gone + changed]

    @property
    def _has_burn(self) -> bool:
        """Whether the flight has ended, and more than its approach was recorded."""
        if not self.has_closed:
            return False
        up_t, down_t = self.airborne
        return self.parts[0].takeoff_t is not None or down_t - up_t >= _FRAGMENT_S

    def _records(self, tail: str) -> Iterator[FuelRecord]:
        fields = {"tail": tail, **asdict(self.labels)}
        yield from gap_records(gaps_of(self.parts), fields)
        if climb := self.climb(tail):
            yield replace(climb, **asdict(self.verdict))
        id_ = record_id("fuel_burn", tail, self.key_t)
        if self._has_burn and (burn := burn_record(id_, self.parts, self.baseline, fields)):
            yield burn

    def _numbered(self, record: FuelRecord) -> FuelRecord:
        key = record.kind[-3:] + record.id[-6:]
        record = next_revision(record, self.revisions.get(key, 0))
        self.revisions[key] = record.revision
        return record


def _overlap_s(one: tuple[int, int], other: tuple[int, int]) -> int:
    return min(one[1], other[1]) - max(one[0], other[0])


def _continues(before: FuelSummary, after: FuelSummary) -> bool:
    """Whether one summary ends, and the other begins, in the air of the same flight."""
    end, start = before.last, after.first
    if end.is_on_ground or start.is_on_ground or after.takeoff_t or start.t < end.t:
        return False
    if before.flight and after.flight and before.flight != after.flight:
        return False
    if end.tank_kg is None or start.tank_kg is None:
        return start.t - end.t <= _UNCHECKED_SILENCE_S
    least_kg = 0.25 * min(end.flow_kgh or 0, start.flow_kgh or 0) * (start.t - end.t) / 3600
    return start.t - end.t <= LONGEST_SILENCE_S and end.tank_kg - start.tank_kg >= least_kg - 200
