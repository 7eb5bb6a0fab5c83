"""Reviews: a person's answer to an alert."""

from typing import Annotated, Literal

import msgspec

from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, read_record


class Review(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Any review acknowledges its alert, which ends an inspection's escalation."""

    tail: Name
    t: UnixSeconds
    alert_id: Name
    action: Literal["acknowledged", "confirmed", "dismissed"] = "acknowledged"
    reviewer: Name | None = None
    note: Annotated[str, msgspec.Meta(max_length=2000)] | None = None
    schema: InputSchema = 1


def read_review(data: bytes) -> Review:
    """Decode a review, or raise `BadRecordError`."""
    return read_record(data, Review, "review")
