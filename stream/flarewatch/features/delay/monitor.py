"""Looks at each departure an hour ahead, then every quarter of an hour until it leaves.

Records only fill the board. Looks are made as the clock passes their moments, and each reads only
what happened before its moment, so a backlog gives what a live feed gives.
"""

import heapq
from bisect import bisect_right
from functools import cached_property
from math import inf

import msgspec
from msgspec.structs import replace

from flarewatch.engine.fleet_monitor import FleetInput, FleetMonitor
from flarewatch.engine.spill import NewStore
from flarewatch.errors import BadRecordError
from flarewatch.features.delay import alerts, unmatched
from flarewatch.features.delay.airports import find_airport
from flarewatch.features.delay.clock import Clock, Timeline
from flarewatch.features.delay.departure_store import WITNESSES, Board
from flarewatch.features.delay.entries import Entry
from flarewatch.features.delay.features import MEMORY_S
from flarewatch.features.delay.forecaster import Forecaster, Look
from flarewatch.features.delay.prediction_times import offsets_s
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.records.delays import Weather
from flarewatch.records.events import FlightEvent
from flarewatch.records.inputs import utc_text
from flarewatch.records.outputs import record_id
from flarewatch.settings import Settings

_TIME_KEY = "time"
_ABOUT_A_SCHEDULE = ("cancellation", "off_block", "take_off", "on_block")
# So that a backlog does not keep the worker from its heartbeat.
_LOOKS_A_BATCH = 4_000
_BATCH_SPAN_S = _DAY_S = 24 * 3600


class _Time(msgspec.Struct, gc=False):
    clock: Clock = msgspec.field(default_factory=Clock)
    forgotten_t: float = 0.0
    """Older schedules and weather are rejected: they may be repeats of what has been forgotten."""


class DelayMonitor(FleetMonitor):
    name = "delay"
    reads = (FlightEvent, Weather)

    def __init__(self, settings: Settings, new_store: NewStore = dict) -> None:
        super().__init__(settings, new_store)
        self._rules = settings.table(DelaySettings)
        self._offsets_s = offsets_s(self._rules)
        self._board, self._time = Board(self.changed), _Time()
        self._unmatched = unmatched.UnmatchedEvents(self.changed, new_store())
        self._awaited: dict[str, Entry] = {}
        self._agenda: list[tuple[int, str]] = []
        """A heap of the next look at each awaited departure."""
        if self._rules.model or self._rules.definition != DelaySettings().definition:
            _ = self._forecaster  # A wrong setting stops the start, not the first departure.

    @cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self._rules)

    def take(self, record: FleetInput) -> None:
        if isinstance(record, Weather):
            report = replace(record, airport=_known(record.airport))
            self._check_age(report.t)
            self._board.add_weather(report)
            self._witness(report.airport, report.t)
        elif isinstance(record, FlightEvent) and record.event == "schedule":
            self._plan(record)
        elif isinstance(record, FlightEvent) and record.event in _ABOUT_A_SCHEDULE:
            self._offer(record)

    def tick(self, elapsed_s: float) -> None:
        self._unmatched.retry(self._apply)
        clock = self._time.clock
        if not clock.heard:
            return
        self._start_clock(is_over=False)
        clock.tick(elapsed_s)
        self.changed.add(_TIME_KEY)
        if clock.now_t is not None:
            self._take_back_looks(clock.now_t)
            # By whole minutes, as a batch costs much the same however few looks it has.
            self._look_until(clock.now_t // 60 * 60)
            if not clock.is_on_probation:
                self._forget(clock.now_t)

    def finish(self) -> None:
        self._unmatched.retry(self._apply)
        self._start_clock(is_over=True)
        end_t = inf
        if mark := self._time.clock.mark:
            # Departures vouch for their own times, as they lie near their schedules.
            ends = [left[0] for each in self._board.entries() if (left := each.left(self._rules))]
            end_t = max([mark.t, *heapq.nlargest(WITNESSES, ends)[WITNESSES - 1 :]])
            end_t = max([end_t, *(t for t in ends if t < end_t + _DAY_S)])
            self._take_back_looks(end_t)
            while self._look_until(end_t):
                pass
        # No more will be learnt, so the departures still to come get their first look now.
        unseen = {id_: entry for id_, entry in self._awaited.items() if not entry.looks}
        looks = [Look(t, unseen[id_]) for t, id_ in sorted(self._agenda) if id_ in unseen]
        for _, entry in looks:
            entry.looks += 1
        self._look(looks, ended_t=end_t + 1)

    def snapshot(self, key: str) -> bytes | None:
        if key == _TIME_KEY:
            return msgspec.msgpack.encode(self._time)
        if key.startswith(unmatched.KEY_PREFIX):
            return self._unmatched.snapshot(key)
        return self._board.snapshot(key)

    def restore(self, key: str, data: bytes, version: int) -> None:
        if key == _TIME_KEY:
            self._time = msgspec.msgpack.decode(data, type=_Time)
        elif key.startswith(unmatched.KEY_PREFIX):
            self._unmatched.restore(key, data)
        else:
            for entry in self._board.restore(key, data).entries.values():
                self._await(entry)

    def _plan(self, event: FlightEvent) -> None:
        if event.origin is None or not (event.flight or event.tail):
            return
        origin, t = _known(event.origin), int(event.t)
        self._check_age(t)
        id_ = record_id("delay", origin, event.flight or event.tail, t)
        if (entry := self._board.peek(origin, t).entries.get(id_)) is None:
            entry = Entry(id=id_, origin=origin, scheduled_t=t, flight=event.flight)
            self._board.add(entry)
            self._await(entry)
        with self._board.changing(entry):
            entry.amend(event)

    def _check_age(self, t: float) -> None:
        if self._time.clock.is_refuted_by(t, self._board.has_departures):
            self._time.clock.switch_to(Timeline(), is_back=True)
            self._time.forgotten_t = min(self._time.forgotten_t, t // 3600 * 3600 - MEMORY_S)
            self.changed.add(_TIME_KEY)
        if t < self._time.forgotten_t:
            raise BadRecordError(
                f"too old for the delay outlook, which has forgotten all before "
                f"{utc_text(self._time.forgotten_t)}; replay an old history under its own --prefix"
            )

    def _offer(self, event: FlightEvent) -> None:
        if not self._apply(event):
            self._unmatched.add(event)

    def _apply(self, event: FlightEvent) -> bool:
        if (entry := self._board.match(event)) is None:
            return False
        with self._board.changing(entry):
            if entry.note(event):
                self._witness(f"tail {event.tail}", event.t)
        self._close_if_over(entry)
        return True

    def _witness(self, source: str, t: float) -> None:
        clock = self._time.clock
        before = clock.mark
        clock.witness(source, t, self._board.has_departures)
        self.changed.add(_TIME_KEY)
        if before and clock.mark and clock.mark.t - before.t > _DAY_S and clock.readings_t:
            # Timelines that never outlast their probation must not fill the board.
            self._forget(clock.readings_t[0])

    def _take_back_looks(self, now_t: float) -> None:
        """If the clock has gone back, start afresh with each departure that it ran past."""
        if not self._time.clock.has_gone_back:
            return
        self._time.clock.has_gone_back = False
        self.changed.add(_TIME_KEY)
        self._awaited, self._agenda = {}, []
        for entry in sorted(self._board.entries(), key=lambda each: each.id):
            due = bisect_right(self._offsets_s, now_t - entry.scheduled_t)
            if entry.looks > due and (first := entry.first):
                entry.looks, entry.said, entry.first = 0, None, None
                page = self._board.page(entry.origin, entry.scheduled_t)
                if not due:
                    self.emit([entry.numbered(replace(first, withdrawn=True))])
                self.emit(alerts.take_back(first, entry, page, self._rules, now_t))
            self._await(entry)

    def _start_clock(self, is_over: bool) -> None:
        """With no second source to be had, a schedule of the same day will do."""
        for seen in self._time.clock.unconfirmed(is_over):
            if any(page.entries for page in self._board.between(seen.t - _DAY_S, seen.t + _DAY_S)):
                self._time.clock.believe(seen)
                self.changed.add(_TIME_KEY)

    def _next_look_t(self, entry: Entry) -> int | None:
        if entry.is_closed or entry.looks >= len(self._offsets_s):
            return None
        t, left = entry.scheduled_t + self._offsets_s[entry.looks], entry.left(self._rules)
        is_gone = entry.is_cancelled or (left is not None and left[0] < t)
        return None if entry.looks and is_gone else t

    def _await(self, entry: Entry) -> None:
        if (t := self._next_look_t(entry)) is not None:
            self._awaited[entry.id] = entry
            heapq.heappush(self._agenda, (t, entry.id))

    def _look_until(self, until_t: float) -> bool:
        """Make one batch of the looks that are due, if any are."""
        looks: list[Look] = []
        while self._agenda and self._agenda[0][0] <= until_t and len(looks) < _LOOKS_A_BATCH:
            t, id_ = heapq.heappop(self._agenda)
            if (entry := self._awaited.pop(id_, None)) and self._next_look_t(entry) == t:
                looks.append(Look(t, entry))
                until_t = min(until_t, looks[0].t + _BATCH_SPAN_S)
                entry.looks += 1
                self._await(entry)
        self._look(looks)
        return bool(looks)

    def _look(self, looks: list[Look], ended_t: float | None = None) -> None:
        if looks:
            self.emit(self._forecaster.look(looks, self._board, ended_t))
        for _, entry in looks:
            self._board.touch(entry)
            self._close_if_over(entry)

    def _close_if_over(self, entry: Entry) -> None:
        is_over = entry.is_cancelled or entry.left(self._rules) is not None
        if is_over and entry.first and self._next_look_t(entry) is None:
            with self._board.changing(entry):
                last = entry.close(entry.first, self._rules)
            page = self._board.page(entry.origin, entry.scheduled_t)
            self.emit([last, *alerts.close(last, entry, page, self._rules)])

    def _forget(self, now_t: float) -> None:
        before_t = min(now_t, self._agenda[0][0] if self._agenda else inf) - MEMORY_S
        if (before_t := before_t // 3600 * 3600) > self._time.forgotten_t:
            self._time.forgotten_t = before_t
            self._board.forget(before_t)


def _known(code: str) -> str:
    if (place := find_airport(code)) is None:
        raise BadRecordError(f"unknown airport code {code!r}: use an ICAO or IATA code")
    return place.icao
