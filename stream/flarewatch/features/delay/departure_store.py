"""The departures and weather that the monitor remembers, a page for each airport and hour."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.features.delay.entries import Entry
from flarewatch.records.delays import Weather
from flarewatch.records.events import FlightEvent
from flarewatch.records.outputs import Alert

MAX_RECORDS = 500_000
"""Departures and weather reports together."""
_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
WITNESSES = 3
"""So many departures bear out a date."""


class Page(msgspec.Struct, omit_defaults=True, gc=False):
    entries: dict[str, Entry] = {}
    weather: dict[int, Weather] = {}
    alerts: dict[str, Alert] = {}
    crowd: list[str] = []
    """The flights that share the airport's alert, having come too many to have their own."""


class Board:
    def __init__(self, changed: set[str]) -> None:
        self.pages: dict[int, dict[str, Page]] = {}
        """By hour, then by airport."""
        self._changed = changed
        self._named: dict[tuple[str, int], dict[str, Entry]] = defaultdict(dict)
        """By flight or tail, and by day."""
        self._size = 0

    def page(self, airport: str, t: float) -> Page:
        """For changing."""
        hour = int(t // _HOUR_S)
        self._changed.add(f"{hour}/{airport}")
        return self.pages.setdefault(hour, {}).setdefault(airport, Page())

    def peek(self, airport: str, t: float) -> Page:
        return self.pages.get(int(t // _HOUR_S), {}).get(airport) or Page()

    def between(self, start_t: float, end_t: float) -> Iterator[Page]:
        for hour in range(int(start_t // _HOUR_S), int(end_t // _HOUR_S) + 1):
            yield from self.pages.get(hour, {}).values()

    def has_departures(self, t: float) -> bool:
        """Whether several flights are known to have left within a day of a time."""
        pages = self.between(t - _DAY_S, t + _DAY_S)
        left = (each for page in pages for each in page.entries.values() if each.flown_tail)
        return len([*islice(left, WITNESSES)]) == WITNESSES

    def entries(self) -> Iterator[Entry]:
        pages = (page for hour in self.pages.values() for page in hour.values())
        return (entry for page in pages for entry in page.entries.values())

    def add(self, entry: Entry) -> None:
        self._make_room()
        self.page(entry.origin, entry.scheduled_t).entries[entry.id] = entry
        self._index(entry)

    def add_weather(self, report: Weather) -> None:
        if int(report.t) not in self.peek(report.airport, report.t).weather:
            self._make_room()
        self.page(report.airport, report.t).weather[int(report.t)] = report

    def touch(self, entry: Entry) -> None:
        self.page(entry.origin, entry.scheduled_t)

    @contextmanager
    def changing(self, entry: Entry) -> Iterator[None]:
        """Surrounds a change that may give it other names."""
        self._unindex(entry)
        yield
        self._index(entry)
        self.touch(entry)

    def match(self, event: FlightEvent) -> Entry | None:
        """The departure that a cancellation or a movement is about."""
        day = int(event.t // _DAY_S)
        for name in (event.flight, event.tail):
            near = (self._named.get((name or "", each), {}) for each in range(day - 4, day + 2))
            if fitting := [
                entry for named in near for entry in named.values() if entry.fits(event)
            ]:
                return min(fitting, key=lambda entry: entry.doubt(event))
        return None

    def forget(self, before_t: float) -> None:
        for hour in [hour for hour in self.pages if hour < before_t // _HOUR_S]:
            for airport, page in self.pages.pop(hour).items():
                self._changed.add(f"{hour}/{airport}")
                self._size -= len(page.entries) + len(page.weather)
                for entry in page.entries.values():
                    self._unindex(entry)

    def snapshot(self, key: str) -> bytes | None:
        hour, _, airport = key.partition("/")
        page = self.pages.get(int(hour), {}).get(airport)
        return None if page is None else msgspec.msgpack.encode(page)

    def restore(self, key: str, data: bytes) -> Page:
        hour, _, airport = key.partition("/")
        page = msgspec.msgpack.decode(data, type=Page)
        self.pages.setdefault(int(hour), {})[airport] = page
        self._size += len(page.entries) + len(page.weather)
        for entry in page.entries.values():
            self._index(entry)
        return page

    def _index(self, entry: Entry) -> None:
        for name in entry.names:
            self._named[name, entry.scheduled_t // _DAY_S][entry.id] = entry

    def _unindex(self, entry: Entry) -> None:
        for name in entry.names:
            named = self._named[key := (name, entry.scheduled_t // _DAY_S)]
            del named[entry.id]
            if not named:
                del self._named[key]

    def _make_room(self) -> None:
        if self._size >= MAX_RECORDS:
            raise BadRecordError(f"too many schedules and reports: the limit is {MAX_RECORDS:,}")
        self._size += 1
