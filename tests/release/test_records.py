"""The records that the release left on its topics are read whole."""

import json

import msgspec
import pytest
from msgspec.structs import asdict

from flarewatch.consumers.dead_letters import DeadLetter
from flarewatch.engine.registry import read_output
from flarewatch.records.reviews import read_review
from tests.release.stored_data import lost_values, servers


def as_json(record):
    """With the fields that are at their defaults, which encoding may leave out."""
    return json.loads(msgspec.json.encode(record)) | json.loads(msgspec.json.encode(asdict(record)))


@pytest.mark.parametrize(
    ("topic", "read"),
    [
        ("flight.results", read_output),
        ("flight.alerts", read_output),
        ("flight.rejected", read_output),
        ("flight.reviews", read_review),
        ("flarewatch.undelivered", msgspec.json.Decoder(DeadLetter).decode),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_field_is_lost(topic, read):
    values = [record.value for record in servers().topics[topic]]
    assert values
    for value in values:
        assert lost_values(json.loads(value), as_json(read(value))) == []
