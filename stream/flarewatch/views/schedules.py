"""Each aircraft's plans and departures, from which an open inspection gets its deadline."""

import time
from collections.abc import Iterable, Sequence

import msgspec

from flarewatch.records.events import PLANNING_EVENTS, FlightEvent
from flarewatch.records.outputs import Alert, encode
from flarewatch.views.connection import Connection
from flarewatch.views.integrity import Command, queue_writes

_DAY_S = 24 * 3600
_DEPARTURES = ("off_block", "take_off")
# As many as the flight monitor holds, and for as long. It rejects the rest, with the cause.
_MOST_EVENTS, _KEPT_S = 5_000, 400 * _DAY_S
_FIRST_READ = 30
# ARGV: the limit, the time before which an event is past, the seconds to keep, and the keys.
_LIMIT = """
for i = 4, #ARGV do
  local excess = redis.call('ZCARD', ARGV[i]) - ARGV[1]
  if excess > 0 then
    local past = math.min(excess, redis.call('ZCOUNT', ARGV[i], '-inf', ARGV[2]))
    if past > 0 then redis.call('ZPOPMIN', ARGV[i], past) end
    if past < excess then redis.call('ZPOPMAX', ARGV[i], excess - past) end
  end
  redis.call('EXPIRE', ARGV[i], ARGV[3])
end
"""

_decode = msgspec.json.Decoder(FlightEvent).decode


def write_events(connection: Connection, events: Iterable[FlightEvent]) -> None:
    commands: list[Command] = []
    keys, now_t = set[str](), time.time()
    for event in events:
        if event.tail and event.event in (*PLANNING_EVENTS, *_DEPARTURES):
            keys.add(key := f"{connection.root}schedule:{event.tail}")
            commands.append(("ZADD", key, event.t, encode(event)))
            if event.event in _DEPARTURES:
                # A departure that is dated ahead must not clear the plans before it.
                t = min(event.t, now_t)
                commands.append(("ZREMRANGEBYSCORE", key, t - 60 * _DAY_S, t - 7 * _DAY_S))
    if keys:
        commands.append(("EVAL", _LIMIT, 0, _MOST_EVENTS, now_t - _DAY_S, _KEPT_S, *keys))
        transaction = connection.redis.pipeline()
        queue_writes(transaction, connection.root, keys, commands)
        transaction.execute()


def read_departures(connection: Connection, alerts: Sequence[Alert]) -> list[FlightEvent | None]:
    """The departure that each alert escalates towards."""
    from flarewatch.aircraft.history.escalation import next_departure

    pipeline = connection.pipeline()
    for alert in alerts:
        key = f"{connection.root}schedule:{alert.tail}"
        pipeline.zrangebyscore(key, alert.t - _DAY_S, alert.t)
        pipeline.zrangebyscore(key, f"({alert.t}", "+inf", 0, _FIRST_READ)
    found, departures = pipeline.execute(), []
    for alert, before, after in zip(alerts, found[::2], found[1::2], strict=True):
        departure = next_departure(alert, [*map(_decode, before + after)])
        if departure is None and len(after) == _FIRST_READ:
            key = f"{connection.root}schedule:{alert.tail}"
            every = connection.redis.zrangebyscore(key, alert.t - _DAY_S, "+inf")
            departure = next_departure(alert, [*map(_decode, every)])
        departures.append(departure)
    return departures
