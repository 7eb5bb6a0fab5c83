"""Reads topics from outside any consumer group."""

import heapq
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from flarewatch.engine.registry import read_output
from flarewatch.errors import FlarewatchError
from flarewatch.records.base import Record
from flarewatch.settings import Settings
from flarewatch.topics.clients import TIMEOUT_S, connect, log, new_consumer

_BATCH_RECORDS = 200


def new_reader(settings: Settings) -> Consumer:
    """A consumer for `read_to_end`."""
    return new_consumer(
        settings,
        "readers",
        enable_partition_eof=True,
        fetch_wait_max_ms=10,
        queued_max_messages_kbytes=4096,
    )


def read_to_end(
    reader: Consumer, topic: str, partition: int, offset: int = OFFSET_BEGINNING
) -> Iterator[Message]:
    """The committed records of one partition, until the reader has caught up."""
    # Without the leader at hand, the first fetch waits out a half-second timer.
    reader.list_topics(topic, TIMEOUT_S)
    reader.assign([TopicPartition(topic, partition, offset)])
    while (first := reader.poll(TIMEOUT_S)) is not None:
        # Each call gives up the GIL, and a busy thread takes milliseconds to give it back.
        for message in (first, *reader.consume(_BATCH_RECORDS, 0)):
            if (error := message.error()) is None:
                yield message
            elif error.code() == KafkaError._PARTITION_EOF:
                reader.unassign()
                return
            else:
                raise KafkaException(error)
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))


def read_history(settings: Settings, topics: Iterable[str]) -> Iterator[Message]:
    """Everything on some topics: a topic at a time, in the order in which it was written."""
    for topic, partitions in find_partitions(settings, topics).items():
        with ExitStack() as stack:
            readers = [stack.enter_context(closing(new_reader(settings))) for _ in partitions]
            streams = map(read_to_end, readers, [topic] * len(partitions), partitions)
            yield from heapq.merge(*streams, key=lambda message: message.timestamp()[1])


class OutputFollower:
    """A reader that follows output topics from their beginning."""

    def __init__(self, settings: Settings, topics: Iterable[str]) -> None:
        places = [(t, p) for t, ps in find_partitions(settings, topics).items() for p in ps]
        self._reader = new_reader(settings)
        self._reader.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in places])
        self._places = places
        self._ends: dict[tuple[str, int], int] = {}

    def catch_up(self) -> list[Record]:
        """All the records committed before this call that have not been read yet."""
        watermarks = self._reader.get_watermark_offsets
        goals = {at: watermarks(TopicPartition(*at), TIMEOUT_S)[1] for at in self._places}
        records: list[Record] = []
        deadline = time.monotonic() + TIMEOUT_S
        while any(self._ends.get(place, 0) < goal for place, goal in goals.items()):
            if more := self.poll(0.05):
                deadline = time.monotonic() + TIMEOUT_S
            elif time.monotonic() > deadline:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            records += more
        return records

    def poll(self, timeout_s: float) -> list[Record]:
        records = []
        for message in self._reader.consume(10_000, timeout_s):
            place, offset = (message.topic() or "", message.partition() or 0), message.offset() or 0
            if (error := message.error()) is None:
                records += decode_output(message)
                self._ends[place] = offset + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                self._ends[place] = offset
            else:
                raise KafkaException(error)
        return records

    def close(self) -> None:
        self._reader.close()


def decode_output(message: Message) -> list[Record]:
    """The record in a message, or nothing if something else wrote to the topic."""
    try:
        return [read_output(message.value() or b"")]
    except (ValueError, RecursionError) as error:
        place = f"{message.topic()}[{message.partition()}] offset {message.offset()}"
        log.warning("skipped an unreadable record at %s: %s", place, error)
        return []


def find_partitions(settings: Settings, topics: Iterable[str]) -> dict[str, list[int]]:
    _, cluster = connect(settings)
    names = [settings.prefix + topic for topic in topics]
    if missing := [name for name in names if name not in cluster.topics]:
        raise FlarewatchError(
            f"there is no topic {missing[0]} yet: start `flarewatch worker` first"
        )
    return {name: sorted(cluster.topics[name].partitions) for name in names}
