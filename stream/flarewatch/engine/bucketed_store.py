"""A bounded map for a million small values, kept as the bytes that a checkpoint saves."""

from hashlib import blake2b
from typing import Generic, NamedTuple, TypeVar

import msgspec

from flarewatch.engine.spill import Store

V = TypeVar("V")
pack = msgspec.msgpack.Encoder().encode
_decode_bucket = msgspec.msgpack.Decoder(dict[bytes, msgspec.Raw]).decode
_decode_page = msgspec.msgpack.Decoder(tuple[int, list[bytes]]).decode
_TOMBSTONE = msgspec.Raw(pack(None))
_PAGE_HASHES = 32


def hash_id(id_: str) -> bytes:
    """The seven-byte hash that an id is stored under."""
    return blake2b(id_.encode(), digest_size=7).digest()


class Retention(NamedTuple):
    """How many values are kept. As many again leave a tombstone."""

    buckets: int
    depth: int
    """The values in each bucket."""
    per_tail: int = 1_024
    """A multiple of 32."""


class BucketedStore(Generic[V]):
    """A map by hashed id, spread over buckets that are each one key of a monitor's state.

    Values expire by order of arrival, never by a record's time: the stalest of a full bucket, and
    a tail's oldest. A tombstone lets the monitor reject a record that needs what has expired.

    The monitor hands over its `changed`, and passes on `snapshot` and `restore` for the keys that
    begin with `prefix`. Several may share one `store`, which the monitor can then save directly.
    """

    def __init__(
        self, prefix: str, shape: type[V], changed: set[str], store: Store, retention: Retention
    ) -> None:
        self._prefix = prefix
        self._changed, self._store, self._retention = changed, store, retention
        self._unpack = msgspec.msgpack.Decoder(shape).decode

    def __contains__(self, id_hash: bytes) -> bool:
        """Whether it has a value or a tombstone."""
        return id_hash in self._bucket(self._key(id_hash))

    def has_expired(self, id_hash: bytes) -> bool:
        return self._bucket(self._key(id_hash)).get(id_hash) == _TOMBSTONE

    def get(self, id_hash: bytes) -> V | None:
        """A copy of the value: a change to it counts only once it is put back."""
        data = self._bucket(self._key(id_hash)).get(id_hash, _TOMBSTONE)
        return None if data == _TOMBSTONE else self._unpack(data)

    def put(self, id_hash: bytes, value: V, tail: str | None = None) -> None:
        """Store a value. A new one counts towards the retention of the tail that is given."""
        bucket, depth = self._bucket(key := self._key(id_hash)), self._retention.depth
        is_new = bucket.pop(id_hash, _TOMBSTONE) == _TOMBSTONE
        bucket[id_hash] = msgspec.Raw(pack(value))
        if len(bucket) > depth:
            tombstones = [each for each, data in bucket.items() if data == _TOMBSTONE]
            if len(bucket) - len(tombstones) > depth:
                bucket[next(each for each in bucket if each not in tombstones)] = _TOMBSTONE
            if len(bucket) > 2 * depth and tombstones:
                del bucket[tombstones[0]]
        self._write(key, bucket)
        if is_new and tail:
            self._count(id_hash, f"{self._prefix}{hash_id(tail).hex()}/")

    def take(self, id_hash: bytes) -> V | None:
        """Remove a value, and return it."""
        if (value := self.get(id_hash)) is not None:
            bucket = self._bucket(key := self._key(id_hash))
            del bucket[id_hash]
            self._write(key, bucket)
        return value

    def snapshot(self, key: str) -> bytes | None:
        return self._store.get(key)

    def restore(self, key: str, data: bytes) -> None:
        self._store[key] = data

    def _count(self, id_hash: bytes, tail_key: str) -> None:
        """Add a hash to its tail's list, in pages that rewrite little, and expire the oldest."""
        number, hashes = self._page(tail_key)
        hashes.append(id_hash)
        if len(hashes) == _PAGE_HASHES:
            self._write(f"{tail_key}{number}", (number, hashes))
            number, hashes, kept = number + 1, [], self._retention.per_tail // _PAGE_HASHES
            for each in self._page(f"{tail_key}{number - kept - 1}")[1]:
                if each in (bucket := self._bucket(key := self._key(each))):
                    self._write(key, bucket | {each: _TOMBSTONE})
            for each in self._page(oldest := f"{tail_key}{number - 2 * kept - 1}")[1]:
                if (bucket := self._bucket(key := self._key(each))).pop(each, None) == _TOMBSTONE:
                    self._write(key, bucket)
            if oldest in self._store:
                self._write(oldest, None)
        self._write(tail_key, (number, hashes))

    def _key(self, id_hash: bytes) -> str:
        return f"{self._prefix}{int.from_bytes(id_hash[:2]) % self._retention.buckets}"

    def _bucket(self, key: str) -> dict[bytes, msgspec.Raw]:
        data = self._store.get(key)
        return _decode_bucket(data) if data else {}

    def _page(self, key: str) -> tuple[int, list[bytes]]:
        data = self._store.get(key)
        return _decode_page(data) if data else (0, [])

    def _write(self, key: str, state: object) -> None:
        if state:
            self._store[key] = pack(state)
        else:
            del self._store[key]
        self._changed.add(key)
