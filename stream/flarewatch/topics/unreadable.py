"""A consumer that goes past record batches which the Kafka client cannot read.

librdkafka reports such a batch as an error and fetches it again, for ever.
"""

import logging
from collections.abc import Callable
from contextlib import closing
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

_PROBE_TIMEOUT_S = 30.0
_UNREADABLE = {
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,  # An unknown codec or message format.
    KafkaError.INVALID_MSG,
    KafkaError.MSG_SIZE_TOO_LARGE,
}

log = logging.getLogger(__name__)


class UnreadableBatch(Message):
    """The placeholder for a whole batch: one empty record at the batch's last offset."""

    reason: str


class SkippingConsumer(Consumer):
    """Returns an `UnreadableBatch` in place of each batch that it cannot read, and reads on."""

    def __init__(self, config: dict[str, Any], new_probe: Callable[[], Consumer]) -> None:
        """`new_probe` makes a plain consumer that reports the ends of partitions."""
        super().__init__(config)
        self._new_probe = new_probe

    def poll(self, timeout: float = -1) -> Message | None:
        message = super().poll(timeout)
        return self._skip(message) if message is not None and _is_unreadable(message) else message

    def consume(self, num_messages: int = 1, timeout: float = -1) -> list[Message]:
        messages = super().consume(num_messages, timeout)
        if not any(map(Message.error, messages)):
            return messages
        kept, skipped = [], set()
        for message in messages:
            # After a seek, whatever followed on that partition is fetched again.
            if (place := (message.topic(), message.partition())) in skipped:
                continue
            if _is_unreadable(message):
                skipped.add(place)
            kept.append(self._skip(message) if place in skipped else message)
        return kept

    def _skip(self, failure: Message) -> UnreadableBatch:
        topic, partition = failure.topic() or "", failure.partition() or 0
        first = failure.offset() or 0
        with closing(self._new_probe()) as probe:
            last = _last_offset(probe, topic, partition, first)
        self.seek(TopicPartition(topic, partition, last + 1))
        batch = UnreadableBatch(topic=topic, partition=partition, offset=last, value=b"")
        cause = (failure.value() or b"").decode(errors="replace")
        batch.reason = f"the Kafka client cannot read the batch at offsets {first}-{last}: {cause}"
        log.warning("skipped records of %s[%d]: %s", topic, partition, batch.reason)
        return batch


def _is_unreadable(message: Message) -> bool:
    """An error that names no offset is about the connection, not about a batch."""
    error, offset = message.error(), message.offset()
    return error is not None and error.code() in _UNREADABLE and offset is not None and offset >= 0


def _last_offset(probe: Consumer, topic: str, partition: int, first: int) -> int:
    """Where an unreadable batch ends. The error names only its start, wherever a read begins."""
    _, end = probe.get_watermark_offsets(TopicPartition(topic, partition), _PROBE_TIMEOUT_S)

    def is_inside(offset: int) -> bool:
        probe.assign([TopicPartition(topic, partition, offset)])
        if (message := probe.poll(_PROBE_TIMEOUT_S)) is None:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        if _is_unreadable(message):
            return message.offset() == first
        if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        return False

    # Steps double until one lands outside the batch, and then the interval is halved.
    inside, outside, step = first, end, 1
    while outside - inside > 1:
        offset = min(inside + step, (inside + outside) // 2)
        if is_inside(offset):
            inside, step = offset, step * 2
        else:
            outside = offset
    return inside
