"""Sends records, and waits for the broker to acknowledge every one."""

from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message

from flarewatch.settings import Settings
from flarewatch.topics.clients import new_producer

DELIVERY_TIMEOUT_S = 30


class ProducerRecord(NamedTuple):
    """A record to send. Its topic is named without the prefix."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int = -1
    """Left at -1, the key decides."""


class Sender:
    """A producer whose failures are raised, not logged."""

    def __init__(self, settings: Settings, **config: Any) -> None:
        self._prefix = settings.prefix
        self._failures: list[KafkaError] = []
        self.producer = new_producer(
            settings,
            message_timeout_ms=DELIVERY_TIMEOUT_S * 1000,
            delivery_report_only_error=True,
            on_delivery=self._note_failure,
            **config,
        )

    def send(self, topic: str, key: bytes | None, value: bytes | None, partition: int = -1) -> None:
        """Queue a record, waiting for room if need be."""
        while True:
            try:
                return self.producer.produce(self._prefix + topic, value, key, partition)
            except BufferError:
                self.producer.poll(0.01)
                self.check()

    def flush(self) -> None:
        # No record outlives its delivery timeout, so this returns.
        while self.producer.flush(0.5):
            self.check()
        self.check()

    def check(self) -> None:
        if self._failures:
            raise KafkaException(self._failures[0])

    def _note_failure(self, error: KafkaError | None, _: Message) -> None:
        if error is not None:
            self._failures.append(error)
