"""Fills the views from the topics."""

from collections.abc import Iterable, Iterator
from itertools import islice

from confluent_kafka import Message

from flarewatch.engine.registry import read_output
from flarewatch.errors import BadRecordError
from flarewatch.records.events import read_event
from flarewatch.records.inputs import Feed
from flarewatch.records.reviews import read_review
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.clients import log
from flarewatch.topics.reading import read_history
from flarewatch.views.fleet import StatusBatch, write_fleet
from flarewatch.views.schedules import write_events
from flarewatch.views.store import Views

# In the order of a refill. With reviews first, an answered alert never shows as open.
SOURCES = (Feed.REVIEWS, names.ALERTS, Feed.EVENTS, names.RESULTS, names.REJECTED, names.STATUS)
BATCH_RECORDS = 500


def write_messages(views: Views, messages: Iterable[Message]) -> None:
    outputs, reviews, events, reports = [], [], [], []
    for message in messages:
        topic, data = message.topic() or "", message.value() or b""
        try:
            if topic.endswith(names.STATUS):
                reports.append(StatusBatch.read(data, message.timestamp()[1] / 1000))
            elif topic.endswith(Feed.REVIEWS):
                reviews.append(read_review(data))
            elif topic.endswith(Feed.EVENTS):
                events.append(read_event(data))
            else:
                outputs.append((read_output(data), data))
        except BadRecordError:
            pass  # A bad input. The flight stage rejects it, with the reason.
        except (ValueError, RecursionError) as error:
            place = f"{topic}[{message.partition()}] offset {message.offset()}"
            log.warning("skipped an unreadable record at %s: %s", place, error)
    views.write(outputs, reviews)
    write_events(views, events)
    write_fleet(views, reports)


def refill(views: Views, settings: Settings) -> Iterator[int]:
    """Write all that the topics hold, yielding the size of each batch as it is done."""
    with views.filling():
        history = read_history(settings, SOURCES)
        while batch := list(islice(history, BATCH_RECORDS)):
            write_messages(views, batch)
            yield len(batch)
