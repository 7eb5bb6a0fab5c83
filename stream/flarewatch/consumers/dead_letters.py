"""The dead letters: alerts that an endpoint never took.

Their topic is compacted. A tombstone removes a dead letter once it has been delivered, so what is
left needs no consumer group, whose position Kafka would forget after a week unused.
"""

import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Literal

import msgspec

from flarewatch.consumers.endpoint import GONE, RATE_LIMITED, Endpoint, Failure
from flarewatch.consumers.signing import message_id
from flarewatch.consumers.throttle import LONGEST_BACKOFF_S
from flarewatch.records.outputs import Alert
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.async_clients import AsyncProducer
from flarewatch.topics.reading import read_history

# An endpoint that is still down should not cost a time-out for each of thousands of alerts.
_MAX_CONSECUTIVE_FAILURES = 3

log = logging.getLogger(__name__)


class DeadLetter(msgspec.Struct, tag_field="kind", tag="dead_letter", frozen=True):
    """One revision of an alert that a webhook endpoint did not take."""

    endpoint: str
    t: float
    """When the webhook gave up."""
    attempts: int
    reason: str
    """Why the last attempt failed."""
    alert: Alert
    schema: Literal[1] = 1

    @property
    def key(self) -> bytes:
        return f"{self.endpoint}/{message_id(self.alert)}".encode()


def read_dead_letters(settings: Settings) -> list[DeadLetter]:
    """The dead letters that are still undelivered, with an alert's revisions in order."""
    latest = {each.key(): each.value() for each in read_history(settings, [names.UNDELIVERED])}
    letters = []
    for value in filter(None, latest.values()):
        try:
            letters.append(msgspec.json.decode(value, type=DeadLetter))
        except (ValueError, RecursionError) as error:
            log.warning("skipped an unreadable dead letter: %s", error)
    return sorted(letters, key=lambda each: (each.alert.revision, each.alert.t, each.key))


async def resend(
    settings: Settings, endpoint: Endpoint, letters: Sequence[DeadLetter]
) -> tuple[int, Failure | None]:
    """Try each dead letter once. Returns how many were delivered, and the last failure."""
    producer, delivered, in_a_row, last = AsyncProducer(settings), 0, 0, None
    async with endpoint, AsyncExitStack() as stack:
        stack.push_async_callback(producer.close)
        for letter in letters:
            if failure := await endpoint.post(letter.alert):
                in_a_row, last = in_a_row + 1, failure
                if _should_stop(failure, in_a_row):
                    break
            else:
                await producer.send(names.UNDELIVERED, letter.key, None)
                delivered, in_a_row = delivered + 1, 0
    return delivered, last


def _should_stop(failure: Failure, in_a_row: int) -> bool:
    """Whether the endpoint as a whole is failing, and not only refusing some alerts."""
    is_long_pause = failure.status == RATE_LIMITED and failure.retry_after_s > LONGEST_BACKOFF_S
    is_down = failure.status in (RATE_LIMITED, None) and in_a_row >= _MAX_CONSECUTIVE_FAILURES
    return failure.status == GONE or is_long_pause or is_down
