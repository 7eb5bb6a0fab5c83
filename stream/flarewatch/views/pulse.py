"""What is read again and again: the stream of alerts, and the signs of life."""

from typing import NamedTuple

from flarewatch.views.connection import Connection
from flarewatch.views.heartbeats import EVERY_PARTITION, FLEET_STAGE
from flarewatch.views.store import STREAM, Views

START = "0-0"
HEARTBEATS = ("worker", "kafka", "monitor", EVERY_PARTITION, "frames", FLEET_STAGE)
_ENTRIES_A_READ = 500


class StreamEntry(NamedTuple):
    """One revision of an alert. Positions rise with Redis's clock, even across a rebuild."""

    position: str
    data: bytes


class LiveStatus(NamedTuple):
    times: dict[str, float]
    """When last there was each of the `HEARTBEATS`, if ever."""
    changes: dict[str, int]
    """For each view, a number that changes when the view does."""
    is_filled: bool


def read_live_status(views: Views) -> LiveStatus:
    pipeline = views.pipeline().zmscore(views.root + "health", [*HEARTBEATS])
    times, changes = pipeline.hgetall(views.root + "changes").execute()
    return LiveStatus(
        {name: float(t) for name, t in zip(HEARTBEATS, times, strict=True) if t is not None},
        {name.decode(): int(count) for name, count in changes.items()},
        views.is_filled(),
    )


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
    """False once the stream has been trimmed past it, or rebuilt."""
    key = connection.root + STREAM
    return position == START or bool(connection.redis.xrange(key, position, position))
