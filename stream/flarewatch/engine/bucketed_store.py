"""A bounded map for a million small values, kept as the bytes that a checkpoint saves."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from flarewatch.engine.spill import Store

V = TypeVar("V")
pack = msgspec.msgpack.Encoder().encode
_open_bucket = msgspec.msgpack.Decoder(dict[bytes, msgspec.Raw]).decode
_open_page = msgspec.msgpack.Decoder(tuple[int, list[bytes]]).decode
_TOMBSTONE = msgspec.Raw(pack(None))
_PAGE_MARKS = 32


def hash_id(id_: str) -> bytes:
    """Seven bytes that stand for an id."""
    return blake2b(id_.encode(), digest_size=7).digest()


class Retention(NamedTuple):
    """How many values are kept. As many again leave a tombstone."""

    buckets: int
    depth: int
    """Of each bucket."""
    per_tail: int = 1_024
    """A multiple of 32."""


class BucketedStore(Generic[V]):
    """Marks are spread over buckets, each of which is one key of a monitor's state.

    Values expire by order of arrival, never by a record's time: the stalest of a full bucket, and
    a tail's oldest. A tombstone lets the monitor reject a record that needs what has expired.

    The monitor hands over its `changed`, and passes on `snapshot` and `restore` for the keys that
    begin with `prefix`.
    """

    def __init__(
        self, prefix: str, shape: Any, changed: set[str], store: Store, retention: Retention
    ) -> None:
        self.prefix = prefix
        self._changed, self._store, self._retention = changed, store, retention
        self._unpack = msgspec.msgpack.Decoder(shape).decode

    def __contains__(self, mark: bytes) -> bool:
        """Whether it has a value or a tombstone."""
        return mark in self._open(self._key(mark))

    def has_expired(self, mark: bytes) -> bool:
        return self._open(self._key(mark)).get(mark) == _TOMBSTONE

    def get(self, mark: bytes) -> V | None:
        """A copy: a change to it counts only once it is put back."""
        data = self._open(self._key(mark)).get(mark, _TOMBSTONE)
        return None if data == _TOMBSTONE else self._unpack(data)

    def put(self, mark: bytes, value: V, tail: str | None = None) -> None:
        """A new value counts towards the retention of the tail that is given."""
        bucket, depth = self._open(key := self._key(mark)), self._retention.depth
        is_new = bucket.pop(mark, _TOMBSTONE) == _TOMBSTONE
        bucket[mark] = msgspec.Raw(pack(value))
        if len(bucket) > depth:
            tombstones = [each for each, data in bucket.items() if data == _TOMBSTONE]
            if len(bucket) - len(tombstones) > depth:
                bucket[next(each for each in bucket if each not in tombstones)] = _TOMBSTONE
            if len(bucket) > 2 * depth and tombstones:
                del bucket[tombstones[0]]
        self._write(key, bucket)
        if is_new and tail:
            self._count(mark, f"{self.prefix}{hash_id(tail).hex()}/")

    def take(self, mark: bytes) -> V | None:
        """Remove a value, and return it."""
        if (value := self.get(mark)) is not None:
            bucket = self._open(key := self._key(mark))
            del bucket[mark]
            self._write(key, bucket)
        return value

    def snapshot(self, key: str) -> bytes | None:
        return self._store.get(key)

    def restore(self, key: str, data: bytes) -> None:
        self._store[key] = data

    def _count(self, mark: bytes, tail_key: str) -> None:
        """A tail's marks are listed in numbered pages, so that a new one rewrites little."""
        number, marks = self._page(tail_key)
        marks.append(mark)
        if len(marks) == _PAGE_MARKS:
            self._write(f"{tail_key}{number}", (number, marks))
            number, marks, kept = number + 1, [], self._retention.per_tail // _PAGE_MARKS
            for each in self._page(f"{tail_key}{number - kept - 1}")[1]:
                if each in (bucket := self._open(key := self._key(each))):
                    self._write(key, bucket | {each: _TOMBSTONE})
            for each in self._page(oldest := f"{tail_key}{number - 2 * kept - 1}")[1]:
                if (bucket := self._open(key := self._key(each))).pop(each, None) == _TOMBSTONE:
                    self._write(key, bucket)
            if oldest in self._store:
                self._write(oldest, None)
        self._write(tail_key, (number, marks))

    def _key(self, mark: bytes) -> str:
        return f"{self.prefix}{int.from_bytes(mark[:2]) % self._retention.buckets}"

    def _open(self, key: str) -> dict[bytes, msgspec.Raw]:
        data = self._store.get(key)
        return _open_bucket(data) if data else {}

    def _page(self, key: str) -> tuple[int, list[bytes]]:
        data = self._store.get(key)
        return _open_page(data) if data else (0, [])

    def _write(self, key: str, state: object) -> None:
        if state:
            self._store[key] = pack(state)
        else:
            del self._store[key]
        self._changed.add(key)


def store_for(key: str, shelves: Iterable[BucketedStore[Any]]) -> BucketedStore[Any]:
    return next(shelf for shelf in shelves if key.startswith(shelf.prefix))
