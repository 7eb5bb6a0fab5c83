"""The routes for logging in and out."""

from typing import Annotated

import msgspec
from aiohttp import web

from flarewatch.dashboard.access.authentication import COOKIE, SESSION_S
from flarewatch.dashboard.api.context import SERVICES, body_of, json_response


class _Credentials(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(max_length=64)]
    password: Annotated[str, msgspec.Meta(max_length=1024)]


async def get_session(request: web.Request) -> web.Response:
    authenticator = request.app[SERVICES].authenticator
    name, role = authenticator.caller(request) or (None, None)
    return json_response({"name": name, "role": role, "has_users": not authenticator.is_open})


async def log_in(request: web.Request) -> web.Response:
    given = await body_of(request, _Credentials)
    authenticator = request.app[SERVICES].authenticator
    cookie = await authenticator.log_in(request.remote or "", given.name.strip(), given.password)
    # Behind a proxy that ends TLS, only the browser's Origin shows that it is in use.
    is_secure = request.secure or request.headers.get("Origin", "").startswith("https:")
    response = json_response({})
    response.set_cookie(
        COOKIE, cookie, max_age=SESSION_S, httponly=True, samesite="Strict", secure=is_secure
    )
    return response


async def log_out(request: web.Request) -> web.Response:
    await request.app[SERVICES].authenticator.log_out(request)
    response = json_response({})
    response.del_cookie(COOKIE)
    return response
