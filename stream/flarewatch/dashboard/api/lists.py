"""The routes for lists of records, as pages of JSON or as one CSV file."""

import asyncio
from typing import Any

from aiohttp import web

from flarewatch.dashboard.access.role_view import MAX_ROWS, RoleView
from flarewatch.dashboard.api.context import role_view_of
from flarewatch.dashboard.csv_export import CsvExport
from flarewatch.dashboard.errors import ApiError
from flarewatch.engine.view import SEARCHED, View
from flarewatch.views.queries import Query, read_limit_reached, read_page, read_values

_MAX_VALUES = 200


def page_of(role: RoleView, view: View, query: Query) -> dict[str, Any]:
    page = read_page(role.connection, view, query)
    # A record may have been revised since its index was read.
    records = [record for record in page.records if role.shows(view, record)]
    cursor = page.next and role.cursor(page.next)
    return {"items": role.rows(view, records), "next": cursor, "total": page.total}


def read_list(request: web.Request, role: RoleView) -> dict[str, Any]:
    view = role.view(request.match_info["view"])
    given = dict(request.query)
    if (whole := given.pop("whole", "false").lower()) not in ("true", "false"):
        raise ApiError(400, "`whole` is true or false")
    page = page_of(role, view, role.query(view, given)._replace(is_whole=whole == "true"))
    return page | {"kept": read_limit_reached(role.connection, view)}


def read_choices(request: web.Request, role: RoleView) -> list[str]:
    view, name = role.view(request.match_info["view"]), request.match_info["field"]
    choices = [each for each in role.filters(view) if each in SEARCHED]
    if name not in choices:
        raise ApiError(404, f"choose from {', '.join(choices)}")
    values = read_values(role.connection, view, name, not role.is_identified, _MAX_VALUES)
    if role.is_identified:
        return values
    # A value that only today's flights have would tell when one of them landed.
    queries = (role.query(view, {name: value, "limit": "1"}) for value in values)
    pages = (read_page(role.connection, view, query) for query in queries)
    return [value for value, page in zip(values, pages, strict=True) if page.records]


async def export(request: web.Request) -> web.StreamResponse:
    """Stream every match as CSV, a page at a time, so that its size costs no memory."""
    role, csv = role_view_of(request), CsvExport()
    view = role.view(request.match_info["view"])
    query = (await asyncio.to_thread(role.query, view, request.query))._replace(limit=MAX_ROWS)

    def read(query: Query) -> tuple[bytes, str | None]:
        page = page_of(role, view, query)
        return csv.lines(page["items"]), page["next"]

    lines, cursor = await asyncio.to_thread(read, query)
    response = web.StreamResponse(headers=CsvExport.headers(view.name))
    await response.prepare(request)
    await response.write(lines)
    while cursor:
        lines, cursor = await asyncio.to_thread(read, query._replace(after=role.position(cursor)))
        await response.write(lines)
    return response
