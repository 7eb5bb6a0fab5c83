"""The sessions that were logged out, shared by a dashboard's replicas through Redis.

Redis may lose the list, so it says since when it is complete, and an older session is refused. Each
dashboard keeps a copy and writes back what Redis lacks. So a loss ends the open sessions only if no
dashboard outlives it.

A Redis that has restarted may hold an old snapshot of the list. So the time is believed only if a
script that names it is in Redis's script cache, which a restart empties.
"""

import time
from hashlib import sha1
from math import inf
from threading import Lock

from redis import ResponseError

from flarewatch.views.connection import Connection

# A sorted set: each session's id with its expiry, and this member with its time.
_KEY = "revoked_sessions:1"
_COMPLETE_SINCE = b"complete_since"


class Revocations:
    """One dashboard's copy of the list, for any thread. Only `allows` works without Redis."""

    def __init__(self, connection: Connection) -> None:
        self._redis, self._key = connection.redis, connection.root + _KEY
        self._complete_since_t = time.time()
        self._expiries: dict[bytes, float] = {}
        self._lock = Lock()

    def allows(self, session_id: bytes, started_t: float) -> bool:
        """Whether a session is still valid, by the list as it was last read."""
        return started_t >= self._complete_since_t and session_id not in self._expiries

    def revoke(self, session_id: bytes, until_t: float) -> None:
        self._redis.zadd(self._key, {session_id: until_t})
        self._merge({session_id: until_t})

    def read(self) -> dict[bytes, float]:
        """Learn of other replicas' log-outs. Returns what Redis holds, less an unproven time."""
        stored = dict(self._redis.zrange(self._key, 0, -1, withscores=True))
        is_older = stored.get(_COMPLETE_SINCE, inf) < self._complete_since_t
        if is_older and not self._is_cached(stored[_COMPLETE_SINCE]):
            del stored[_COMPLETE_SINCE]
        self._merge(stored)
        return stored

    def repair(self) -> None:
        """Write back what Redis lacks, and remove the sessions that have expired."""
        stored = self.read()
        with self._lock:
            known = self._expiries | {_COMPLETE_SINCE: self._complete_since_t}
        if lacking := {member: t for member, t in known.items() if stored.get(member) != t}:
            self._redis.zadd(self._key, lacking)
        if expired := stored.keys() - known.keys():
            self._redis.zrem(self._key, *expired)
        self._redis.script_load(self._script(known[_COMPLETE_SINCE]))

    def _script(self, since_t: float) -> bytes:
        return f"return 1 -- {self._key!a} is complete since {since_t!r}".encode()

    def _is_cached(self, since_t: float) -> bool:
        digest = sha1(self._script(since_t), usedforsecurity=False).hexdigest()
        try:
            return bool(self._redis.script_exists(digest)[0])
        except ResponseError:  # The Redis user may not ask.
            return False

    def _merge(self, members: dict[bytes, float]) -> None:
        with self._lock:
            merged, now_t = self._expiries | members, time.time()
            since_t = min(merged.pop(_COMPLETE_SINCE, inf), self._complete_since_t)
            self._expiries = {id_: t for id_, t in merged.items() if t > now_t}
            self._complete_since_t = since_t
