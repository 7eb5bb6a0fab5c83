"""Reads the Redis stream of alert revisions, which dashboards push to their pages."""

from typing import NamedTuple

from flarewatch.views.connection import Connection

STREAM = "alerts:stream"
START = "0-0"
_ENTRIES_A_READ = 500


class StreamEntry(NamedTuple):
    """One revision of an alert. Positions rise with Redis's clock, even across a rebuild."""

    position: str
    data: bytes


def read_entries(connection: Connection, after: str, wait_s: float = 0) -> list[StreamEntry]:
    key, redis = connection.root + STREAM, connection.redis
    if wait_s:
        redis.xread({key: after}, count=1, block=int(wait_s * 1000))
    entries = redis.xrange(key, f"({after}", "+", _ENTRIES_A_READ)
    return [StreamEntry(position.decode(), fields[b"record"]) for position, fields in entries]


def last_position(connection: Connection) -> str:
    entries = connection.redis.xrevrange(connection.root + STREAM, count=1)
    return str(entries[0][0].decode()) if entries else START


def has_position(connection: Connection, position: str) -> bool:
    """Whether a position is still in the stream, which may have been trimmed or rebuilt."""
    key = connection.root + STREAM
    return position == START or bool(connection.redis.xrange(key, position, position))
