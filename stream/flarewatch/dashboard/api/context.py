"""What every route works with."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, TypeVar

import msgspec
from aiohttp import web

from flarewatch.dashboard.access.gate import Caller, Gate
from flarewatch.dashboard.access.lens import Lens
from flarewatch.dashboard.access.users import Role
from flarewatch.dashboard.comparison import Comparisons
from flarewatch.dashboard.hub import Hub
from flarewatch.dashboard.refusal import RefusedError
from flarewatch.topics.async_clients import AsyncProducer

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_Body = TypeVar("_Body")


class Services(NamedTuple):
    gate: Gate
    lenses: Mapping[Role, Lens]
    hub: Hub
    producer: AsyncProducer
    comparisons: Comparisons


SERVICES = web.AppKey("services", Services)


def caller_of(request: web.Request) -> Caller:
    if (caller := request.app[SERVICES].gate.caller(request)) is None:
        raise RefusedError(401, "log in, or send a bearer token", {"WWW-Authenticate": "Bearer"})
    return caller


def lens_of(request: web.Request) -> Lens:
    return request.app[SERVICES].lenses[caller_of(request).role]


def answer(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    data = msgspec.json.encode(body)
    return web.Response(body=data, status=status, headers=headers, content_type="application/json")


def reading(read: Callable[[web.Request, Lens], object]) -> Handler:
    """Make a route of a function that reads Redis, which it does off the event loop."""

    async def handle(request: web.Request) -> web.Response:
        return answer(await asyncio.to_thread(read, request, lens_of(request)))

    return handle


def need_identities(lens: Lens) -> None:
    if not lens.is_identified:
        raise RefusedError(403, "your role may not see that")


async def body_of(request: web.Request, shape: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (ValueError, RecursionError) as error:
        raise RefusedError(400, f"bad request: {error}") from None
