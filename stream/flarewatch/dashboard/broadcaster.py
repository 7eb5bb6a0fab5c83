"""Watches Redis once, for all the open streams."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress

from flarewatch.dashboard.health import Health, assess_health
from flarewatch.settings import Settings
from flarewatch.views.alert_stream import StreamEntry, last_position, read_entries
from flarewatch.views.heartbeats import LiveStatus, read_live_status
from flarewatch.views.store import ViewError, Views

_PULSE_S = 1.0
_WAIT_S = 0.5
_MOST_QUEUED = 100

Inbox = asyncio.Queue[list[StreamEntry] | None]
"""New alerts; an empty list when the health has been taken; None when the stream must end."""


class Broadcaster:
    def __init__(self, views: Views, settings: Settings) -> None:
        self._views, self._settings = views, settings
        # Its own threads, so that a crowd of requests cannot hold up an alert.
        self._threads = ThreadPoolExecutor(2, "broadcaster")
        self._inboxes: set[Inbox] = set()
        self.position = last_position(views)
        self.pulse: LiveStatus | None = read_live_status(views)

    @property
    def health(self) -> Health:
        return assess_health(self.pulse, time.time(), self._settings)

    @property
    def listeners(self) -> int:
        return len(self._inboxes)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loops = (self._follow_alerts(), self._take_pulse(), self._beat())
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self._threads.shutdown()

    @contextmanager
    def listening(self) -> Iterator[Inbox]:
        inbox = Inbox()
        self._inboxes.add(inbox)
        try:
            yield inbox
        finally:
            self._inboxes.discard(inbox)

    def end_streams(self) -> None:
        self._publish(None)

    def _publish(self, news: list[StreamEntry] | None) -> None:
        for inbox in list(self._inboxes):
            if inbox.qsize() < _MOST_QUEUED:
                inbox.put_nowait(news)
            else:
                # A slow listener is let go, to come back and catch up from Redis.
                inbox.put_nowait(None)
                self._inboxes.remove(inbox)

    async def _follow_alerts(self) -> None:
        run = asyncio.get_running_loop().run_in_executor
        while True:
            try:
                entries = await run(
                    self._threads, read_entries, self._views, self.position, _WAIT_S
                )
            except ViewError:
                await asyncio.sleep(_WAIT_S)
                continue
            if entries:
                self.position = entries[-1].position
                self._publish(entries)

    async def _take_pulse(self) -> None:
        run = asyncio.get_running_loop().run_in_executor
        while True:
            pulse = None
            with suppress(ViewError):
                pulse = await run(self._threads, read_live_status, self._views)
            self.pulse = pulse
            self._publish([])
            await asyncio.sleep(_PULSE_S)

    async def _beat(self) -> None:
        """While Redis hangs, a page must still hear that the dashboard itself is there."""
        while True:
            taken = self.pulse
            await asyncio.sleep(2 * _PULSE_S)
            if self.pulse is taken:
                self._publish([])
