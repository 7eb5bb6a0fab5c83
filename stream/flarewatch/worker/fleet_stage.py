"""The fleet stage: one worker at a time gives the fleet monitors every partition of their feeds.

The world's airlines fly about one flight a second, so one owner is ample, and no record has to be
keyed again.
"""

import heapq
import time
from collections import defaultdict
from itertools import groupby

from confluent_kafka import OFFSET_END, KafkaException, Message, TopicPartition

from flarewatch.engine.fleet_monitors import FEEDS, FleetMonitors, new_fleet_monitors
from flarewatch.errors import UnreachableError
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.clients import TIMEOUT_S, new_consumer
from flarewatch.topics.reading import find_partitions
from flarewatch.worker import metrics
from flarewatch.worker.disk_dict import DiskDict
from flarewatch.worker.shard import FeedPartition, Shard
from flarewatch.worker.shard_owner import TICK_S, ShardOwner, checked

NAME = names.FLEET_STAGE
_BATCH_RECORDS = 2_000
_BATCH_WAIT_S = 0.25
_SURVEY_S = 60.0


class FleetStage(ShardOwner[Shard[FleetMonitors]]):
    """The owner is whoever the group gives the first partition of the stage's checkpoints."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ends: list[TopicPartition] = []
        """The ends of the sources just after the last tick."""
        self._surveyed_at = time.monotonic()
        # Small fetches keep the partitions of a backlog roughly abreast.
        reader = new_consumer(
            settings, NAME, auto_offset_reset="error", max_partition_fetch_bytes=256 * 1024
        )
        topic = settings.prefix + names.checkpoints(NAME)
        super().__init__(NAME, new_consumer(settings, NAME), topic, reader, FEEDS)

    @property
    def is_up(self) -> bool:
        return self._has_joined

    def poll(self) -> list[Message]:
        self._member.poll(0 if self._shards else _BATCH_WAIT_S)
        return checked(self._reader.consume(_BATCH_RECORDS, _BATCH_WAIT_S)) if self._shards else []

    def apply(self, batch: list[Message]) -> None:
        if (shard := self._shards.get(0)) is None:
            return
        runs = defaultdict(list)
        for message in batch:
            runs[self._source_of(message)].append(message)
        as_written = heapq.merge(*runs.values(), key=lambda message: message.timestamp()[1])
        for source, run in groupby(as_written, self._source_of):
            shard.feed(source, list(run))
        now = time.monotonic()
        is_tick = now - self._ticked_at >= TICK_S and self._observe_lag(shard) == 0
        if is_tick:
            shard.monitor.tick(self._elapsed_s(now))
        if now - shard.checkpointed_at >= self._settings.checkpoint_s:
            self._checkpoint(shard)
        else:
            shard.commit()
        if is_tick:
            self._ticked_at = now
            self._survey(shard, now)
            metrics.TICKS.inc()

    def _take(self, places: list[TopicPartition]) -> None:
        self._member.incremental_assign(places)
        self._member.pause(places)
        if any(place.partition == 0 for place in places):
            fleet_monitors = new_fleet_monitors(self._settings, DiskDict)
            shard = Shard(NAME, fleet_monitors, self._settings, self._find_sources())
            self._shards[0] = shard
            self._survey(shard, self._surveyed_at)

    def _observe_lag(self, shard: Shard[FleetMonitors]) -> int:
        """The reader's position, unlike the shard's, moves past the markers of transactions."""
        fed = shard.places(*FEEDS)
        read = self._reader.position(fed)
        lag = sum(
            max(end.offset - max(one.offset, other.offset), 0)
            for end, one, other in zip(self._ends, fed, read, strict=True)
        )
        metrics.LAG.labels(NAME, 0).set(lag)
        metrics.CHECKPOINT_AGE.labels(NAME, 0).set(time.monotonic() - shard.checkpointed_at)
        return lag

    def _survey(self, shard: Shard[FleetMonitors], now: float) -> None:
        places = [TopicPartition(p.topic, p.partition, OFFSET_END) for p in shard.places(*FEEDS)]
        self._ends = self._reader.offsets_for_times(places, TIMEOUT_S)
        if (error := next(filter(None, (end.error for end in self._ends)), None)) is not None:
            raise KafkaException(error)
        if now - self._surveyed_at >= _SURVEY_S:
            self._surveyed_at = now
            if self._find_sources() != shard.sources:
                raise UnreachableError("a topic has gained partitions")

    def _find_sources(self) -> list[FeedPartition]:
        partitions = find_partitions(self._settings, FEEDS).values()
        return [
            FeedPartition(f, each) for f, of in zip(FEEDS, partitions, strict=True) for each in of
        ]

    def _source_of(self, message: Message) -> FeedPartition:
        topic = (message.topic() or "").removeprefix(self._settings.prefix)
        return FeedPartition(topic, message.partition() or 0)
