"""Keeps each tail's book, and revises the flights that a record bears on."""

import heapq
import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from flarewatch.engine.fleet_monitor import FleetInput, FleetMonitor
from flarewatch.engine.publisher import revise, withdraw
from flarewatch.engine.spill import NewStore, SpillingDict
from flarewatch.features.fuel.ledger import expectations, results
from flarewatch.features.fuel.ledger.cache import BookCache
from flarewatch.features.fuel.ledger.legs import Diversion, Fact
from flarewatch.features.fuel.ledger.methods import Chain, check_fuel
from flarewatch.features.fuel.ledger.selection import Verdict, judge
from flarewatch.features.fuel.ledger.splitting import LONGEST_FLIGHT_S, difference
from flarewatch.features.fuel.ledger.tail_ledger import Book, Day, Page, day_of
from flarewatch.features.fuel.settings import FuelSettings
from flarewatch.records.burns import FuelBurn
from flarewatch.records.events import FUEL_EVENTS, FlightEvent
from flarewatch.records.ledger import FlightFuel
from flarewatch.records.outputs import Landing
from flarewatch.settings import Settings
from flarewatch_models.fuel.flights import SETTLED_FLIGHTS, LedgerEstimate, is_possible
from flarewatch_models.fuel.online import GroupEffects, OnlineEstimator
from flarewatch_models.fuel.saving import FuelModel

CACHED_GROUPS = 100_000
_EVENTS = frozenset({"off_block", "take_off", "on_block", *FUEL_EVENTS})
_encode = msgspec.msgpack.Encoder().encode


class LedgerMonitor(FleetMonitor):
    """Keys are `model/GROUP`, `start`, `age`, `cover/TAIL` and `DAY/TAIL`.

    What was measured depends only on the set of a tail's records. An estimate also depends on
    which figures had come by then.
    """

    name = "ledger"
    reads = (FlightEvent, FuelBurn, Landing)

    def __init__(self, settings: Settings, new_store: NewStore = dict) -> None:
        super().__init__(settings, new_store)
        self.estimator = OnlineEstimator(SpillingDict(GroupEffects, new_store(), CACHED_GROUPS))
        self._fuel = fuel = settings.table(FuelSettings)
        self._model = FuelModel.load(Path(fuel.model)) if fuel.model else None
        self._start: str | None = None
        """The version of the model that the estimator went on from."""
        self.books = BookCache(new_store())
        self._age_s = 0.0
        """The time that has passed while any alert was held back."""
        self._waiting: list[tuple[float, str, str]] = []
        """A heap of the age at which each wait began, with its tail and flight."""

    def take(self, record: FleetInput) -> None:
        if isinstance(record, FlightEvent) and record.event in _EVENTS and record.tail:
            check_fuel(record)
            self._enter(record.tail, record)
        elif isinstance(record, FuelBurn):
            self._enter(record.tail, record)
        elif isinstance(record, Landing):
            diversion = Diversion.of(record)
            # Only a later revision can take a diversion back.
            if not diversion.withdrawn or record.revision > 1:
                self._enter(record.tail, diversion)

    def tick(self, elapsed_s: float) -> None:
        if self._waiting:
            self._age_s += elapsed_s
            self.changed.add("age")
        while self._waiting and self._waiting[0][0] + self._fuel.wait_s <= self._age_s:
            began_s, tail, id_ = heapq.heappop(self._waiting)
            book = self.books.get(tail)
            if (page := book.pages.get(id_)) and self._wait_began_s(page) == began_s:
                self._end_wait(tail, book, id_)
                self.books.put(tail, book)

    def finish(self) -> None:
        self.tick(self._fuel.wait_s + LONGEST_FLIGHT_S)

    def snapshot(self, key: str) -> bytes | None:
        kind, _, name = key.partition("/")
        state: object = None
        if kind == "model":
            state = self.estimator.groups.get(name)
        elif kind == "start":
            state = self._start
        elif kind == "age":
            state = self._age_s
        else:
            return self.books.snapshot(name, kind)
        return None if state is None else _encode(state)

    def restore(self, key: str, data: bytes, version: int) -> None:
        kind, _, name = key.partition("/")
        if kind == "model":
            self.estimator.groups[name] = msgspec.msgpack.decode(data, type=GroupEffects)
        elif kind == "start":
            self._start = msgspec.msgpack.decode(data, type=str)
        elif kind == "age":
            self._age_s = msgspec.msgpack.decode(data, type=float)
        else:
            self.books.restore(name, kind, data)
            if kind != "cover":
                for id_, page in msgspec.msgpack.decode(data, type=Day).pages.items():
                    self._await(name, id_, page)

    def _enter(self, tail: str, fact: Fact) -> None:
        book = self.books.get(tail)
        old, first_fuel_t = book.legs, book.cover.first_fuel_t
        if not (days := book.add(fact)):
            return
        self.books.put(tail, book)
        self._take_up_the_model()
        start, old_stop, stop = difference(old, book.legs)
        gone = {results.id_of(tail, leg) for leg in old[start:old_stop]}
        gone -= {results.id_of(tail, leg) for leg in book.legs[start:stop]}
        replaced = [page for id_ in sorted(gone) if (page := self._withdraw(tail, book, id_))]
        if book.cover.first_fuel_t != first_fuel_t:
            self.changed.add(f"cover/{tail}")
            stop = len(book.legs)
        for at in range(max(start - 1, book.first_open), min(stop + 1, len(book.legs))):
            if not replaced and fact in book.legs[at].marks:
                self._await_arrival(tail, book, at)
            self._revise(tail, book, at, replaced if start <= at < stop else [])
        if (day := book.day_to_close()) is not None:
            for id_, page in sorted(book.pages.items()):
                if page.day == day and self._wait_began_s(page) is not None:
                    self._end_wait(tail, book, id_)
            days |= book.close(day)
        if book.cover.arrivals_t:
            self.changed.add(f"cover/{tail}")
        self.changed.update(f"{day}/{tail}" for day in days)

    def _await_arrival(self, tail: str, book: Book, at: int) -> None:
        """Hold back a new departure if its next flight is known already.

        That one's date may be wrong, and this one in the air. If so, it arrives within the time
        between the two.
        """
        leg, following = book.legs[at], book.following(at)
        if following and leg.end_t is None and (id_ := results.id_of(tail, leg)) not in book.pages:
            waited_s = -min(following.t - leg.t, LONGEST_FLIGHT_S)
            book.pages[id_] = Page(day_of(leg.t), waited_s=waited_s, waited_at_s=self._age_s)
            self._await(tail, id_, book.pages[id_])

    def _take_up_the_model(self) -> None:
        """A new one replaces all that was learnt, as the effects of two fits do not add up."""
        if self._model and self._model.manifest.version != self._start:
            groups, new = self.estimator.groups, self._model.groups()
            self.changed.update(["start"], (f"model/{key}" for key in (*groups, *new)))
            for key in groups.keys() - new.keys():
                del groups[key]
            groups.update(new)
            self._start = self._model.manifest.version

    def _withdraw(self, tail: str, book: Book, id_: str) -> Page | None:
        """Its page is kept, so that its revisions go on if the id comes back."""
        if page := book.pages.get(id_):
            self.emit([*withdraw(page.said, [*page.said]), *withdraw(page.alerts, [*page.alerts])])
            page.waited_s = None
            self.changed.add(f"{page.day}/{tail}")
        return page

    def _revise(self, tail: str, book: Book, at: int, replaced: Sequence[Page] = ()) -> None:
        """A flight whose id has changed takes over the history of the page that it replaces."""
        legs = book.legs
        leg, following = legs[at], book.following(at)
        id_ = results.id_of(tail, leg)
        has_ended = bool(leg.end_t or following or not leg.marks)
        if not (has_ended or leg.figures) or (at == 0 and expectations.is_opening_balance(leg)):
            self._withdraw(tail, book, id_)
            return
        page = book.pages.setdefault(id_, Page(day_of(leg.t)))
        if (page.waited_s or 0) < 0:
            if not (leg.end_t or leg.figures):
                return
            page.waited_s = None
        source = replaced[0] if replaced and not page.said else page
        page.inherit(source)
        self.changed.update((f"{page.day}/{tail}", f"{day_of(leg.t)}/{tail}"))
        page.day = day_of(leg.t)

        type_ = next(filter(None, (each.name("type") for each in legs[at::-1][:5])), None)
        flight = results.flight_of(tail, leg, type_)
        if not page.is_learnt and page.basis != (basis := _encode(flight)):
            found = self.estimator.estimate(flight)
            page.basis, page.estimate = basis, found.refusal or found[:3]
            page.tail_ratio = self.estimator.tail_ratio(flight)
            page.is_settled = self.estimator.training_count(flight) >= SETTLED_FLIGHTS
        chain = Chain(legs[at - 1] if at else None, leg, following, self._fuel)
        verdict = judge(chain, page.read_estimate() if page.is_settled else LedgerEstimate())
        fuel = results.entry(tail, chain, verdict, page)
        self.emit(
            revise(page.said, results.with_history(fuel, next(iter(source.said.values()), None)))
        )
        self._alert(book, at, page, fuel, verdict)

        # Even a figure that looks wild is learnt from, as it may be the estimate that is wrong.
        taught_kg = verdict.figure.kg if verdict.figure else fuel.operator_kg or fuel.measured_kg
        if has_ended and not page.is_learnt and is_possible(taught_kg or math.nan):
            self.estimator.learn(flight, taught_kg or math.nan)
            page.is_learnt, page.basis = True, b""
            self.changed.update(f"model/{key}" for key in self.estimator.changed)
            self.estimator.changed.clear()

    def _alert(self, book: Book, at: int, page: Page, fuel: FlightFuel, verdict: Verdict) -> None:
        leg, code = book.legs[at], verdict.code
        if code != "fuel_missing" or not expectations.owes_a_figure(book, at):
            page.waited_s, code = None, None if code == "fuel_missing" else code
        elif not page.alerts and not expectations.reports_at_the_gate(book.legs, at):
            if page.waited_s is None:
                page.waited_s, page.waited_at_s = 0.0, self._age_s
                self._await(fuel.tail, fuel.id, page)
            if self._wait_began_s(page) is not None:
                code = None
        alerts = [results.alert_on(fuel, code, leg.end_t or leg.t)] if code else []
        self.emit(withdraw(page.alerts, page.alerts.keys() - {alert.id for alert in alerts}))
        self.emit(said for alert in alerts for said in revise(page.alerts, alert))

    def _wait_began_s(self, page: Page) -> float | None:
        """The ledger's age then, or None if its alert is not being held back."""
        if page.waited_s is None or page.waited_s >= self._fuel.wait_s:
            return None
        return page.waited_at_s - page.waited_s

    def _await(self, tail: str, id_: str, page: Page) -> None:
        if (began_s := self._wait_began_s(page)) is not None:
            heapq.heappush(self._waiting, (began_s, tail, id_))

    def _end_wait(self, tail: str, book: Book, id_: str) -> None:
        page = book.pages[id_]
        page.waited_s = self._fuel.wait_s
        self.changed.add(f"{page.day}/{tail}")
        for at, leg in enumerate(book.legs):
            if day_of(leg.t) == page.day and results.id_of(tail, leg) == id_:
                self._revise(tail, book, at)
