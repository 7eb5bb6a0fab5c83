"""Simulated airline operations, as input for the demo's fleet monitors."""

from collections.abc import Iterable, Mapping

from flarewatch.records.inputs import InputRecord
from flarewatch.records.outputs import encode


def numbered(
    records: Iterable[object], feed: str, feed_by_type: Mapping[type, str] = {}
) -> list[InputRecord]:
    """Encode records as numbered input, for `feed` unless their type has a feed of its own."""
    return [
        InputRecord(feed_by_type.get(type(record), feed), number, encode(record))
        for number, record in enumerate(records, 1)
    ]
