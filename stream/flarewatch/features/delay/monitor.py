"""The delay monitor: it predicts each departure an hour ahead, then every quarter of an hour.

Records only fill the store. Predictions are made as the clock passes their moments, and each reads
only what happened before its moment, so a backlog gives what a live feed gives.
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
from flarewatch.features.delay import unmatched
from flarewatch.features.delay.airports import find_airport
from flarewatch.features.delay.alerts import DepartureAlerts
from flarewatch.features.delay.clock import EventClock, Timeline
from flarewatch.features.delay.departure_store import CONFIRMING_DEPARTURES, DepartureStore
from flarewatch.features.delay.entries import TrackedDeparture
from flarewatch.features.delay.features import MEMORY_S
from flarewatch.features.delay.forecaster import Forecaster, PredictionRequest
from flarewatch.features.delay.prediction_times import offsets_s
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.records.delays import Weather
from flarewatch.records.events import FlightEvent
from flarewatch.records.inputs import utc_text
from flarewatch.records.outputs import record_id
from flarewatch.settings import Settings

_TIME_KEY = "time"
_DEPARTURE_EVENTS = ("cancellation", "off_block", "take_off", "on_block")
# So that a backlog does not keep the worker from its heartbeat.
_BATCH_SIZE = 4_000
_BATCH_SPAN_S = _DAY_S = 24 * 3600


class _ClockState(msgspec.Struct, gc=False):
    """What is saved under the key `time`."""

    clock: EventClock = msgspec.field(default_factory=EventClock)
    forgotten_t: float = 0.0
    """Older schedules and weather are rejected: they may be repeats of what has been forgotten."""


class DelayMonitor(FleetMonitor):
    """The fleet monitor of delays. Its keys are `time`, `HOUR/AIRPORT` and `strays[/PAGE]`."""

    name = "delay"
    reads = (FlightEvent, Weather)

    def __init__(self, settings: Settings, new_store: NewStore = dict) -> None:
        super().__init__(settings, new_store)
        self._settings = settings.table(DelaySettings)
        self._offsets_s = offsets_s(self._settings)
        self._store, self._time = DepartureStore(self.changed), _ClockState()
        self._unmatched = unmatched.UnmatchedEvents(self.changed, new_store())
        self._pending: dict[str, TrackedDeparture] = {}
        self._due: list[tuple[int, str]] = []
        """A heap of the next prediction time of each pending departure."""
        if self._settings.model or self._settings.definition != DelaySettings().definition:
            _ = self._forecaster  # A wrong setting stops the start, not the first departure.

    @cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self._settings)

    def take(self, record: FleetInput) -> None:
        if isinstance(record, Weather):
            report = replace(record, airport=_icao_or_reject(record.airport))
            self._check_age(report.t)
            self._store.add_weather(report)
            self._observe_time(report.airport, report.t)
        elif isinstance(record, FlightEvent) and record.event == "schedule":
            self._take_schedule(record)
        elif isinstance(record, FlightEvent) and record.event in _DEPARTURE_EVENTS:
            self._apply_or_buffer(record)

    def tick(self, elapsed_s: float) -> None:
        self._unmatched.retry(self._apply)
        clock = self._time.clock
        if not clock.sources:
            return
        self._start_clock(is_over=False)
        clock.tick(elapsed_s)
        self.changed.add(_TIME_KEY)
        if clock.now_t is not None:
            self._undo_early_predictions(clock.now_t)
            # By whole minutes, as a batch costs much the same however few predictions it has.
            self._predict_until(clock.now_t // 60 * 60)
            if not clock.is_provisional:
                self._forget(clock.now_t)

    def finish(self) -> None:
        self._unmatched.retry(self._apply)
        self._start_clock(is_over=True)
        end_t = inf
        if watermark := self._time.clock.watermark:
            # Departures confirm their own times, as they lie near their schedules.
            lefts = (entry.left(self._settings) for entry in self._store.entries())
            ends = sorted((left[0] for left in lefts if left), reverse=True)
            end_t = max([watermark.t, *ends[CONFIRMING_DEPARTURES - 1 :]])
            end_t = max([end_t, *(t for t in ends if t < end_t + _DAY_S)])
            self._undo_early_predictions(end_t)
            while self._predict_until(end_t):
                pass
        # No more will be learnt, so the departures still to come get their first prediction now.
        unseen = {id_: entry for id_, entry in self._pending.items() if not entry.predictions_made}
        due = sorted(self._due)
        requests = [PredictionRequest(t, unseen[id_]) for t, id_ in due if id_ in unseen]
        for _, entry in requests:
            entry.predictions_made += 1
        self._predict(requests, ended_t=end_t + 1)

    def snapshot(self, key: str) -> bytes | None:
        if key == _TIME_KEY:
            return msgspec.msgpack.encode(self._time)
        if key.startswith(unmatched.KEY_PREFIX):
            return self._unmatched.snapshot(key)
        return self._store.snapshot(key)

    def restore(self, key: str, data: bytes, version: int) -> None:
        if key == _TIME_KEY:
            self._time = msgspec.msgpack.decode(data, type=_ClockState)
        elif key.startswith(unmatched.KEY_PREFIX):
            self._unmatched.restore(key, data)
        else:
            for entry in self._store.restore(key, data).entries.values():
                self._enqueue(entry)

    def _take_schedule(self, event: FlightEvent) -> None:
        if event.origin is None or not (event.flight or event.tail):
            return
        origin, t = _icao_or_reject(event.origin), int(event.t)
        self._check_age(t)
        id_ = record_id("delay", origin, event.flight or event.tail, t)
        if (entry := self._store.peek(origin, t).entries.get(id_)) is None:
            entry = TrackedDeparture(id=id_, origin=origin, scheduled_t=t, flight=event.flight)
            self._store.add(entry)
            self._enqueue(entry)
        with self._store.changing(entry):
            entry.apply_schedule(event)

    def _check_age(self, t: float) -> None:
        if self._time.clock.is_refuted_by(t, self._store.has_departures):
            self._time.clock.switch_to(Timeline(), is_back=True)
            self._time.forgotten_t = min(self._time.forgotten_t, t // 3600 * 3600 - MEMORY_S)
            self.changed.add(_TIME_KEY)
        if t < self._time.forgotten_t:
            raise BadRecordError(
                f"too old for the delay outlook, which has forgotten all before "
                f"{utc_text(self._time.forgotten_t)}; replay an old history under its own --prefix"
            )

    def _apply_or_buffer(self, event: FlightEvent) -> None:
        if not self._apply(event):
            self._unmatched.add(event)

    def _apply(self, event: FlightEvent) -> bool:
        if (entry := self._store.match(event)) is None:
            return False
        with self._store.changing(entry):
            if entry.apply_event(event):
                self._observe_time(f"tail {event.tail}", event.t)
        self._close_if_over(entry)
        return True

    def _observe_time(self, source: str, t: float) -> None:
        clock = self._time.clock
        before = clock.watermark
        clock.observe_source(source, t, self._store.has_departures)
        self.changed.add(_TIME_KEY)
        step_s = clock.watermark.t - before.t if before and clock.watermark else 0
        if step_s > _DAY_S and clock.readings_t:
            # Timelines that never stop being provisional must not fill the store.
            self._forget(clock.readings_t[0])

    def _undo_early_predictions(self, now_t: float) -> None:
        """If the clock has gone back, start afresh with each departure that it ran past."""
        if not self._time.clock.has_gone_back:
            return
        self._time.clock.has_gone_back = False
        self.changed.add(_TIME_KEY)
        self._pending, self._due = {}, []
        for entry in sorted(self._store.entries(), key=lambda each: each.id):
            due = bisect_right(self._offsets_s, now_t - entry.scheduled_t)
            if entry.predictions_made > due and (first := entry.first):
                entry.predictions_made, entry.last_published, entry.first = 0, None, None
                if not due:
                    self.emit([entry.numbered(replace(first, withdrawn=True))])
                self.emit(self._alerts(entry).withdraw_early(first, now_t))
            self._enqueue(entry)

    def _start_clock(self, is_over: bool) -> None:
        """Start the clock from a lone source, if a schedule of the same day confirms it."""
        for seen in self._time.clock.unconfirmed(is_over):
            near = self._store.between(seen.t - _DAY_S, seen.t + _DAY_S)
            if any(bucket.entries for bucket in near):
                self._time.clock.advance_to(seen)
                self.changed.add(_TIME_KEY)

    def _next_prediction_t(self, entry: TrackedDeparture) -> int | None:
        if entry.is_closed or entry.predictions_made >= len(self._offsets_s):
            return None
        t = entry.scheduled_t + self._offsets_s[entry.predictions_made]
        left = entry.left(self._settings)
        is_gone = entry.is_cancelled or (left is not None and left[0] < t)
        return None if entry.predictions_made and is_gone else t

    def _enqueue(self, entry: TrackedDeparture) -> None:
        if (t := self._next_prediction_t(entry)) is not None:
            self._pending[entry.id] = entry
            heapq.heappush(self._due, (t, entry.id))

    def _predict_until(self, until_t: float) -> bool:
        """Make one batch of the predictions that are due. False if none is."""
        requests: list[PredictionRequest] = []
        while self._due and self._due[0][0] <= until_t and len(requests) < _BATCH_SIZE:
            t, id_ = heapq.heappop(self._due)
            if (entry := self._pending.pop(id_, None)) and self._next_prediction_t(entry) == t:
                requests.append(PredictionRequest(t, entry))
                until_t = min(until_t, requests[0].t + _BATCH_SPAN_S)
                entry.predictions_made += 1
                self._enqueue(entry)
        self._predict(requests)
        return bool(requests)

    def _predict(self, requests: list[PredictionRequest], ended_t: float | None = None) -> None:
        if requests:
            self.emit(self._forecaster.predict(requests, self._store, ended_t))
        for _, entry in requests:
            self._store.touch(entry)
            self._close_if_over(entry)

    def _close_if_over(self, entry: TrackedDeparture) -> None:
        is_over = entry.is_cancelled or entry.left(self._settings) is not None
        if is_over and entry.first and self._next_prediction_t(entry) is None:
            with self._store.changing(entry):
                last = entry.close(entry.first, self._settings)
            self.emit([last, *self._alerts(entry).close(last)])

    def _alerts(self, entry: TrackedDeparture) -> DepartureAlerts:
        bucket = self._store.bucket_to_change(entry.origin, entry.scheduled_t)
        return DepartureAlerts(entry, bucket, self._settings)

    def _forget(self, now_t: float) -> None:
        before_t = min(now_t, self._due[0][0] if self._due else inf) - MEMORY_S
        if (before_t := before_t // 3600 * 3600) > self._time.forgotten_t:
            self._time.forgotten_t = before_t
            self._store.forget(before_t)


def _icao_or_reject(code: str) -> str:
    if (info := find_airport(code)) is None:
        raise BadRecordError(f"unknown airport code {code!r}: use an ICAO or IATA code")
    return info.icao
