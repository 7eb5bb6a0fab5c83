"""Server-Sent Events: each revision of each alert, and the system's health."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from flarewatch.dashboard.access.role_view import RoleView
from flarewatch.dashboard.api.context import SERVICES, answer, caller_of, role_view_of
from flarewatch.dashboard.broadcaster import Broadcaster
from flarewatch.dashboard.errors import ApiError
from flarewatch.views.alert_stream import START, StreamEntry, has_position, read_entries
from flarewatch.views.store import ViewError

_MOST_STREAMS = 500
_WRITE_S = 30
_HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}


async def get_health(request: web.Request) -> web.Response:
    return answer(_health(request.app[SERVICES].broadcaster, role_view_of(request)))


async def stream(request: web.Request) -> web.StreamResponse:
    """An analyst gets only the health: the moment at which an alert came would date it."""
    services, caller, role_view = request.app[SERVICES], caller_of(request), role_view_of(request)
    broadcaster = services.broadcaster
    if broadcaster.listeners >= _MOST_STREAMS:
        raise ApiError(503, f"{_MOST_STREAMS} streams are open, which is the limit")
    asked = _asked_position(request)
    response = web.StreamResponse(headers=_HEADERS)
    sender = _Sender(response, role_view, asked or broadcaster.position)
    with broadcaster.listening() as inbox, suppress(ConnectionError, TimeoutError):
        await response.prepare(request)
        await sender.begin(_health(broadcaster, role_view))
        is_behind = bool(asked) and role_view.is_identified
        entries: list[StreamEntry] | None = []
        while entries is not None and services.authenticator.caller(request) == caller:
            if is_behind and broadcaster.pulse is not None:
                with suppress(ViewError):
                    await sender.catch_up()
                    is_behind = False
            if not is_behind:
                await sender.alerts(entries)
            if (entries := await inbox.get()) == []:
                await sender.event("health", _health(broadcaster, role_view))
    return response


class _Sender:
    def __init__(self, response: web.StreamResponse, role_view: RoleView, position: str) -> None:
        self._response, self._role_view, self._position = response, role_view, position

    async def begin(self, health: object) -> None:
        """With an id from the start, a caller that drops before any alert misses none."""
        position = f"id: {self._position}\n" if self._role_view.is_identified else ""
        await self._write(f"retry: 1000\n{position}".encode())
        await self.event("health", health)

    async def catch_up(self) -> None:
        views = self._role_view.connection
        if not await asyncio.to_thread(has_position, views, self._position):
            self._position = START
            await self.event("reset", {})
        while entries := await asyncio.to_thread(read_entries, views, self._position):
            await self.alerts(entries)

    async def alerts(self, entries: list[StreamEntry]) -> None:
        after = _order(self._position)
        news = [entry for entry in entries if _order(entry.position) > after]
        if news and self._role_view.is_identified:
            self._position = news[-1].position
            form = b"event: alert\nid: %b\ndata: %b\n\n"
            lines = ((at.encode(), data.translate(None, b"\r\n")) for at, data in news)
            await self._write(b"".join(form % each for each in lines))

    async def event(self, name: str, data: object) -> None:
        await self._write(b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data)))

    async def _write(self, data: bytes) -> None:
        async with asyncio.timeout(_WRITE_S):
            await self._response.write(data)


def _asked_position(request: web.Request) -> str | None:
    position = request.headers.get("Last-Event-ID") or request.query.get("after")
    if position and not re.fullmatch(r"0|[0-9]{1,18}-[0-9]{1,18}", position):
        raise ApiError(400, "a position is an event's id, or 0 for all that is kept")
    return START if position == "0" else position


def _order(position: str) -> tuple[int, ...]:
    return tuple(map(int, position.split("-")))


def _health(broadcaster: Broadcaster, role_view: RoleView) -> dict[str, Any]:
    health = broadcaster.health
    told = {"state": health.state, "now_t": round(time.time(), 3)}
    if not role_view.is_identified:
        return told
    return told | {
        "since_t": health.since_t,
        "changes": broadcaster.pulse.changes if broadcaster.pulse else {},
    }
