"""The departures, weather and alerts that the delay monitor keeps, by airport and hour."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec
from msgspec import field

from flarewatch.errors import BadRecordError
from flarewatch.features.delay.entries import TrackedDeparture
from flarewatch.records.delays import Weather
from flarewatch.records.events import FlightEvent
from flarewatch.records.outputs import Alert

MAX_RECORDS = 500_000
"""The limit on departures and weather reports together."""
_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
CONFIRMING_DEPARTURES = 3
"""How many departures it takes to confirm a date."""


class AirportHour(msgspec.Struct, omit_defaults=True, gc=False):
    """The state of one airport in one hour, which is one checkpoint key."""

    entries: dict[str, TrackedDeparture] = {}
    weather: dict[int, Weather] = {}
    alerts: dict[str, Alert] = {}
    grouped_flights: list[str] = field(default=[], name="crowd")
    """The flights that the airport's alert lists, as too many had their own already."""


class DepartureStore:
    """Every `AirportHour`, with an index of the departures by flight number and tail."""

    def __init__(self, changed: set[str]) -> None:
        self.buckets: dict[int, dict[str, AirportHour]] = {}
        """By hour, then by airport."""
        self._changed = changed
        self._by_name: dict[tuple[str, int], dict[str, TrackedDeparture]] = defaultdict(dict)
        """By flight or tail, and by day."""
        self._size = 0

    def bucket_to_change(self, airport: str, t: float) -> AirportHour:
        """The bucket of an airport and time, created if need be and marked as changed."""
        hour = int(t // _HOUR_S)
        self._changed.add(f"{hour}/{airport}")
        return self.buckets.setdefault(hour, {}).setdefault(airport, AirportHour())

    def peek(self, airport: str, t: float) -> AirportHour:
        return self.buckets.get(int(t // _HOUR_S), {}).get(airport) or AirportHour()

    def between(self, start_t: float, end_t: float) -> Iterator[AirportHour]:
        for hour in range(int(start_t // _HOUR_S), int(end_t // _HOUR_S) + 1):
            yield from self.buckets.get(hour, {}).values()

    def has_departures(self, t: float) -> bool:
        """Whether several flights are known to have left within a day of a time."""
        buckets = self.between(t - _DAY_S, t + _DAY_S)
        left = (each for bucket in buckets for each in bucket.entries.values() if each.flown_tail)
        return len([*islice(left, CONFIRMING_DEPARTURES)]) == CONFIRMING_DEPARTURES

    def entries(self) -> Iterator[TrackedDeparture]:
        buckets = (bucket for hour in self.buckets.values() for bucket in hour.values())
        return (entry for bucket in buckets for entry in bucket.entries.values())

    def add(self, entry: TrackedDeparture) -> None:
        self._count_record()
        self.bucket_to_change(entry.origin, entry.scheduled_t).entries[entry.id] = entry
        self._index(entry)

    def add_weather(self, report: Weather) -> None:
        if int(report.t) not in self.peek(report.airport, report.t).weather:
            self._count_record()
        self.bucket_to_change(report.airport, report.t).weather[int(report.t)] = report

    def touch(self, entry: TrackedDeparture) -> None:
        self.bucket_to_change(entry.origin, entry.scheduled_t)

    @contextmanager
    def changing(self, entry: TrackedDeparture) -> Iterator[None]:
        """Wrap a change to a departure, to index it again in case its tail changes."""
        self._unindex(entry)
        yield
        self._index(entry)
        self.touch(entry)

    def match(self, event: FlightEvent) -> TrackedDeparture | None:
        """The departure that a cancellation or a movement is about."""
        day = int(event.t // _DAY_S)
        for name in (event.flight, event.tail):
            near = (self._by_name.get((name or "", each), {}) for each in range(day - 4, day + 2))
            if fitting := [
                entry for named in near for entry in named.values() if entry.matches(event)
            ]:
                return min(fitting, key=lambda entry: entry.match_rank(event))
        return None

    def forget(self, before_t: float) -> None:
        for hour in [hour for hour in self.buckets if hour < before_t // _HOUR_S]:
            for airport, bucket in self.buckets.pop(hour).items():
                self._changed.add(f"{hour}/{airport}")
                self._size -= len(bucket.entries) + len(bucket.weather)
                for entry in bucket.entries.values():
                    self._unindex(entry)

    def snapshot(self, key: str) -> bytes | None:
        hour, _, airport = key.partition("/")
        bucket = self.buckets.get(int(hour), {}).get(airport)
        return None if bucket is None else msgspec.msgpack.encode(bucket)

    def restore(self, key: str, data: bytes) -> AirportHour:
        hour, _, airport = key.partition("/")
        bucket = msgspec.msgpack.decode(data, type=AirportHour)
        self.buckets.setdefault(int(hour), {})[airport] = bucket
        self._size += len(bucket.entries) + len(bucket.weather)
        for entry in bucket.entries.values():
            self._index(entry)
        return bucket

    def _index(self, entry: TrackedDeparture) -> None:
        for name in entry.names:
            self._by_name[name, entry.scheduled_t // _DAY_S][entry.id] = entry

    def _unindex(self, entry: TrackedDeparture) -> None:
        for name in entry.names:
            named = self._by_name[key := (name, entry.scheduled_t // _DAY_S)]
            del named[entry.id]
            if not named:
                del self._by_name[key]

    def _count_record(self) -> None:
        if self._size >= MAX_RECORDS:
            raise BadRecordError(f"too many schedules and reports: the limit is {MAX_RECORDS:,}")
        self._size += 1
