"""One flight in the fuel book: the best accounts of it, its names, and what has been said."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict, replace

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


class Names(msgspec.Struct, array_like=True, frozen=True):
    flight: str | None = None
    type: str | None = None
    origin: str | None = None
    destination: str | None = None
    flight_id: str | None = None


class Verdict(msgspec.Struct, array_like=True, frozen=True):
    """What the climb model said."""

    expected_class: int | None = None
    actual_class: int | None = None
    expected_flow_kgh: float | None = None
    excess_kg: float | None = None
    declined: str | None = None
    model_version: str | None = None


class Sheet(msgspec.Struct, array_like=True):
    """Its records follow from it, so they need not be kept to tell what has changed."""

    key_t: int
    """The start of its first account. It seeds the ids, which an upload then keeps."""
    parts: list[FuelSummary] = []
    """In time order. A flight is in several parts if its feed was silent for an hour."""
    has_closed: bool = False
    names: Names = Names()
    baseline: float | None = None
    verdict: Verdict = Verdict()
    revisions: dict[str, int] = {}

    @property
    def airborne(self) -> tuple[int, int]:
        return self.parts[0].airborne[0], self.parts[-1].airborne[1]

    def overlap_s(self, account: FuelSummary) -> int:
        return _overlap_s(self.airborne, account.airborne)

    def adjoins(self, account: FuelSummary) -> bool:
        is_next = _continues(self.parts[-1], account) or _continues(account, self.parts[0])
        return is_next and len(self.parts) < _MAX_PARTS

    def absorb(self, account: FuelSummary) -> None:
        """An account replaces its own earlier state, and others if it has more sound readings."""
        source = account.upload, account.first.t
        others = [part for part in self.parts if (part.upload, part.first.t) != source]
        rivals = [part for part in others if _overlap_s(part.airborne, account.airborne) > 0]
        if rivals and account.sound_s <= sum(part.sound_s for part in rivals):
            return
        kept = [part for part in others if part not in rivals]
        self.parts = sorted([*kept, account], key=lambda part: part.first.t)
        self.has_closed |= account.is_closed

    def climb(self, tail: str) -> Climb | None:
        """As measured, with no verdict."""
        if not self.parts:
            return None
        id_ = record_id("climb", tail, self.key_t)
        return climb_record(id_, self.parts[0], {"tail": tail, **asdict(self.names)})

    def records(self, tail: str) -> dict[str, FuelRecord]:
        return {record.id: record for record in self._records(tail)}

    def changes(self, tail: str, before: dict[str, FuelRecord]) -> list[FuelRecord]:
        """The revisions that take a reader from `before` to what now stands."""
        now = self.records(tail)
        gone = [replace(old, withdrawn=True) for id_, old in before.items() if id_ not in now]
        changed = [new for id_, new in now.items() if new != before.get(id_)]
        return [self._numbered(record) for record in gone + changed]

    @property
    def _has_burn(self) -> bool:
        """A recording of only the approach says next to nothing about the flight's fuel."""
        if not self.has_closed:
            return False
        up_t, down_t = self.airborne
        return self.parts[0].takeoff_t is not None or down_t - up_t >= _FRAGMENT_S

    def _records(self, tail: str) -> Iterator[FuelRecord]:
        fields = {"tail": tail, **asdict(self.names)}
        yield from gap_records(gaps_of(self.parts), fields)
        if climb := self.climb(tail):
            yield replace(climb, **asdict(self.verdict))
        id_ = record_id("fuel_burn", tail, self.key_t)
        if self._has_burn and (burn := burn_record(id_, self.parts, self.baseline, fields)):
            yield burn

    def _numbered(self, record: FuelRecord) -> FuelRecord:
        key = record.kind[-3:] + record.id[-6:]
        revision = self.revisions[key] = self.revisions.get(key, 0) + 1
        return replace(record, revision=revision)


def _overlap_s(one: tuple[int, int], other: tuple[int, int]) -> int:
    return min(one[1], other[1]) - max(one[0], other[0])


def _continues(before: FuelSummary, after: FuelSummary) -> bool:
    """Whether one account ends, and the other begins, in the air of the same flight."""
    end, start = before.last, after.first
    if end.is_on_ground or start.is_on_ground or after.takeoff_t or start.t < end.t:
        return False
    if before.flight and after.flight and before.flight != after.flight:
        return False
    if end.tank_kg is None or start.tank_kg is None:
        return start.t - end.t <= _UNCHECKED_SILENCE_S
    least_kg = 0.25 * min(end.flow_kgh or 0, start.flow_kgh or 0) * (start.t - end.t) / 3600
    return start.t - end.t <= LONGEST_SILENCE_S and end.tank_kg - start.tank_kg >= least_kg - 200
