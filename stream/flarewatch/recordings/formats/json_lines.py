"""Reads JSON Lines unchanged: validating a record is the monitor's job, as on Kafka."""

import gzip
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BufferedReader, FileIO
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from flarewatch.aircraft.tracking.reordering import DISORDER_S
from flarewatch.engine.registry import INPUT_TOPICS
from flarewatch.errors import BadRecordError, FlarewatchError
from flarewatch.records.frames import FrameHeader, read_header
from flarewatch.records.inputs import BY_TAIL, MAX_RECORD_BYTES, Feed, InputRecord, read_object
from flarewatch.tables.file_formats import GZIP_SIGNATURE
from flarewatch.tables.messages import parsing

# With room for a byte-order mark and a line end, a line that is cut here is still too large.
_READ_BYTES = MAX_RECORD_BYTES + 8
_BUFFER_BYTES = 128 * 1024
# The field that distinguishes each kind of record from a frame.
_FEED_BY_FIELD: dict[str, str] = {
    "event": Feed.EVENTS,
    "alert_id": Feed.REVIEWS,
    **{topic.key: name for name, topic in INPUT_TOPICS.items()},
}
_has_feed_field = re.compile('"({})"'.format("|".join(_FEED_BY_FIELD)).encode()).search
_FEEDS = [Feed.FRAMES, *_FEED_BY_FIELD.values()]


if TYPE_CHECKING:
    _NoFeedFields = msgspec.Struct
else:
    _NoFeedFields = msgspec.defstruct(
        "_NoFeedFields", [(m, None, None) for m in _FEED_BY_FIELD], kw_only=True
    )


class _PlainFrame(_NoFeedFields, gc=False):
    """The fast decoder's view of a frame. A record of another feed does not fit it."""

    tail: str
    t: float
    upload: str | None = None


def read_json_lines(path: Path) -> Iterator[InputRecord]:
    """Yield the records in the file's order, or by time if its frames are out of order."""
    kinds, is_in_order = _first_pass(path)
    # Lines that were added since the first pass are left for the next reader.
    records = zip(_records(path), map(_FEEDS.__getitem__, kinds), strict=False)
    lines = (InputRecord(feed, number, data) for (number, data), feed in records)
    if is_in_order:
        return lines
    from flarewatch.recordings.formats.json_order import in_time_order

    return in_time_order(lines)


def _first_pass(path: Path) -> tuple[bytearray, bool]:
    """Each record's feed, as a byte, and whether no frame would be late on a stream."""
    kinds, is_in_order = bytearray(), True
    latest_t: dict[object, float] = {}
    decode = msgspec.json.Decoder(_PlainFrame).decode
    frame: _PlainFrame | FrameHeader | None
    # The second pass meets any damage again, after it has given the records before it.
    with suppress(FlarewatchError):
        for _, data in _records(path):
            try:
                frame, kind = decode(data), 0
            except (ValueError, RecursionError):
                kind = _FEEDS.index(_feed(data))
                frame = None if kind else _header(data)
            kinds.append(kind)
            if frame is not None:
                feed = frame.tail if frame.upload is None else (frame.tail, frame.upload)
                if (step_s := frame.t - latest_t.get(feed, -inf)) > 0:
                    latest_t[feed] = frame.t
                elif step_s < -DISORDER_S:
                    is_in_order = False
    return kinds, is_in_order


def _header(data: bytes) -> FrameHeader | None:
    with suppress(BadRecordError):
        return read_header(data)
    return None


def _records(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    empty = True
    with BufferedReader(FileIO(path), _BUFFER_BYTES) as raw, parsing("gzipped JSON Lines"):
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_SIGNATURE) else raw
        for number, line in enumerate(iter(partial(file.readline, _READ_BYTES), b""), 1):
            is_whole = len(line) < _READ_BYTES or line.endswith(b"\n")
            if data := line.removeprefix(BOM_UTF8).strip() if is_whole else line:
                empty = False
                yield number, data
            while not is_whole:
                is_whole = file.readline(_READ_BYTES)[-1:] in (b"\n", b"")
    if empty:
        raise FlarewatchError("the file is empty")


def _feed(data: bytes) -> str:
    if _has_feed_field(data):
        with suppress(BadRecordError):
            fields = read_object(data)
            for field, feed in _FEED_BY_FIELD.items():
                # An operator's own frame parameters may have any name, but a frame has a tail.
                if isinstance(fields.get(field), str) and (feed in BY_TAIL or "tail" not in fields):
                    return feed
    return Feed.FRAMES
