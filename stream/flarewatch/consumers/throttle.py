"""Retry backoff, and the rate limit on an endpoint that has answered 429 Too Many Requests."""

import asyncio
import random
import time
from collections.abc import Iterator

LONGEST_BACKOFF_S = 120.0
_FIRST_BACKOFF_S = 1.0
# One mistaken `Retry-After` must not silence a pager for days.
_LONGEST_PAUSE_S = 3600.0
_FIRST_INTERVAL_S = 0.02
_LONGEST_INTERVAL_S = 1.0
_RECOVERY = 0.95


def backoff_delays() -> Iterator[float]:
    """Doubling delays in seconds, with jitter so that retries do not all come at once."""
    delay_s = _FIRST_BACKOFF_S
    while True:
        yield delay_s * random.uniform(0.5, 1)
        delay_s = min(2 * delay_s, LONGEST_BACKOFF_S)


class Throttle:
    """The pace of all requests to one endpoint.

    A 429 pauses them and doubles the interval between them. Each success shortens it again.
    """

    def __init__(self) -> None:
        self.interval_s = 0.0
        self._next_at = self._slowed_at = float("-inf")
        self._pauses_s = backoff_delays()
        self._queue = asyncio.Lock()

    async def wait(self) -> float:
        """Wait until a request may start, and return that time."""
        async with self._queue:
            while (now := time.monotonic()) < self._next_at:
                await asyncio.sleep(self._next_at - now)
            self._next_at = now + self.interval_s
            return now

    def slow_down(self, started_at: float, retry_after_s: float) -> None:
        """Note a 429. Requests that were open together are refused together, and count as one."""
        now, pause_s = time.monotonic(), min(retry_after_s, _LONGEST_PAUSE_S)
        if started_at > self._slowed_at:
            self._slowed_at, pause_s = now, max(pause_s, next(self._pauses_s))
            self.interval_s = min(max(2 * self.interval_s, _FIRST_INTERVAL_S), _LONGEST_INTERVAL_S)
        self._next_at = max(self._next_at, now + pause_s)

    def speed_up(self, started_at: float) -> None:
        if started_at > self._slowed_at:
            self._pauses_s = backoff_delays()
            self.interval_s *= _RECOVERY
