"""The route that sends reviews to Kafka: acknowledgements, closures and verdicts."""

import asyncio
import time
from typing import Annotated

import msgspec
from aiohttp import web

from flarewatch.dashboard.api.context import (
    SERVICES,
    body_of,
    caller_of,
    json_response,
    role_view_of,
)
from flarewatch.dashboard.errors import ApiError
from flarewatch.errors import FlarewatchError
from flarewatch.features.landing.views import LANDINGS
from flarewatch.records.outputs import INSPECTION_CODES, Alert
from flarewatch.records.reviews import Action, Review
from flarewatch.views.catalogue import ALERTS


class _ReviewRequest(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a review request. The server adds the reviewer and the time."""

    alert_id: Annotated[str, msgspec.Meta(max_length=200)]
    action: Action = "acknowledged"
    note: Annotated[str, msgspec.Meta(max_length=2000)] | None = None


async def post_review(request: web.Request) -> web.Response:
    caller, role = caller_of(request), role_view_of(request)
    requested = await body_of(request, _ReviewRequest)
    record = await asyncio.to_thread(
        lambda: role.find(ALERTS, requested.alert_id) or role.find(LANDINGS, requested.alert_id)
    )
    if record is None:
        raise ApiError(404, "there is no such alert or landing")
    alert = record if isinstance(record, Alert) else None
    if not role.may(requested.action, alert):
        raise ApiError(403, "your role may only mark events valid or invalid, not inspections")
    _check_action(requested.action, alert)
    review = Review(
        tail=record.tail,
        t=round(time.time(), 3),
        alert_id=record.id,
        action=requested.action,
        reviewer=caller.name,
        note=(requested.note or "").strip() or None,
    )
    try:
        await request.app[SERVICES].producer.send_review(review)
    except FlarewatchError as error:
        raise ApiError(503, f"Kafka did not confirm the review ({error}): try again") from None
    receipt = {"action": review.action, "t": review.t, "reviewer": review.reviewer}
    return json_response({"alert_id": requested.alert_id, **receipt, "note": review.note}, 202)


def _check_action(action: Action, alert: Alert | None) -> None:
    if alert is None and action not in ("confirmed", "dismissed"):
        raise ApiError(400, "a landing takes only `confirmed` or `dismissed`")
    if alert and action == "closed" and alert.code not in INSPECTION_CODES:
        raise ApiError(400, "only an inspection can be closed")
    if alert and action == "accepted" and not alert.result_id.startswith("drift-"):
        raise ApiError(400, "only a drift incident can be accepted")
