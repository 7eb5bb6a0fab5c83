"""The worker's HTTP endpoints: /metrics, /healthz and /readyz."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import faust
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from flarewatch.errors import FlarewatchError
from flarewatch.worker.logs import FAUST_LOG
from flarewatch.worker.poll_loop import PollLoop

DEFAULT_ADDRESS = "127.0.0.1:9464"
# Longer than every Kafka timeout together, so that an outage does not get a worker killed.
_STUCK_S = 300

log = logging.getLogger(__name__)


class Probes(faust.Service):
    """The HTTP server. Ready means that the first loop is up: alerts flow even without Redis."""

    logger = FAUST_LOG

    def __init__(self, address: str | None, loops: Sequence[PollLoop[Any]]) -> None:
        super().__init__()
        self._address, self._loops = address, loops
        app = web.Application()
        app.router.add_get("/metrics", make_aiohttp_handler())
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/readyz", self._readiness)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def on_start(self) -> None:
        await self._runner.setup()
        host, _, port = (self._address or DEFAULT_ADDRESS).rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        try:
            await web.TCPSite(self._runner, host, int(port)).start()
        except (OSError, ValueError, OverflowError) as error:
            if self._address:
                raise FlarewatchError(f"cannot listen on {self._address}: {error}") from None
            # Another worker on this machine has the default port.
            await web.TCPSite(self._runner, host, 0).start()
        log.info("metrics and probes on http://%s:%d", *self._runner.addresses[0][:2])

    async def on_stop(self) -> None:
        await self._runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        return self._answer(all(time.monotonic() - p.stepped_at < _STUCK_S for p in self._loops))

    async def _readiness(self, _: web.Request) -> web.Response:
        return self._answer(self._loops[0].is_up)

    def _answer(self, is_good: bool) -> web.Response:
        parts = {loop.name: "up" if loop.is_up else "down" for loop in self._loops}
        return web.json_response(parts, status=200 if is_good else 503)
