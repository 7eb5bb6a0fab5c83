"""Distinguishes a lost checkpoint from a first start, which has no checkpoint either."""

from collections.abc import Collection, Iterator
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import TopicPartition

from flarewatch.engine.registry import ALL_FEEDS, FLEET_CODES, FLEET_RECORDS
from flarewatch.errors import LostCheckpointError
from flarewatch.records.base import Record
from flarewatch.records.inputs import BY_TAIL, Feed
from flarewatch.records.outputs import Rejected
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import is_embedded, watermarks, with_retries
from flarewatch.topics.clients import TIMEOUT_S, connect, new_consumer, partition_for
from flarewatch.topics.reading import decode_output, find_partitions, read_history


class ShardId(NamedTuple):
    """One partition of one stage."""

    stage: str
    partition: int


class PublishedOutput(NamedTuple):
    """A record on an output topic."""

    record: Record
    written_s: float
    shard: ShardId | None
    """The shard that would publish it, if the record shows that."""


def check_checkpoints(settings: Settings, partitions: int) -> None:
    """Raise if a shard that has published has an empty checkpoint partition. This reads none."""
    admin, cluster = connect(settings)
    if is_embedded(cluster):
        return

    def find_empty(stage: str, count: int) -> set[ShardId]:
        marks = watermarks(admin, cluster.topics[settings.prefix + names.checkpoints(stage)])
        return {ShardId(stage, n) for n, (low, high) in enumerate(marks[:count]) if low == high}

    for stage, count in ((names.FLIGHT_STAGE, partitions), (names.FLEET_STAGE, 1)):
        if empty := find_empty(stage, count):
            # Looking again, as another worker may just have made its first commit.
            shard = find_publisher(settings, stage, empty)
            if shard and shard in find_empty(stage, count):
                raise missing_checkpoint(settings, shard)


def missing_checkpoint(settings: Settings, shard: ShardId) -> LostCheckpointError:
    return LostCheckpointError(
        f"{settings.prefix}{names.checkpoints(shard.stage)}[{shard.partition}] has lost its "
        "checkpoint, and starting without it would repeat alerts that are already published"
    )


def find_publisher(settings: Settings, stage: str, shards: Collection[ShardId]) -> ShardId | None:
    """One of these shards that has published before, if any has.

    Results alone do not show it, as past results can be loaded before any worker has run.
    """
    admin, cluster = connect(settings)

    def was_written(name: str) -> bool:
        topic = cluster.topics.get(settings.prefix + name)
        return topic is not None and any(high for _, high in watermarks(admin, topic))

    if is_embedded(cluster) or not any(map(was_written, names.OUTPUTS)):
        return None
    if not was_written(names.STATUS) and not any(committed_offsets(settings, stage).values()):
        return None
    return next((each.shard for each in read_published(settings) if each.shard in shards), None)


def committed_offsets(settings: Settings, stage: str) -> dict[tuple[str, int], int]:
    """The offsets of the stage's consumer group, by topic and partition: its last checkpoint's."""
    found = find_partitions(settings, ALL_FEEDS)
    inputs = [TopicPartition(topic, n) for topic, numbers in found.items() for n in numbers]
    with closing(new_consumer(settings, stage)) as consumer:
        committed = with_retries(lambda: consumer.committed(inputs, TIMEOUT_S))
    return {(at.topic, at.partition): at.offset for at in committed if at.offset >= 0}


def read_published(settings: Settings) -> Iterator[PublishedOutput]:
    """Every revision on the output topics."""
    (partitions,) = map(len, find_partitions(settings, [Feed.FRAMES]).values())
    for message in read_history(settings, names.OUTPUTS):
        for record in decode_output(message):
            shard = _shard_of(record, settings.prefix, partitions)
            yield PublishedOutput(record, message.timestamp()[1] / 1000, shard)


def _shard_of(record: Record, prefix: str, partitions: int) -> ShardId | None:
    fleet = ShardId(names.FLEET_STAGE, 0)
    if isinstance(record, Rejected):
        is_by_tail = record.source.removeprefix(prefix) in BY_TAIL
        return ShardId(names.FLIGHT_STAGE, record.partition or 0) if is_by_tail else fleet
    if isinstance(record, FLEET_RECORDS) or getattr(record, "code", None) in FLEET_CODES:
        return fleet
    tail = getattr(record, "tail", None)
    return ShardId(names.FLIGHT_STAGE, partition_for(tail, partitions)) if tail else None
