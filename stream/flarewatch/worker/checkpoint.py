"""The stored form of a monitor's state: records on a compacted topic, one partition for each input.

Saving every key with every alert would be too slow, so a commit saves only the keys that emitted.
The manifest then says how to get back to a consistent whole:

    resume    where to read the inputs from; every key's saved state covers what comes before
    ahead     keys saved since then, and where; their earlier records are skipped
    reached   how far any commit got; what was rejected or forwarded before it is not sent again

A key that is not ahead has published nothing since `resume`, so working it out again repeats
nothing. A full checkpoint saves all changed keys and moves `resume` up.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from zlib import crc32

import msgspec
from msgspec.structs import replace

from flarewatch.engine.monitor import Monitor
from flarewatch.engine.spill import SpillingDict
from flarewatch.errors import FlarewatchError, LostCheckpointError
from flarewatch.worker.disk_dict import DiskDict

FORMAT = 1
MANIFEST_KEY = b"manifest"
# Well under a broker's default limit of 1 MB a record.
_CHUNK_BYTES = 512 * 1024
_LOADING_BYTES = 32 * 1024 * 1024
_DICT_ENTRY_BYTES = 200
_CACHED_KEYS = 20_000

Offsets = dict[str, int]
"""The next offset to read, by source."""
CheckpointRecord = tuple[bytes, bytes | None]
"""A record's key and value. A value of None deletes the key."""

log = logging.getLogger(__name__)


class Manifest(msgspec.Struct):
    """The record that completes a checkpoint, and ties its state to offsets of the inputs."""

    format: int = FORMAT
    resume: Offsets = {}
    reached: Offsets = {}
    ahead: dict[str, Offsets] = {}
    records: int = 0
    """How many records of state go with it. Finding fewer shows that the topic has lost some."""
    checksum: int | None = None
    """The sum of their CRC-32s. Monitors decode much of their state only when they need it."""

    def restarted(self, sources: Iterable[str]) -> "Manifest":
        """The manifest with some sources to be read from their start."""
        start = dict.fromkeys(sources, 0)
        ahead = {key: at | start for key, at in self.ahead.items()}
        return replace(self, resume=self.resume | start, reached=self.reached | start, ahead=ahead)

    def advanced(self, position: Offsets, saved: Iterable[str], is_full: bool) -> "Manifest":
        """The manifest after saving some keys at `position`."""
        ahead = self.ahead
        if is_full:
            ahead = {key: at for key, at in ahead.items() if _furthest(position, at) != position}
            saved = ahead.keys() & saved
        ahead = ahead | {key: _furthest(position, ahead.get(key, {})) for key in saved}
        resume = dict(position) if is_full else self.resume
        return Manifest(FORMAT, resume, _furthest(position, self.reached), ahead)


class _FormatOnly(msgspec.Struct):
    """The one field that a manifest of any format has."""

    format: int


class _StoredPart(msgspec.Struct, array_like=True, gc=False):
    """What is on the topic for one part of a key's state."""

    digest: int | None = None
    """None if the part is to be written again even if its bytes are the same."""
    chunks: int = 0
    checksum: int = 0


_ABSENT = _StoredPart()
_encode = msgspec.json.Encoder().encode
_decode_name = msgspec.json.Decoder(tuple[str, str, int]).decode


class StateStore:
    """Turns a monitor's snapshots into records and back, writing only the parts that changed.

    A record's key is the JSON array [key, part, chunk]. Its value is the monitor's state version
    in two bytes, big-endian, and then that chunk of the part. The fuel ledger alone has a key for
    each tail and day, so nothing here holds all the keys in memory.
    """

    def __init__(self, monitor: Monitor, may_be_torn: bool = False) -> None:
        """Without transactions, a crash can leave a key half saved. It then starts anew."""
        self._monitor, self._may_be_torn = monitor, may_be_torn
        self.records = self.checksum = 0
        """These two describe all the stored state, for the manifest."""
        self._stored = SpillingDict(dict[str, _StoredPart], DiskDict(), _CACHED_KEYS)
        self._version = monitor.state_version.to_bytes(2)

    def load(self, records: Iterable[CheckpointRecord]) -> Manifest:
        """Restore the monitor from all the records of a partition, oldest first."""
        try:
            latest = _compact(records)
            manifest = _read_manifest(latest.pop(MANIFEST_KEY.decode(), b""))
            self._verify(latest, manifest)
            named = ((_decode_name(name), value) for name, value in latest.scan(_state_key))
            for key, chunks in groupby(named, lambda each: each[0][0]):
                try:
                    self._restore(key, sorted(chunks))
                except (ValueError, KeyError):
                    if not self._may_be_torn:
                        raise
                    log.error("the checkpoint of %s was cut short, so its state is lost", key)
        except (ValueError, KeyError) as error:
            raise LostCheckpointError(f"a checkpoint is damaged ({error})") from error
        return manifest

    def changes(self, keys: Iterable[str]) -> Iterator[CheckpointRecord]:
        """The records that bring the stored state of some keys up to date."""
        volatile = self._monitor.volatile_parts
        for key in keys:
            parts, is_whole = self._monitor.update(key)
            stored = self._stored.get(key, {})
            for part, data in parts.items():
                before, digest = stored.get(part, _ABSENT), None if part in volatile else hash(data)
                if digest is None or digest != before.digest:
                    after = stored[part] = _StoredPart(digest)
                    for start in range(0, len(data) or 1, _CHUNK_BYTES):
                        value = self._version + data[start : start + _CHUNK_BYTES]
                        yield _encode((key, part, after.chunks)), value
                        after.chunks += 1
                        after.checksum += crc32(value)
                    yield from self._supersede(key, part, before, after)
            for part in stored.keys() - parts.keys() if is_whole else ():
                yield from self._supersede(key, part, stored.pop(part), _ABSENT)
            self._stored[key] = stored
            if not stored:
                del self._stored[key]

    def _supersede(
        self, key: str, part: str, before: _StoredPart, after: _StoredPart
    ) -> list[CheckpointRecord]:
        """Update the totals, and return tombstones for the chunks that are left over."""
        self.records += after.chunks - before.chunks
        self.checksum += after.checksum - before.checksum
        return [(_encode((key, part, n)), None) for n in range(after.chunks, before.chunks)]

    def _verify(self, latest: DiskDict, manifest: Manifest) -> None:
        for _, value in latest.scan():
            self.records += 1
            self.checksum += crc32(value)
        if self._may_be_torn:
            return
        if (lost := manifest.records - self.records) > 0:
            raise LostCheckpointError(f"a checkpoint has lost {lost} of its records")
        if manifest.checksum not in (None, self.checksum):
            raise ValueError("its records do not match their checksum")

    def _restore(self, key: str, chunks: list[tuple[tuple[str, str, int], bytes]]) -> None:
        version = max(int.from_bytes(value[:2]) for _, value in chunks)
        check_version("state", version, self._monitor.state_version)
        parts: dict[str, bytes] = defaultdict(bytes)
        stored: dict[str, _StoredPart] = {}
        for (_, part, index), value in chunks:
            parts[part] += value[2:]
            digest = hash(parts[part]) if value[:2] == self._version else None
            checksum = stored.get(part, _ABSENT).checksum + crc32(value)
            stored[part] = _StoredPart(digest, index + 1, checksum)
        self._stored[key] = stored
        self._monitor.restore(key, dict(parts), version)


def check_version(what: str, found: int, known: int) -> None:
    if found > known:
        raise FlarewatchError(
            f"a checkpoint has {what} version {found}, but this release reads up to {known}: "
            "upgrade this worker"
        )


def _compact(records: Iterable[CheckpointRecord]) -> DiskDict:
    """The last value of each key. Most records are soon superseded, and never reach the disk."""
    latest, size_bytes = DiskDict(), 0
    pending: dict[bytes, bytes] = {}

    def flush() -> None:
        for key, value in pending.items():
            if value:
                latest[key.decode(errors="replace")] = value
            else:
                latest.pop(key.decode(errors="replace"), None)
        pending.clear()

    for key, value in records:
        size_bytes -= len(pending[key]) if key in pending else -_DICT_ENTRY_BYTES
        pending[key] = value or b""
        size_bytes += len(pending[key])
        if size_bytes > _LOADING_BYTES:
            flush()
            size_bytes = 0
    flush()
    return latest


def _state_key(name: str) -> str:
    """The monitor's key in a record's name. A bad name sorts first, and `load` reports it."""
    try:
        return _decode_name(name)[0]
    except ValueError:
        return ""


def _read_manifest(data: bytes) -> Manifest:
    if not data:
        return Manifest()
    check_version("format", msgspec.json.decode(data, type=_FormatOnly).format, FORMAT)
    return msgspec.json.decode(data, type=Manifest)


def _furthest(one: Offsets, other: Offsets) -> Offsets:
    return {feed: max(one.get(feed, 0), other.get(feed, 0)) for feed in one | other}
