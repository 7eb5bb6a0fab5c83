"""The fan-out of new alerts and health to the open event streams."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import TypeVar

from flarewatch.dashboard.health import Health, assess_health
from flarewatch.settings import Settings
from flarewatch.views.alert_stream import StreamEntry, last_position, read_entries
from flarewatch.views.heartbeats import LiveStatus, read_live_status
from flarewatch.views.store import ViewError, Views

_HEALTH_S = 1.0
_WAIT_S = 0.5
_MAX_QUEUED = 100

_Result = TypeVar("_Result")
StreamQueue = asyncio.Queue[list[StreamEntry] | None]
"""New alerts; an empty list when the health has been read; None when the stream must end."""


class Broadcaster:
    """The one reader of Redis on behalf of all open event streams."""

    def __init__(self, views: Views, settings: Settings) -> None:
        self._views, self._settings = views, settings
        # Its own threads, so that a crowd of requests cannot hold up an alert.
        self._threads = ThreadPoolExecutor(2, "broadcaster")
        self._queues: set[StreamQueue] = set()
        self.position = last_position(views)
        self.live_status: LiveStatus | None = read_live_status(views)

    @property
    def health(self) -> Health:
        return assess_health(self.live_status, time.time(), self._settings)

    @property
    def listeners(self) -> int:
        return len(self._queues)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loops = (self._follow_alerts(), self._poll_health(), self._keep_alive())
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self._threads.shutdown()

    @contextmanager
    def listening(self) -> Iterator[StreamQueue]:
        queue = StreamQueue()
        self._queues.add(queue)
        try:
            yield queue
        finally:
            self._queues.discard(queue)

    def end_streams(self) -> None:
        self._publish(None)

    def _publish(self, entries: list[StreamEntry] | None) -> None:
        for queue in list(self._queues):
            if queue.qsize() < _MAX_QUEUED:
                queue.put_nowait(entries)
            else:
                # A slow listener is let go, to come back and catch up from Redis.
                queue.put_nowait(None)
                self._queues.remove(queue)

    def _read(self, read: Callable[..., _Result], *arguments: object) -> asyncio.Future[_Result]:
        loop = asyncio.get_running_loop()
        return loop.run_in_executor(self._threads, read, self._views, *arguments)

    async def _follow_alerts(self) -> None:
        while True:
            try:
                entries = await self._read(read_entries, self.position, _WAIT_S)
            except ViewError:
                await asyncio.sleep(_WAIT_S)
                continue
            if entries:
                self.position = entries[-1].position
                self._publish(entries)

    async def _poll_health(self) -> None:
        while True:
            try:
                self.live_status = await self._read(read_live_status)
            except ViewError:
                self.live_status = None
            self._publish([])
            await asyncio.sleep(_HEALTH_S)

    async def _keep_alive(self) -> None:
        """Send keep-alives while Redis hangs, so that pages know that the dashboard is up."""
        while True:
            previous = self.live_status
            await asyncio.sleep(2 * _HEALTH_S)
            if self.live_status is previous:
                self._publish([])
