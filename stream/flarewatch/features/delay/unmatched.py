"""Movements and cancellations that fit no schedule yet."""

from collections.abc import Callable

import msgspec

from flarewatch.engine.spill import Store
from flarewatch.records.events import FlightEvent

KEY_PREFIX = "strays"
# A schedule that was written first is in by then, whatever its partition.
_TICKS = 3
_PAGE_EVENTS = 200
_Page = list[tuple[int, FlightEvent]]
"""Each event, with the ticks that it has waited."""


class UnmatchedEvents:
    """A buffer of events to retry. A backlog may bring any number, so full pages spill."""

    def __init__(self, changed: set[str], store: Store) -> None:
        self._changed, self._store = changed, store
        self._pages = 0
        self._last: _Page = []

    def add(self, event: FlightEvent, ticks: int = 0) -> None:
        self._last.append((ticks, event))
        self._changed.add(KEY_PREFIX)
        if len(self._last) >= _PAGE_EVENTS:
            self._store[key := f"{KEY_PREFIX}/{self._pages}"] = msgspec.msgpack.encode(self._last)
            self._changed.add(key)
            self._pages, self._last = self._pages + 1, []

    def retry(self, apply: Callable[[FlightEvent], bool]) -> None:
        """Offer each event again. Pages refill from the first, never overtaking the reading."""
        pages, last, self._pages, self._last = self._pages, self._last, 0, []
        for number in range(pages):
            self._changed.add(key := f"{KEY_PREFIX}/{number}")
            self._retry(msgspec.msgpack.decode(self._store.pop(key), type=_Page), apply)
        self._retry(last, apply)

    def snapshot(self, key: str) -> bytes | None:
        if key != KEY_PREFIX:
            return self._store.get(key)
        return msgspec.msgpack.encode(self._last) if self._last else None

    def restore(self, key: str, data: bytes) -> None:
        if key == KEY_PREFIX:
            self._last = msgspec.msgpack.decode(data, type=_Page)
        else:
            self._store[key] = data
            self._pages += 1

    def _retry(self, page: _Page, apply: Callable[[FlightEvent], bool]) -> None:
        for ticks, event in page:
            self._changed.add(KEY_PREFIX)
            if not apply(event) and ticks + 1 < _TICKS:
                self.add(event, ticks + 1)
