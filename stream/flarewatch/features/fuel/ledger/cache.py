"""Every tail's ledger: those last used as objects, and the rest as their checkpoint's bytes."""

from collections import OrderedDict

import msgspec
from msgspec.msgpack import decode, encode

from flarewatch.engine.spill import Store
from flarewatch.features.fuel.ledger.tail_ledger import LedgerDay, LedgerHeader, TailLedger

CACHED_RECORDS = 100_000
_EMPTY_LEDGER_RECORDS = 3
"""What an empty ledger takes in memory, counted in records."""
_Parts = dict[str, msgspec.Raw]


class LedgerCache:
    """An LRU cache of ledgers over a store. A tail is in one or the other, never both.

    A stored ledger's parts are its days, and its header under `cover`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cached: OrderedDict[str, tuple[TailLedger, int]] = OrderedDict()
        self._size = 0

    def get(self, tail: str) -> TailLedger:
        """A tail's ledger. A change to it counts only once it is put back."""
        if tail in self._cached:
            return self._cached[tail][0]
        parts = self._stored(tail)
        header = decode(parts.pop("cover"), type=LedgerHeader) if "cover" in parts else None
        return TailLedger(header, (decode(data, type=LedgerDay) for data in parts.values()))

    def put(self, tail: str, ledger: TailLedger) -> None:
        if tail in self._cached:
            self._size -= self._cached.pop(tail)[1]
        else:
            self._store.pop(tail, None)
        self._cached[tail] = ledger, (size := len(ledger.records) + _EMPTY_LEDGER_RECORDS)
        self._size += size
        while self._size > CACHED_RECORDS and len(self._cached) > 1:
            tail, (ledger, size) = self._cached.popitem(last=False)
            self._size -= size
            days = {str(day): ledger.read_day(day) for day in ledger.days()}
            self._store[tail] = encode({"cover": ledger.header, **days})

    def snapshot(self, tail: str, part: str) -> bytes | None:
        if tail not in self._cached:
            return bytes(self._stored(tail).get(part, b"")) or None
        ledger = self.get(tail)
        state = ledger.header if part == "cover" else ledger.read_day(int(part))
        return None if state is None else encode(state)

    def restore(self, tail: str, part: str, data: bytes) -> None:
        self._store[tail] = encode(self._stored(tail) | {part: msgspec.Raw(data)})

    def _stored(self, tail: str) -> _Parts:
        data = self._store.get(tail)
        return decode(data, type=_Parts) if data else {}
