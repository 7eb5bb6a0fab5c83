"""The stored form of a monitor's state: records on a compacted topic, one partition for each input.

Saving every key with every alert would be too slow, so a commit saves only the keys that spoke.
The manifest then says how to get back to a consistent whole:

    resume    where to read the inputs from; every key's saved state covers what comes before
    ahead     keys saved since then, and where; their earlier records are skipped
    reached   how far any commit got; what was rejected or forwarded before it is not sent again

A key that is not ahead has published nothing since `resume`, so working it out again repeats
nothing. A full checkpoint saves all changed keys and moves `resume` up.
"""

import logging
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import cast

import msgspec

from flarewatch.engine.monitor import Monitor
from flarewatch.errors import FlarewatchError, LostCheckpointError
from flarewatch.worker.disk_dict import DiskDict

FORMAT = 1
_MANIFEST = "manifest"
MANIFEST_KEY = _MANIFEST.encode()
# Well under a broker's default limit of 1 MB a record.
_CHUNK_BYTES = 512 * 1024
_LOADING_BYTES = 16 * 1024 * 1024

Offsets = dict[str, int]
"""The next offset to read, by source."""
CheckpointRecord = tuple[bytes, bytes | None]
"""A record's key and value. A value of None deletes the key."""

log = logging.getLogger(__name__)


class Manifest(msgspec.Struct):
    format: int = FORMAT
    resume: Offsets = {}
    reached: Offsets = {}
    ahead: dict[str, Offsets] = {}
    records: int = 0
    """How many records of state go with it. Finding fewer shows that the topic has lost some."""

    def restarted(self, sources: Iterable[str]) -> "Manifest":
        """The manifest with some sources to be read from their start."""
        start = dict.fromkeys(sources, 0)
        ahead = {key: at | start for key, at in self.ahead.items()}
        return Manifest(FORMAT, self.resume | start, self.reached | start, ahead, self.records)

    def advanced(self, position: Offsets, saved: Iterable[str], is_full: bool) -> "Manifest":
        """The manifest after saving some keys at `position`."""
        if is_full:
            ahead = {
                key: at for key, at in self.ahead.items() if _furthest(position, at) != position
            }
            saved = ahead.keys() & saved
        else:
            ahead = self.ahead
        ahead = ahead | {key: _furthest(position, ahead.get(key, {})) for key in saved}
        resume = dict(position) if is_full else self.resume
        return Manifest(FORMAT, resume, _furthest(position, self.reached), ahead)


class _Format(msgspec.Struct):
    format: int


class _Saved(msgspec.Struct, frozen=True, gc=False):
    digest: int | None
    chunks: int


_ABSENT = _Saved(None, 0)
_encode = msgspec.json.Encoder().encode
_decode_name = msgspec.json.Decoder(tuple[str, str, int]).decode


class StateStore:
    """Turns a monitor's snapshots into records and back, writing only the parts that changed.

    A record's key is the JSON array [key, part, chunk]. Its value is the monitor's state version
    in two bytes, big-endian, and then that chunk of the part.
    """

    def __init__(self, monitor: Monitor, may_be_torn: bool = False) -> None:
        """Without transactions, a crash can leave a key half saved. It then starts anew."""
        self._torn = (ValueError, KeyError) if may_be_torn else ()
        self._monitor = monitor
        self.records = 0
        """How many records hold the state."""
        self._stored: dict[str, dict[str, _Saved]] = {}
        self._version = monitor.state_version.to_bytes(2)

    def load(self, entries: Iterable[CheckpointRecord]) -> Manifest:
        """Restore the monitor from all the records of a partition, oldest first."""
        try:
            latest = self._latest(entries)
            manifest = _read_manifest(latest.get(_MANIFEST))
            names: dict[str, dict[tuple[str, int], str]] = defaultdict(dict)
            for name in latest.keys() - {_MANIFEST}:
                key, part, index = _decode_name(name)
                names[key][part, index] = name
            for key, of_key in sorted(names.items()):
                values = {at: value for at, name in of_key.items() if (value := latest[name])}
                if not values:
                    continue
                try:
                    self._restore(key, values)
                except self._torn:
                    log.error("the checkpoint of %s was cut short, so its state is lost", key)
        except (ValueError, KeyError) as error:
            raise LostCheckpointError(f"a checkpoint is damaged ({error})") from error
        if self.records < manifest.records and not self._torn:
            lost = manifest.records - self.records
            raise LostCheckpointError(f"a checkpoint has lost {lost} of its records")
        return manifest

    def changes(self, keys: Iterable[str]) -> Iterator[CheckpointRecord]:
        """The records that bring the stored state of some keys up to date."""
        volatile = self._monitor.volatile_parts
        for key in keys:
            parts, is_whole = self._monitor.update(key)
            stored = self._stored.setdefault(key, {})
            for part, data in parts.items():
                before, digest = stored.get(part, _ABSENT), None if part in volatile else hash(data)
                if digest is None or digest != before.digest:
                    saved = stored[part] = _Saved(digest, -(-len(data) // _CHUNK_BYTES) or 1)
                    self.records += saved.chunks - before.chunks
                    for index in range(saved.chunks):
                        chunk = data[index * _CHUNK_BYTES : (index + 1) * _CHUNK_BYTES]
                        yield _encode((key, part, index)), self._version + chunk
                    if before.chunks > saved.chunks:
                        yield from _deletions(key, part, saved.chunks, before.chunks)
            for part in stored.keys() - parts.keys() if is_whole else ():
                self.records -= stored[part].chunks
                yield from _deletions(key, part, 0, stored.pop(part).chunks)
            if not stored:
                del self._stored[key]

    def _latest(self, entries: Iterable[CheckpointRecord]) -> Mapping[str, bytes | None]:
        """A week of finished flights may not fit in memory, so what is over waits on disk."""
        volatile = [f',"{part}",' for part in self._monitor.volatile_parts]
        at_hand: dict[str, bytes | None] = {}
        on_disk, room_bytes = DiskDict(), _LOADING_BYTES
        for key, value in entries:
            name = key.decode(errors="replace")
            if value and name not in at_hand and not any(part in name for part in volatile):
                room_bytes -= len(value)
                if room_bytes < 0:
                    on_disk[name] = value
                    continue
            at_hand[name] = value
        return ChainMap(at_hand, cast("MutableMapping[str, bytes | None]", on_disk))

    def _restore(self, key: str, chunks: dict[tuple[str, int], bytes]) -> None:
        version = max(int.from_bytes(value[:2]) for value in chunks.values())
        check_version("state", version, self._monitor.state_version)
        parts: dict[str, bytes] = defaultdict(bytes)
        stored = self._stored[key] = {}
        for (part, index), value in sorted(chunks.items()):
            parts[part] += value[2:]
            # A part from an older version is written again, even if its bytes are the same.
            is_current = value[:2] == self._version
            stored[part] = _Saved(hash(parts[part]) if is_current else None, index + 1)
        self.records += len(chunks)
        self._monitor.restore(key, dict(parts), version)


def _deletions(key: str, part: str, first: int, end: int) -> list[CheckpointRecord]:
    return [(_encode((key, part, index)), None) for index in range(first, end)]


def _read_manifest(data: bytes | None) -> Manifest:
    if data is None:
        return Manifest()
    check_version("format", msgspec.json.decode(data, type=_Format).format, FORMAT)
    return msgspec.json.decode(data, type=Manifest)


def check_version(what: str, found: int, known: int) -> None:
    if found > known:
        raise FlarewatchError(
            f"a checkpoint has {what} version {found}, but this release reads up to {known}: "
            "upgrade this worker"
        )


def _furthest(one: Offsets, other: Offsets) -> Offsets:
    return {feed: max(one.get(feed, 0), other.get(feed, 0)) for feed in one | other}
