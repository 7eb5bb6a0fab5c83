"""Every tail's book: those last used as objects, and the rest as their checkpoint's bytes."""

from collections import OrderedDict

import msgspec
from msgspec.msgpack import decode, encode

from flarewatch.engine.spill import Store
from flarewatch.features.fuel.ledger.tail_ledger import Book, Cover, Day

CACHED_FACTS = 100_000
_FACTS_A_BOOK = 3
"""What an empty book takes in memory, counted in facts."""
_Parts = dict[str, msgspec.Raw]


class BookCache:
    """A book's parts are `cover` and its days. A tail is in the cache or the store, never both."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cached: OrderedDict[str, tuple[Book, int]] = OrderedDict()
        self._size = 0

    def get(self, tail: str) -> Book:
        """A change to it counts only once it is put back."""
        if tail in self._cached:
            return self._cached[tail][0]
        parts = self._stored(tail)
        cover = decode(parts.pop("cover"), type=Cover) if "cover" in parts else None
        return Book(cover, (decode(data, type=Day) for data in parts.values()))

    def put(self, tail: str, book: Book) -> None:
        if tail in self._cached:
            self._size -= self._cached.pop(tail)[1]
        else:
            self._store.pop(tail, None)
        self._cached[tail] = book, (size := len(book.facts) + _FACTS_A_BOOK)
        self._size += size
        while self._size > CACHED_FACTS and len(self._cached) > 1:
            tail, (book, size) = self._cached.popitem(last=False)
            self._size -= size
            days = {str(day): book.read_day(day) for day in book.days()}
            self._store[tail] = encode({"cover": book.cover, **days})

    def snapshot(self, tail: str, part: str) -> bytes | None:
        if tail not in self._cached:
            return bytes(self._stored(tail).get(part, b"")) or None
        book = self.get(tail)
        state = book.cover if part == "cover" else book.read_day(int(part))
        return None if state is None else encode(state)

    def restore(self, tail: str, part: str, data: bytes) -> None:
        self._store[tail] = encode(self._stored(tail) | {part: msgspec.Raw(data)})

    def _stored(self, tail: str) -> _Parts:
        data = self._store.get(tail)
        return decode(data, type=_Parts) if data else {}
