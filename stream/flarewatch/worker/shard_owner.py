"""The base of both stages: it opens and closes shards as the consumer group rebalances."""

import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Generic, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from flarewatch.engine.registry import ALL_FEEDS
from flarewatch.worker import metrics
from flarewatch.worker.shard import Shard

TICK_S = 1.0

S = TypeVar("S", bound=Shard[Any])
log = logging.getLogger(__name__)


class ShardOwner(ABC, Generic[S]):
    """The owner of the shards that a consumer group has assigned to this worker.

    One consumer is a member of the group, and the other reads what follows from its assignment.
    So partitions move only while the member is polled, between batches. The group decides who
    *should* own a partition. Safety does not rest on it, but on the fencing of each shard's writer.
    """

    def __init__(
        self, name: str, member: Consumer, topic: str, reader: Consumer, feeds: tuple[str, ...]
    ) -> None:
        """The member subscribes to `topic`, and the reader is given each shard's `feeds`."""
        self._name, self._member, self._reader, self._feeds = name, member, reader, feeds
        self._shards: dict[int, S] = {}
        self._has_joined = self._is_abandoned = False
        self._ticked_at = time.monotonic()
        member.subscribe(
            [topic], on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=self._on_lost
        )

    def close(self, is_clean: bool) -> None:
        """Leave the group, with a last checkpoint unless something has gone wrong."""
        self._is_abandoned = not is_clean
        try:
            self._release(list(self._shards))
        finally:
            self._is_abandoned = True
            self._member.close()
            self._reader.close()

    @abstractmethod
    def _open_shards(self, assigned: list[TopicPartition]) -> None:
        """Open the shards that come with these partitions, and assign the member."""

    def _hand_over(self, shard: S) -> None:
        self._checkpoint(shard)

    def _checkpoint(self, shard: S) -> None:
        shard.commit(is_full=True)
        # Group offsets are only for Kafka's lag tools: a worker resumes from the checkpoint.
        with suppress(KafkaException):
            self._member.commit(offsets=shard.offsets(*ALL_FEEDS))

    def _elapsed_s(self, now: float) -> float:
        """The time since the last tick, capped, as a frozen process is no silence of its input."""
        return min(now - self._ticked_at, 2 * TICK_S)

    def _on_assign(self, _: Consumer, assigned: list[TopicPartition]) -> None:
        if self._is_abandoned:
            return
        before = set(self._shards)
        self._open_shards(assigned)
        if taken := sorted(self._shards.keys() - before):
            self._reader.incremental_assign(self._offsets([self._shards[each] for each in taken]))
            log.info("took partitions %s of %s", taken, self._name)
        self._has_joined = True

    def _on_revoke(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        self._release([each.partition for each in revoked])

    def _on_lost(self, _: Consumer, lost: list[TopicPartition]) -> None:
        if not self._is_abandoned:
            raise KafkaException(KafkaError(KafkaError._ASSIGNMENT_LOST, "the group timed out"))

    def _release(self, partitions: list[int]) -> None:
        owned = sorted(self._shards.keys() & partitions)
        shards = [self._shards.pop(each) for each in owned]
        try:
            if shards and not self._is_abandoned:
                self._reader.incremental_unassign(self._offsets(shards))
                for shard in shards:
                    self._hand_over(shard)
                log.info("gave up partitions %s of %s", owned, self._name)
        finally:
            for partition in owned:
                metrics.forget_shard(self._name, partition)
            for shard in shards:
                shard.close()

    def _offsets(self, shards: list[S]) -> list[TopicPartition]:
        return [each for shard in shards for each in shard.offsets(*self._feeds)]


def raise_errors(messages: list[Message]) -> list[Message]:
    """Return the messages, or raise the first error that the consumer put among them."""
    if (error := next(filter(None, map(Message.error, messages)), None)) is not None:
        raise KafkaException(error)
    return messages
