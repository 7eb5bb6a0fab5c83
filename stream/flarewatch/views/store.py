"""The views. Writing a record twice, or an old revision after a new one, changes nothing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from flarewatch.errors import FlarewatchError, UnreachableError
from flarewatch.records.outputs import Alert, Landing, Output, encode
from flarewatch.records.status import AircraftStatus
from flarewatch.settings import Settings

ViewError = RedisError

VIEW_FORMAT = 1
LIMITS = {"alerts": 10_000, "landings": 50_000, "fleet": 100_000}
_ROWS_A_CALL = 500

# KEYS: the records by id, their ids by time, their revisions, and perhaps a stream.
# ARGV: the limit, then id, revision, time and record for each row.
_UPSERT = """
local limit = tonumber(ARGV[1])
for i = 2, #ARGV, 4 do
  local id, revision, record = ARGV[i], ARGV[i + 1], ARGV[i + 3]
  if tonumber(revision) > tonumber(redis.call('HGET', KEYS[3], id) or -1) then
    redis.call('HSET', KEYS[1], id, record)
    redis.call('ZADD', KEYS[2], ARGV[i + 2], id)
    redis.call('HSET', KEYS[3], id, revision)
    local oldest = nil
    if redis.call('ZCARD', KEYS[2]) > limit then
      oldest = redis.call('ZPOPMIN', KEYS[2])[1]
      redis.call('HDEL', KEYS[1], oldest)
      redis.call('HDEL', KEYS[3], oldest)
    end
    if KEYS[4] and oldest ~= id then
      redis.call('XADD', KEYS[4], 'MAXLEN', ARGV[1], '*',
                 'id', id, 'revision', revision, 'record', record)
    end
  end
end
"""


class _Row(NamedTuple):
    id: str
    revision: int
    t: float
    record: bytes


class Views:
    """Alerts, landings and the fleet's state. Methods raise `ViewError` if Redis is away."""

    def __init__(self, settings: Settings) -> None:
        self._redis = _client(settings)
        self._root = f"{settings.prefix}flarewatch:"
        self._upsert = self._redis.register_script(_UPSERT)

    def write_outputs(self, records: Iterable[Output]) -> None:
        rows: dict[type, list[_Row]] = {Alert: [], Landing: []}
        for record in records:
            if type(record) in rows:
                rows[type(record)].append(
                    _Row(record.id, record.revision, record.t, encode(record))
                )
        self._write("alerts", rows[Alert], "alerts:stream")
        self._write("landings", rows[Landing])

    def write_statuses(self, statuses: Iterable[AircraftStatus], sent_ms: int) -> None:
        """The status sent last wins, so that one frame dated years ahead cannot stick."""
        self._write("fleet", [_Row(s.tail, sent_ms, sent_ms / 1000, encode(s)) for s in statuses])

    def alerts(self) -> list[Alert]:
        alerts = (msgspec.json.decode(data, type=Alert) for data in self._read("alerts"))
        return [alert for alert in alerts if not alert.withdrawn]

    def landings(self) -> list[Landing]:
        landings = (msgspec.json.decode(data, type=Landing) for data in self._read("landings"))
        return [landing for landing in landings if not landing.withdrawn]

    def fleet(self) -> list[AircraftStatus]:
        return [msgspec.json.decode(data, type=AircraftStatus) for data in self._read("fleet")]

    def sizes(self) -> dict[str, Any]:
        return {name: self._redis.hlen(self._root + name) for name in LIMITS}

    def is_whole(self) -> bool:
        """False if Redis has restarted, failed over or lost keys since it was last filled."""
        return self._redis.get(self._root + "filled") == self._stamp() and not self._is_torn()

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Surrounds a complete refill. A flush in the middle of it leaves the views not whole."""
        if self._is_torn():
            self.clear()
        self._redis.set(self._root + "epoch", uuid4().hex, nx=True)
        stamp = self._stamp()
        yield
        self._redis.set(self._root + "filled", stamp)

    def clear(self) -> None:
        others = [self._root + name for name in ("alerts:stream", "epoch", "filled")]
        self._redis.delete(*others, *(key for name in LIMITS for key in self._keys(name)))

    def close(self) -> None:
        self._redis.close()

    def _keys(self, name: str) -> list[str]:
        return [self._root + name + part for part in ("", ":by_time", ":revisions")]

    def _stamp(self) -> bytes:
        """Changes with a restart, and whenever the views are emptied."""
        server: Any = self._redis.info("server")
        return (
            f"{VIEW_FORMAT}:{server['run_id']}:{self._redis.get(self._root + 'epoch')!r}".encode()
        )

    def _is_torn(self) -> bool:
        """Whether one of a view's three keys has been evicted or deleted."""
        pipeline = self._redis.pipeline()
        for records, by_time, revisions in map(self._keys, LIMITS):
            pipeline.hlen(records)
            pipeline.zcard(by_time)
            pipeline.hlen(revisions)
        sizes = pipeline.execute()
        return not sizes[0::3] == sizes[1::3] == sizes[2::3]

    def _write(self, name: str, rows: list[_Row], *stream: str) -> None:
        keys = [*self._keys(name), *(self._root + each for each in stream)]
        for start in range(0, len(rows), _ROWS_A_CALL):
            cells: list[Any] = [cell for row in rows[start : start + _ROWS_A_CALL] for cell in row]
            self._upsert(keys, [LIMITS[name], *cells])

    def _read(self, name: str) -> list[bytes]:
        """Oldest first."""
        pipeline = self._redis.pipeline()
        records_key, by_time, _ = self._keys(name)
        pipeline.zrange(by_time, 0, -1)
        pipeline.hgetall(records_key)
        ids, records = pipeline.execute()
        return [records[each] for each in ids if each in records]


def open_views(settings: Settings) -> Views:
    """Reach Redis, or say in one line why not."""
    views = Views(settings)
    try:
        views.is_whole()
    except TypeError:
        raise FlarewatchError("bad Redis URL: it has an option that is not known") from None
    except RedisError as error:
        message = f"cannot reach Redis at {settings.redis_address}: {error}"
        raise UnreachableError(settings.redact(message)) from error
    return views


def _client(settings: Settings) -> Redis:
    url = settings.redis if "://" in settings.redis else f"redis://{settings.redis}"
    options: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 5}
    if settings.redis_ca_file:
        if not url.startswith("rediss://"):
            raise FlarewatchError("redis_ca_file is set, so the Redis URL must begin rediss://")
        options["ssl_ca_certs"] = settings.redis_ca_file
    try:
        retry = Retry(NoBackoff(), 0)
        return Redis.from_url(url, password=settings.redis_password, retry=retry, **options)
    except ValueError:
        # The parser's own message can quote part of a password.
        raise FlarewatchError("bad Redis URL: write it as redis://HOST:PORT/DB") from None
