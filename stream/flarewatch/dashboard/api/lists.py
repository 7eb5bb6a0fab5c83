"""Lists of records, as pages of JSON or as one CSV file."""

import asyncio
from typing import Any

from aiohttp import web

from flarewatch.dashboard.access.lens import MOST_ROWS, Lens
from flarewatch.dashboard.api.context import lens_of
from flarewatch.dashboard.refusal import RefusedError
from flarewatch.dashboard.spreadsheet import Spreadsheet
from flarewatch.engine.view import SEARCHED, View
from flarewatch.views.queries import Query, read_limit_reached, read_page, read_values

_MOST_VALUES = 200


def page_of(lens: Lens, view: View, query: Query) -> dict[str, Any]:
    page = read_page(lens.connection, view, query)
    # A record may have been revised since its index was read.
    records = [record for record in page.records if lens.shows(view, record)]
    cursor = page.next and lens.cursor(page.next)
    return {"items": lens.rows(view, records), "next": cursor, "total": page.total}


def read_list(request: web.Request, lens: Lens) -> dict[str, Any]:
    view = lens.view(request.match_info["view"])
    given = dict(request.query)
    if (whole := given.pop("whole", "false").lower()) not in ("true", "false"):
        raise RefusedError(400, "`whole` is true or false")
    page = page_of(lens, view, lens.query(view, given)._replace(is_whole=whole == "true"))
    return page | {"kept": read_limit_reached(lens.connection, view)}


def read_choices(request: web.Request, lens: Lens) -> list[str]:
    view, name = lens.view(request.match_info["view"]), request.match_info["field"]
    choices = [each for each in lens.filters(view) if each in SEARCHED]
    if name not in choices:
        raise RefusedError(404, f"choose from {', '.join(choices)}")
    values = read_values(lens.connection, view, name, not lens.is_identified, _MOST_VALUES)
    if lens.is_identified:
        return values
    # A value that only today's flights have would tell when one of them landed.
    queries = (lens.query(view, {name: value, "limit": "1"}) for value in values)
    pages = (read_page(lens.connection, view, query) for query in queries)
    return [value for value, page in zip(values, pages, strict=True) if page.records]


async def export(request: web.Request) -> web.StreamResponse:
    """Every match, a page at a time, so that its size costs no memory."""
    lens, sheet = lens_of(request), Spreadsheet()
    view = lens.view(request.match_info["view"])
    query = (await asyncio.to_thread(lens.query, view, request.query))._replace(limit=MOST_ROWS)

    def read(query: Query) -> tuple[bytes, str | None]:
        page = page_of(lens, view, query)
        return sheet.lines(page["items"]), page["next"]

    lines, cursor = await asyncio.to_thread(read, query)
    response = web.StreamResponse(headers=Spreadsheet.headers(view.name))
    await response.prepare(request)
    await response.write(lines)
    while cursor:
        lines, cursor = await asyncio.to_thread(read, query._replace(after=lens.position(cursor)))
        await response.write(lines)
    return response
