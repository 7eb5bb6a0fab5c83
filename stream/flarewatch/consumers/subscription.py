"""A reader of one output topic, alone or as a consumer group that resumes where it stopped.

A group's committed offset never passes a record that has not been acknowledged, so a crash can
repeat records but cannot skip one. Records may be acknowledged in any order.
"""

import asyncio
import logging
import re
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    InconsistentGroupProtocolError,
    InvalidSessionTimeoutError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
    TopicAuthorizationFailedError,
)

from flarewatch.consumers.offsets import OffsetBackup, Offsets, Start, prepare_group, start_offsets
from flarewatch.engine.registry import read_output
from flarewatch.errors import FlarewatchError, UnreachableError
from flarewatch.records.base import Record
from flarewatch.settings import Settings
from flarewatch.topics.async_clients import CLIENT_ERRORS, describe, new_async_consumer, stop_client
from flarewatch.topics.clients import TIMEOUT_S
from flarewatch.topics.reading import find_partitions

_BATCH_SIZE = 200
_POLL_MS = 100
_COMMIT_S = 0.5
# An older backup only repeats a few more records, and only once Kafka has forgotten the group.
_BACKUP_S = 10.0
_RETRY_S = 1.0
_FATAL_ERRORS = (
    GroupAuthorizationFailedError,
    TopicAuthorizationFailedError,
    InvalidSessionTimeoutError,
)

log = logging.getLogger(__name__)


class Message(NamedTuple):
    """A decoded record, and its place in the topic."""

    record: Record
    partition: TopicPartition
    offset: int


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    """An aiokafka consumer that outlasts outages. `start` applies with no saved offset.

    It raises only `FlarewatchError`. Use it on one event loop, which must not be blocked.
    """

    def __init__(self, settings: Settings, topic: str, group: str | None, start: Start) -> None:
        if group is not None and not re.fullmatch(r"[\w.-]{1,100}", group, re.ASCII):
            raise FlarewatchError(f"bad group {group!a}: use up to 100 letters, digits and _.-")
        self._settings, self._topic, self._start = settings, topic, start
        self._group = group and f"consumers.{group}"
        self._name = f"the group {group}" if group else "a reader"
        self._backup = OffsetBackup(settings, group) if group else None
        self._outage_timeout_s = 2 * TIMEOUT_S + settings.group_timeout_s
        self._consumer: AIOKafkaConsumer | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._initial: Offsets = {}
        # Of the partitions that it holds: the next offset to fetch, and those handed out before it.
        self._positions: Offsets = {}
        self._unacknowledged: dict[TopicPartition, dict[int, None]] = {}
        self._committed: Offsets = {}
        self._lagging: set[TopicPartition] | None = None
        self._is_assigned = False
        self._closing: asyncio.Task[None] | None = None
        self._silent_s, self._reconnect_at_s = 0.0, self._outage_timeout_s
        self._problem: str | None = None

    async def open(self) -> None:
        """Find where to start. Once this returns, no later record can be missed."""
        # librdkafka names the cause of a failed connection, which aiokafka only logs.
        found = await asyncio.to_thread(find_partitions, self._settings, [self._topic])
        partitions = [TopicPartition(name, number) for name in found for number in found[name]]
        try:
            async with asyncio.timeout(self._outage_timeout_s + 2 * TIMEOUT_S):
                self._initial = await self._find_initial_offsets(partitions)
        except CLIENT_ERRORS as error:
            raise UnreachableError(f"Kafka: {describe(error)}") from None
        if self._backup is None:
            self._positions = dict(self._initial)
        elif not self._closing:
            loops = self._commit_regularly(), self._back_up_regularly(self._backup)
            self._tasks = list(map(asyncio.create_task, loops))

    async def is_caught_up(self) -> bool:
        """Whether each of its partitions has been read to the end once. Raises if Kafka is gone."""
        if self._lagging != set() and self._silent_s > self._outage_timeout_s:
            topic = self._settings.prefix + self._topic
            raise UnreachableError(f"nothing came from {topic} for {self._outage_timeout_s:.0f} s")
        return self._lagging == set()

    async def poll(self) -> list[Message]:
        """The next records, or none after a short wait. It reconnects whenever it must."""
        if self._closing:
            raise FlarewatchError("the client is closed")
        began, messages = time.monotonic(), []
        try:
            consumer = self._consumer or await self._connect()
            messages = await self._fetch(consumer)
            if messages or self._is_connected(consumer):
                self._silent_s, self._reconnect_at_s, self._problem = (
                    0.0,
                    self._outage_timeout_s,
                    None,
                )
                return messages
            if self._silent_s > self._reconnect_at_s:
                # aiokafka never returns to the bootstrap servers by itself.
                self._reconnect_at_s += self._outage_timeout_s
                raise TimeoutError
        except _FATAL_ERRORS as error:
            raise UnreachableError(f"Kafka: {describe(error)}") from None
        except CLIENT_ERRORS as error:
            self._log_outage(error)
            await self._disconnect()
            await asyncio.sleep(_RETRY_S)
        self._silent_s += time.monotonic() - began
        return messages

    async def acknowledge(self, *messages: Message) -> None:
        """Note that records have been handled, so that the group need not see them again."""
        for _, partition, offset in messages:
            self._unacknowledged.get(partition, {}).pop(offset, None)

    async def close(self) -> None:
        """Commit, and leave the group. It may be called twice, and after a failure to open."""
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def on_partitions_revoked(self, _: Collection[TopicPartition]) -> None:
        await self._commit()
        self._is_assigned = False

    def on_partitions_assigned(self, partitions: Collection[TopicPartition]) -> None:
        """Resume the partitions that come back after a rebalance, which revokes them all."""
        if self._consumer is None:
            return
        kept = self._positions.keys() & partitions
        self._positions = {each: self._positions[each] for each in kept}
        self._unacknowledged = {each: self._unacknowledged.get(each, {}) for each in partitions}
        self._committed = {}
        caught_up = set() if self._lagging is None else kept - self._lagging
        self._lagging = set(partitions) - caught_up
        self._is_assigned = True
        for partition, offset in self._positions.items():
            self._consumer.seek(partition, offset)

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        is_committed = await self._commit()
        await self._disconnect()
        if self._backup is not None:
            if is_committed:
                await self._backup.save(self._committed)
            await self._backup.close()

    async def _find_initial_offsets(self, partitions: list[TopicPartition]) -> Offsets:
        consumer = new_async_consumer(self._settings, self._group)
        try:
            await consumer.start()
            consumer.assign(partitions)
            consumer.pause(*partitions)
            if self._backup is None:
                return await start_offsets(consumer, partitions, self._start)
            return await prepare_group(consumer, partitions, self._start, self._backup)
        finally:
            await stop_client(consumer)

    async def _connect(self) -> AIOKafkaConsumer:
        consumer = self._consumer = new_async_consumer(self._settings, self._group)
        await consumer.start()
        if self._group:
            consumer.subscribe([self._settings.prefix + self._topic], listener=self)
        else:
            consumer.assign(list(self._initial))
            self.on_partitions_assigned(self._initial)
        return consumer

    async def _disconnect(self) -> None:
        consumer, self._consumer, self._is_assigned = self._consumer, None, False
        if consumer is not None:
            await stop_client(consumer)

    async def _fetch(self, consumer: AIOKafkaConsumer) -> list[Message]:
        batches = {}
        try:
            # During a rebalance, `getmany` ignores its own timeout.
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_S):
                    batches = await consumer.getmany(timeout_ms=_POLL_MS, max_records=_BATCH_SIZE)
        except NoOffsetForPartitionError as error:
            (partition,) = error.args
            consumer.seek(partition, self._initial.get(partition, 0))
        except OffsetOutOfRangeError as error:
            for partition, offset in error.args[0].items():
                await self._seek_to_retained(consumer, partition, offset)
        messages = [m for batch in batches.values() for each in batch for m in _decode(each)]
        for _, partition, offset in messages if self._group else ():
            self._unacknowledged[partition][offset] = None
        for partition in consumer.assignment():
            # Known only after a fetch, so `position` has no need to wait.
            if (end := consumer.last_stable_offset(partition)) is not None:
                self._positions[partition] = await consumer.position(partition)
                if self._lagging and self._positions[partition] >= end:
                    self._lagging.discard(partition)
        return messages

    async def _seek_to_retained(
        self, consumer: AIOKafkaConsumer, partition: TopicPartition, offset: int
    ) -> None:
        """Seek to the oldest record that the partition still has, and log what is lost."""
        first = (await consumer.beginning_offsets([partition]))[partition]
        if offset < first:
            what = f"up to {first - offset:,} unread records were deleted, and are lost to it"
        else:
            what = "the partition has been truncated or made anew, so it is read again"
        place = f"{partition.topic}[{partition.partition}] offset {offset}"
        log.error("%s was at %s: %s", self._name, place, what)
        if partition in consumer.assignment():
            consumer.seek(partition, first)
            self._positions[partition] = first

    def _is_connected(self, consumer: AIOKafkaConsumer) -> bool:
        """Whether each partition's leader has answered a fetch lately, if only with nothing."""
        since_ms = (time.time() - TIMEOUT_S) * 1000
        answered_ms = map(consumer.last_poll_timestamp, consumer.assignment())
        return self._is_assigned and all((each or 0) > since_ms for each in answered_ms)

    async def _commit(self) -> bool:
        """Commit, and return whether Kafka has the offsets. The next commit covers a failure."""
        if not (self._group and self._consumer and self._is_assigned):
            return False
        offsets = {
            partition: next(iter(self._unacknowledged[partition]), position)
            for partition, position in self._positions.items()
        }
        if offsets != self._committed:
            with suppress(*CLIENT_ERRORS):
                async with asyncio.timeout(TIMEOUT_S):
                    await self._consumer.commit(offsets)
                self._committed = offsets
        return offsets == self._committed

    async def _commit_regularly(self) -> None:
        while True:
            await asyncio.sleep(_COMMIT_S)
            await self._commit()

    async def _back_up_regularly(self, backup: OffsetBackup) -> None:
        while True:
            await asyncio.sleep(_BACKUP_S)
            await backup.save(self._committed)

    def _log_outage(self, error: BaseException) -> None:
        problem = self._settings.redact(describe(error))
        if isinstance(error, InconsistentGroupProtocolError):
            problem = "its group has a member from an older release, or of another client"
        if problem != self._problem:
            log.warning("%s is waiting for Kafka: %s", self._name, problem)
        self._problem = problem


def _decode(message: ConsumerRecord) -> list[Message]:
    """The record in a message, or nothing if something else wrote to the topic."""
    partition = TopicPartition(message.topic, message.partition)
    try:
        return [Message(read_output(message.value or b""), partition, message.offset)]
    except (ValueError, RecursionError) as error:
        place = f"{message.topic}[{message.partition}] offset {message.offset}"
        log.warning("skipped an unreadable record at %s: %s", place, error)
        return []
