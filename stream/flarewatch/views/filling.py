"""Fills the views from the topics."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
from confluent_kafka import Message

from flarewatch.records.status import FleetStatus
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.clients import log
from flarewatch.topics.reading import decode_output, read_history
from flarewatch.views.store import Views

SOURCES = (names.ALERTS, names.RESULTS, names.STATUS)
BATCH_RECORDS = 500


def write_messages(views: Views, messages: Iterable[Message]) -> None:
    outputs = []
    for message in messages:
        if not (message.topic() or "").endswith(names.STATUS):
            outputs += decode_output(message)
            continue
        try:
            status = msgspec.json.decode(message.value() or b"", type=FleetStatus)
        except (ValueError, RecursionError) as error:
            log.warning("skipped an unreadable status at offset %s: %s", message.offset(), error)
        else:
            views.write_statuses(status.aircraft, message.timestamp()[1])
    views.write_outputs(outputs)


def refill(views: Views, settings: Settings) -> Iterator[int]:
    """Write all that the topics hold, yielding the size of each batch as it is done."""
    with views.filling():
        history = read_history(settings, SOURCES)
        while batch := list(islice(history, BATCH_RECORDS)):
            write_messages(views, batch)
            yield len(batch)
