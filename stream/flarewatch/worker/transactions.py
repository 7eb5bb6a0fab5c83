"""The one place where a worker writes to Kafka, and so the order of a commit."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from time import monotonic

from confluent_kafka import KafkaException

from flarewatch.settings import Settings
from flarewatch.topics.clients import TIMEOUT_S
from flarewatch.topics.sending import DELIVERY_TIMEOUT_S, ProducerRecord, Sender

_TRANSACTION_RECORDS = 500


class TransactionalWriter:
    """The writer for one partition of one stage. After any exception it must be thrown away.

    Every owner of the partition uses the same transactional id. Opening a writer therefore
    settles the last owner's unfinished transaction and makes the broker refuse its next one, even
    if it is only frozen. Open it *before* reading the checkpoint, and the checkpoint is final.
    """

    def __init__(self, settings: Settings, stage: str, partition: int) -> None:
        self._is_exact = settings.delivery == "exactly-once"
        if not self._is_exact:
            self._sender = Sender(settings)
            return
        self._sender = Sender(
            settings,
            transactional_id=transactional_id(settings, stage, partition),
            transaction_timeout_ms=DELIVERY_TIMEOUT_S * 1000,
        )
        # With no connection yet, the search for the coordinator waits out a half-second timer.
        self._sender.producer.list_topics(timeout=TIMEOUT_S)
        _call_with_retries(self._sender.producer.init_transactions)

    def commit(
        self, outputs: Iterable[ProducerRecord], checkpoint: Iterable[ProducerRecord]
    ) -> None:
        """Publish outputs together with the state and position that account for them.

        A crash before the end leaves neither, so the next owner works the outputs out again. A
        crash after it leaves both, so it does not. Without transactions the outputs go first:
        a crash in between repeats them, under the same ids, and loses none.
        """
        sender = self._sender
        if self._is_exact:
            sender.producer.begin_transaction()
        for messages in (outputs, checkpoint):
            for message in messages:
                sender.send(*message)
            if not self._is_exact:
                sender.flush()
        if self._is_exact:
            _call_with_retries(sender.producer.commit_transaction)

    def write(self, messages: Iterable[ProducerRecord]) -> int:
        """Write more records than one transaction could hold, in order. Returns how many."""
        remaining, count = iter(messages), 0
        while batch := list(islice(remaining, _TRANSACTION_RECORDS)):
            self.commit(batch, ())
            count += len(batch)
        return count

    def close(self) -> None:
        """Drop whatever a failed commit left queued. A fenced producer raises its error again."""
        with suppress(KafkaException):
            self._sender.producer.purge(blocking=False)
            self._sender.producer.poll(0)


def transactional_id(settings: Settings, stage: str, partition: int) -> str:
    return f"{settings.prefix}flarewatch.{stage}.{partition}"


def _call_with_retries(call: Callable[[float], object]) -> None:
    """Make a transactional call, resuming it for as long as librdkafka says that is safe."""
    deadline = monotonic() + DELIVERY_TIMEOUT_S / 2
    while True:
        try:
            call(TIMEOUT_S / 2)
        except KafkaException as error:
            if not error.args[0].retriable() or monotonic() > deadline:
                raise
        else:
            return
