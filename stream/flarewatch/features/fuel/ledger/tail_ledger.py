"""One tail's records and what has been said of its flights, saved a day at a time."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from statistics import median_low

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.features.fuel.ledger.legs import Diversion, Fact, Leg
from flarewatch.features.fuel.ledger.methods import has_fuel
from flarewatch.features.fuel.ledger.splitting import split
from flarewatch.records.burns import FuelBurn
from flarewatch.records.events import FlightEvent
from flarewatch.records.ledger import FlightFuel
from flarewatch.records.outputs import Alert
from flarewatch_models.fuel.flights import LedgerEstimate

MAX_RECORDS = 800
MAX_RECORDS_A_DAY = 200
_CLOSED_DAYS = 100
_ARRIVALS = 9
_REOPENED_DAYS = 7
_DAY_S = 86_400.0
_RANKS = {"on_block": "0", "off_block": "1", "take_off": "2"}


class Page(msgspec.Struct, omit_defaults=True):
    """One flight's place in the ledger."""

    day: int
    said: dict[str, FlightFuel] = msgspec.field(default_factory=dict)
    alerts: dict[str, Alert] = msgspec.field(default_factory=dict)
    estimate: tuple[float, float, float] | str = ""
    """Or the reason for none."""
    tail_ratio: float = 1.0
    is_settled: bool = False
    """Whether the estimate rests on enough flights to cast doubt on a figure."""
    basis: bytes = b""
    """What the estimate was made from."""
    is_learnt: bool = False
    waited_s: float | None = None
    """How long its alert has been held back for a figure that may yet come. It is negative if
    the whole flight is held back for its arrival."""
    waited_at_s: float = 0.0
    """The ledger's age when `waited_s` was set."""

    def inherit(self, other: "Page") -> None:
        self.estimate, self.is_settled = other.estimate, other.is_settled
        self.tail_ratio, self.is_learnt = other.tail_ratio, other.is_learnt

    def read_estimate(self) -> LedgerEstimate:
        found = self.estimate
        return LedgerEstimate(refusal=found) if isinstance(found, str) else LedgerEstimate(*found)


class Cover(msgspec.Struct):
    first_fuel_t: float | None = None
    closed_days: list[int] = msgspec.field(default_factory=list)
    """Their flights are final."""
    first_day: int = 0
    """All days before it are closed too."""
    arrivals_t: list[float] = msgspec.field(default_factory=list)
    """The times of the last records to arrive while the book was nearly full."""

    @property
    def today(self) -> int:
        """The day that the tail is reporting on. A few wrong dates do not move it."""
        return day_of(median_low(self.arrivals_t or [0]))

    def is_closed(self, day: int) -> bool:
        """A day that was closed for lying far ahead opens again when the tail gets there."""
        is_current = len(self.arrivals_t) == _ARRIVALS and 0 <= day - self.today <= _REOPENED_DAYS
        return day < self.first_day or (day in self.closed_days and not is_current)


class Day(msgspec.Struct):
    events: list[FlightEvent]
    burns: list[FuelBurn]
    pages: dict[str, Page]
    diversions: list[Diversion] = []


class Book:
    def __init__(self, cover: Cover | None = None, days: Iterable[Day] = ()) -> None:
        self.cover = cover or Cover()
        self.facts: list[Fact] = []
        self.pages: dict[str, Page] = {}
        for day in days:
            self.facts += [*day.events, *day.burns, *day.diversions]
            self.pages |= day.pages
        self.facts.sort(key=_order)
        self._legs: list[Leg] | None = None

    @property
    def legs(self) -> list[Leg]:
        if self._legs is None:
            self._legs = split([f for f in self.facts if not getattr(f, "withdrawn", False)])
        return self._legs

    @property
    def first_open(self) -> int:
        """The flights next to a closed day have lost records that they were judged on."""
        closed = self.cover.closed_days
        return 2 if closed and day_of(self.facts[0].t) > min(closed) else 0

    def following(self, at: int) -> Leg | None:
        """A flight that is half a year ahead is a wild clock's, and does not end this one."""
        later = self.legs[at + 1 : at + 2]
        return later[0] if later and later[0].t - self.legs[at].t < 180 * _DAY_S else None

    def add(self, fact: Fact) -> set[int]:
        """The days that it changes: none for a repeat, or for a revision that is out of date."""
        day, old = day_of(fact.t), None
        if not isinstance(fact, FlightEvent):
            results = (f for f in self.facts if not isinstance(f, FlightEvent))
            old = next((f for f in results if f.id == fact.id), None)
            if old and old.revision >= fact.revision:
                return set()
            if isinstance(fact, Diversion) and fact.withdrawn and not old:
                return set()
        same_day = self._facts_of(day)
        if fact in same_day:
            return set()
        if self.cover.is_closed(day):
            raise BadRecordError("too late for the fuel ledger: that day's flights are closed")
        if len(same_day) >= MAX_RECORDS_A_DAY:
            raise BadRecordError(
                f"too many: a tail may have {MAX_RECORDS_A_DAY} fuel records a day"
            )
        if old:
            self.facts.remove(old)
        insort(self.facts, fact, key=_order)
        self._legs = None
        if len(self.facts) > MAX_RECORDS - _ARRIVALS or self.cover.arrivals_t:
            self.cover.arrivals_t = [*self.cover.arrivals_t, fact.t][-_ARRIVALS:]
        if _tells_fuel(fact):
            self.cover.first_fuel_t = min(fact.t, self.cover.first_fuel_t or fact.t)
        return {day, day_of((old or fact).t)}

    def day_to_close(self) -> int | None:
        """If the book is full, the day furthest from the tail's today. It may be a wrong date."""
        if len(self.facts) <= MAX_RECORDS:
            return None
        # With too few arrivals to outvote a wrong date, the oldest day goes.
        ends = [day_of(self.facts[0].t), day_of(self.facts[-1].t)]
        if len(self.cover.arrivals_t) < _ARRIVALS:
            return ends[0]
        return max(ends, key=lambda day: abs(day - self.cover.today))

    def close(self, day: int) -> set[int]:
        """Drop a day's records. Returns the days that this changes."""
        before = self.days()
        figures = [f for leg in self.legs if day_of(leg.t) == day for f in leg.figures]
        self.facts = [f for f in self.facts if day_of(f.t) != day and f not in figures]
        first = day_of(self.facts[0].t)
        self.pages = {i: p for i, p in self.pages.items() if p.day != day and p.day >= first}
        closed = self.cover.closed_days = [*self.cover.closed_days, day]
        if len(closed) > _CLOSED_DAYS and (forgotten := closed.pop(0)) < first:
            self.cover.first_day = max(self.cover.first_day, forgotten + 1)
        self._legs = None
        return (before - self.days()) | {day_of(figure.t) for figure in figures}

    def days(self) -> set[int]:
        return {day_of(fact.t) for fact in self.facts} | {p.day for p in self.pages.values()}

    def read_day(self, day: int) -> Day | None:
        facts = self._facts_of(day)
        found = Day(
            [fact for fact in facts if isinstance(fact, FlightEvent)],
            [fact for fact in facts if isinstance(fact, FuelBurn)],
            {id_: page for id_, page in self.pages.items() if page.day == day},
            [fact for fact in facts if isinstance(fact, Diversion)],
        )
        return found if facts or found.pages else None

    def _facts_of(self, day: int) -> list[Fact]:
        ends = ((day * _DAY_S, ""), ((day + 1) * _DAY_S, ""))
        start, stop = (bisect_left(self.facts, end, key=_order) for end in ends)
        return self.facts[start:stop]


def day_of(t: float) -> int:
    return int(t // _DAY_S)


def _order(fact: Fact) -> tuple[float, str]:
    """Only records of one kind at one time keep their order of arrival."""
    return fact.t, _RANKS.get(fact.event, fact.event) if isinstance(fact, FlightEvent) else fact.id


def _tells_fuel(fact: Fact) -> bool:
    if isinstance(fact, FuelBurn):
        return fact.is_whole and fact.block_on_kg is not None and not fact.withdrawn
    return isinstance(fact, FlightEvent) and has_fuel(fact)
