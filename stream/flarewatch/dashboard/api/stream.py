"""Server-Sent Events: each revision of each alert, and the system's health."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from flarewatch.dashboard.access.role_view import RoleView
from flarewatch.dashboard.api.context import SERVICES, caller_of, json_response, role_view_of
from flarewatch.dashboard.broadcaster import Broadcaster
from flarewatch.dashboard.errors import ApiError
from flarewatch.views.alert_stream import START, StreamEntry, has_position, read_entries
from flarewatch.views.store import ViewError

_MAX_STREAMS = 500
_WRITE_S = 30
_HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}


async def get_health(request: web.Request) -> web.Response:
    return json_response(_health(request.app[SERVICES].broadcaster, role_view_of(request)))


async def stream(request: web.Request) -> web.StreamResponse:
    """Serve the event stream. An analyst gets only health, as an alert's arrival would date it."""
    services, caller, role = request.app[SERVICES], caller_of(request), role_view_of(request)
    broadcaster = services.broadcaster
    if broadcaster.listeners >= _MAX_STREAMS:
        raise ApiError(503, f"{_MAX_STREAMS} streams are open, which is the limit")
    requested = _requested_position(request)
    response = web.StreamResponse(headers=_HEADERS)
    writer = _EventWriter(response, role, requested or broadcaster.position)
    with broadcaster.listening() as queue, suppress(ConnectionError, TimeoutError):
        await response.prepare(request)
        await writer.begin(_health(broadcaster, role))
        is_behind = bool(requested) and role.is_identified
        entries: list[StreamEntry] | None = []
        while entries is not None and services.authenticator.caller(request) == caller:
            if is_behind and broadcaster.live_status is not None:
                with suppress(ViewError):
                    await writer.catch_up()
                    is_behind = False
            if not is_behind:
                await writer.alerts(entries)
            if (entries := await queue.get()) == []:
                await writer.event("health", _health(broadcaster, role))
    return response


class _EventWriter:
    """The writer of one event stream, which tracks the last alert sent."""

    def __init__(self, response: web.StreamResponse, role: RoleView, position: str) -> None:
        self._response, self._role, self._position = response, role, position

    async def begin(self, health: object) -> None:
        """Send the first event, with an id so that a caller that drops at once misses no alert."""
        position = f"id: {self._position}\n" if self._role.is_identified else ""
        await self._write(f"retry: 1000\n{position}".encode())
        await self.event("health", health)

    async def catch_up(self) -> None:
        views = self._role.connection
        if not await asyncio.to_thread(has_position, views, self._position):
            self._position = START
            await self.event("reset", {})
        while entries := await asyncio.to_thread(read_entries, views, self._position):
            await self.alerts(entries)

    async def alerts(self, entries: list[StreamEntry]) -> None:
        after = _order(self._position)
        unsent = [entry for entry in entries if _order(entry.position) > after]
        if unsent and self._role.is_identified:
            self._position = unsent[-1].position
            form = b"event: alert\nid: %b\ndata: %b\n\n"
            lines = ((at.encode(), data.translate(None, b"\r\n")) for at, data in unsent)
            await self._write(b"".join(form % each for each in lines))

    async def event(self, name: str, data: object) -> None:
        await self._write(b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data)))

    async def _write(self, data: bytes) -> None:
        async with asyncio.timeout(_WRITE_S):
            await self._response.write(data)


def _requested_position(request: web.Request) -> str | None:
    position = request.headers.get("Last-Event-ID") or request.query.get("after")
    if position and not re.fullmatch(r"0|[0-9]{1,18}-[0-9]{1,18}", position):
        raise ApiError(400, "a position is an event's id, or 0 for all that is kept")
    return START if position == "0" else position


def _order(position: str) -> tuple[int, ...]:
    return tuple(map(int, position.split("-")))


def _health(broadcaster: Broadcaster, role: RoleView) -> dict[str, Any]:
    health = broadcaster.health
    common = {"state": health.state, "now_t": round(time.time(), 3)}
    if not role.is_identified:
        return common
    return common | {
        "since_t": health.since_t,
        "changes": broadcaster.live_status.changes if broadcaster.live_status else {},
    }
