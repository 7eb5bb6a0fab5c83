"""A consumer group's starting offsets, and the backup that outlives Kafka's own copy.

Kafka deletes the offsets of a group that has had no member for `offsets.retention.minutes`. It
would then pass for a new group, and skip its backlog or repeat its whole history.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError
from confluent_kafka import KafkaError, KafkaException

from flarewatch.errors import FlarewatchError, UnreachableError
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.async_clients import AsyncProducer
from flarewatch.topics.clients import connect, explain
from flarewatch.topics.reading import read_history

Start = Literal["beginning", "now"]
Offsets = dict[TopicPartition, int]

log = logging.getLogger(__name__)


class SavedOffset(msgspec.Struct, frozen=True):
    """One record of the backup topic. Its key is `group/topic/partition`."""

    offset: int
    t: float
    """When it was saved."""
    format: Literal[1] = 1


class OffsetBackup:
    """A copy of one group's committed offsets, in a compacted topic."""

    def __init__(self, settings: Settings, group: str) -> None:
        self._settings, self.group = settings, group
        self._producer = AsyncProducer(settings)
        self._saved: Offsets = {}
        self._has_warned = False

    async def create_topic(self) -> None:
        """Create the topic if need be: a consumer may be upgraded before the workers."""
        _, cluster = await asyncio.to_thread(connect, self._settings)
        if self._settings.prefix + names.OFFSETS not in cluster.topics:
            # If the user may not create topics, the first `save` says what follows.
            with suppress(FlarewatchError):
                await asyncio.to_thread(prepare_topics, self._settings)

    async def read(self, partitions: list[TopicPartition]) -> dict[TopicPartition, SavedOffset]:
        latest = await asyncio.to_thread(self._read_latest)
        try:
            return {
                partition: msgspec.json.decode(value, type=SavedOffset)
                for partition in partitions
                if (value := latest.get(self._key(partition)))
            }
        except (ValueError, RecursionError) as error:
            raise FlarewatchError(f"cannot read the offsets of {self.group}: {error}") from None

    async def save(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Write the offsets that have changed. After a failure, the next call tries again."""
        try:
            for partition, offset in offsets.items() - self._saved.items():
                value = msgspec.json.encode(SavedOffset(offset, time.time()))
                await self._producer.send(names.OFFSETS, self._key(partition), value)
                self._saved[partition] = offset
            self._has_warned = False
        except FlarewatchError as error:
            if not self._has_warned:
                need = f"Kafka must be up, and let this user read and write {names.OFFSETS}"
                log.warning("cannot back up the offsets of %s (%s): %s", self.group, need, error)
            self._has_warned = True

    async def close(self) -> None:
        await self._producer.close()

    def _key(self, partition: TopicPartition) -> bytes:
        return f"{self.group}/{partition.topic}/{partition.partition}".encode()

    def _read_latest(self) -> dict[bytes | None, bytes | None]:
        """The backup topic by key. It is empty if absent or forbidden, but an outage raises."""
        try:
            return {m.key(): m.value() for m in read_history(self._settings, [names.OFFSETS])}
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise UnreachableError(f"Kafka: {explain(error)}") from None
        except FlarewatchError as error:
            if isinstance(error, UnreachableError):
                raise
        return {}


async def start_offsets(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition], start: Start
) -> Offsets:
    """The offsets at which a consumer with none committed begins."""
    find = consumer.end_offsets if start == "now" else consumer.beginning_offsets
    return dict(await find(partitions))


async def prepare_group(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition], start: Start, backup: OffsetBackup
) -> Offsets:
    """Give a group an offset on every partition: Kafka's, else the backup's, else `start`.

    `consumer` is assigned every partition by hand, and has not joined the group.
    """
    await backup.create_topic()
    committed = {each: await consumer.committed(each) for each in partitions}
    offsets = {each: offset for each, offset in committed.items() if offset is not None}
    if missing := [each for each in partitions if each not in offsets]:
        restored = await _restore(consumer, missing, backup)
        # A partition that a known group has never seen is new, and all of it is unread.
        start = "beginning" if offsets or restored else start
        offsets |= await start_offsets(consumer, missing, start) | restored
        # It is refused if the group has members. This one then commits once it has joined.
        with suppress(CommitFailedError):
            await consumer.commit({each: offsets[each] for each in missing})
    await backup.save(offsets)
    return offsets


async def _restore(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition], backup: OffsetBackup
) -> Offsets:
    if not (saved := await backup.read(partitions)):
        return {}
    log.info("Kafka has forgotten the group %s, which resumes from its backup", backup.group)
    # What was written after the backup is unread, even in a topic that has been made anew.
    later = await consumer.offsets_for_times({each: s.t * 1000 for each, s in saved.items()})
    return {each: min(s.offset, (later[each] or s).offset) for each, s in saved.items()}
