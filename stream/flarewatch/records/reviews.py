"""Reviews: a person's answer to an alert."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, read_record

Action = Literal["acknowledged", "closed", "confirmed", "dismissed", "accepted"]


class Review(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A person's answer to an alert.

    Any review acknowledges its alert, which ends an inspection's escalation. `closed` means that an
    inspection has been done. `confirmed` and `dismissed` are verdicts: the event was valid, or was
    not. `accepted` makes a drift incident the new normal.
    """

    tail: Name | None = None
    """The alert's tail, if it has one."""
    t: UnixSeconds
    alert_id: Name
    """For a verdict on a landing that raised no alert, the landing's id."""
    action: Action = "acknowledged"
    reviewer: Name | None = None
    note: Annotated[str, msgspec.Meta(max_length=2000)] | None = None
    schema: InputSchema = 1


def verdict_of(reviews: Iterable[Review]) -> Literal["valid", "invalid", "none"]:
    """The latest verdict among reviews that are in time order."""
    verdicts = [each.action for each in reviews if each.action in ("confirmed", "dismissed")]
    return "none" if not verdicts else "valid" if verdicts[-1] == "confirmed" else "invalid"


def read_review(data: bytes) -> Review:
    """Decode a review, or raise `BadRecordError`."""
    return read_record(data, Review, "review")
