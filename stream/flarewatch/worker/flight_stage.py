"""A stage whose keys are shared out over partitions: its input, its clock and its chores."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Generic, NamedTuple

from confluent_kafka import Message, TopicPartition

from flarewatch.errors import FlarewatchError
from flarewatch.settings import Settings
from flarewatch.topics.clients import new_consumer
from flarewatch.topics.sending import ProducerRecord
from flarewatch.topics.statistics import ConsumerStatistics
from flarewatch.worker import metrics
from flarewatch.worker.backlog_buffer import BacklogBuffer
from flarewatch.worker.flight_shard import FlightShard
from flarewatch.worker.shard import FeedPartition, M
from flarewatch.worker.shard_owner import TICK_S, ShardOwner, checked

BATCH_RECORDS = 2_000
BATCH_WAIT_S = 0.05
# Less than a second's work.
_LIVE_LAG_RECORDS = 30_000
# A new chore is not begun after this, as an alert may be waiting behind it.
_CHORES_S = 0.02

Run = tuple[FlightShard[M], str, list[Message]]


class StageSpec(NamedTuple, Generic[M]):
    """A monitor and the feeds that it reads. They have the same partitions and the same keys."""

    name: str
    new_monitor: Callable[[], M]
    lead: str
    """A low-rate feed. It is read first, and the consumer group shares it out."""
    bulk: tuple[str, ...]
    """The other feeds, read in batches by whoever has the same partition of the lead."""
    report: Callable[[M], list[ProducerRecord]]
    """Status records, sent every `status_s`."""
    observe: Callable[[M, int], None]
    """Updates the monitor's own metrics, once a second."""

    def sources(self, partition: int) -> list[FeedPartition]:
        return [FeedPartition(feed, partition) for feed in (self.lead, *self.bulk)]


class FlightMonitorStage(ShardOwner[FlightShard[M]]):
    """The group shares out the lead feed; the bulk feeds follow by manual assignment."""

    def __init__(
        self, spec: StageSpec[M], settings: Settings, partitions: int, vouch: Callable[[int], None]
    ) -> None:
        """`vouch` is called once a second with each partition that is up to date."""
        self._spec, self._settings, self._partitions = spec, settings, partitions
        self._vouch = vouch
        self._holding = BacklogBuffer()
        self._feed_of = {settings.prefix + feed: feed for feed in (spec.lead, *spec.bulk)}
        self._statistics = ConsumerStatistics()
        # If unread input has been deleted, start afresh: a shard counts the loss as it opens.
        config = self._statistics.config | {"auto_offset_reset": "error"}
        member, reader = (new_consumer(settings, spec.name, **config) for _ in range(2))
        super().__init__(spec.name, member, settings.prefix + spec.lead, reader, spec.bulk)

    @property
    def is_up(self) -> bool:
        return self._has_joined and self._statistics.is_connected

    def poll(self) -> list[Run[M]]:
        """The next records for each shard."""
        runs = self._sort(self._reader.consume(BATCH_RECORDS, BATCH_WAIT_S))
        for _ in range(BATCH_RECORDS):
            if (message := self._member.poll(0)) is None:
                break
            runs += self._sort([message])
        return runs

    def apply(self, batch: list[Run[M]]) -> None:
        """Feed a batch to its monitors, and commit what they say."""
        for shard, feed, messages in batch:
            # What was read for a shard that has since moved is for its new owner.
            if self._shards.get(shard.partition) is shard:
                self._holding.add(shard.partition, feed, messages)
        is_tick = time.monotonic() - self._ticked_at >= TICK_S
        # One partition's backlog must not stop the clocks of the others.
        due = set(filter(self._is_live, self._shards)) if is_tick else set()
        for partition, held in self._holding.release(self._is_backlog(batch), due):
            shard = self._shards[partition]
            for source in shard.sources:
                shard.feed(source, held.get(source.feed, ()))
            shard.commit()
        if is_tick:
            now = time.monotonic()
            self._check_width(*self._statistics.widest_topic())
            for shard in self._shards.values():
                self._tick(shard, self._elapsed_s(now))
            self._ticked_at = now
        self._do_chores()

    def _is_backlog(self, batch: list[Run[M]]) -> bool:
        """A large live fleet fills its batches too, but leaves little unread."""
        is_full = sum(len(messages) for *_, messages in batch) >= BATCH_RECORDS
        lags = (self._statistics.lag(each, len(self._shards)) or 0 for each in self._shards)
        return is_full and sum(lags) > _LIVE_LAG_RECORDS

    def _is_live(self, partition: int) -> bool:
        lag = self._statistics.lag(partition)
        return lag is not None and lag <= _LIVE_LAG_RECORDS

    def _sort(self, messages: list[Message]) -> list[Run[M]]:
        """Messages come in long runs from one partition, so this does no Python work for each."""
        return [
            (self._shards[partition], self._feed_of[topic or ""], list(run))
            for topic, of_topic in groupby(checked(messages), Message.topic)
            for partition, run in groupby(of_topic, Message.partition)
            if partition in self._shards
        ]

    def _tick(self, shard: FlightShard[M], elapsed_s: float) -> None:
        """Silence counts only when up to date: in an outage or a backlog, frames may yet come."""
        labels = (self._name, shard.partition)
        if (lag := self._statistics.lag(shard.partition, len(self._shards))) is not None:
            metrics.LAG.labels(*labels).set(lag)
        if self._is_live(shard.partition) and not shard.is_recovering:
            shard.monitor.tick(elapsed_s)
            self._vouch(shard.partition)
        shard.commit()
        self._spec.observe(shard.monitor, shard.partition)
        # Last, as the demo takes a new age to mean that the other gauges are new too.
        metrics.CHECKPOINT_AGE.labels(*labels).set(time.monotonic() - shard.checkpointed_at)

    def _do_chores(self) -> None:
        """Full checkpoints and statuses, the most overdue first."""
        now, settings, shards = time.monotonic(), self._settings, self._shards.values()
        chores = [(s.checkpointed_at + settings.checkpoint_s, s, self._checkpoint) for s in shards]
        chores += [(s.reported_at + settings.status_s, s, self._report) for s in shards]
        for due, shard, chore in sorted(chores, key=lambda each: each[0]):
            if due > now or time.monotonic() - now > _CHORES_S:
                return
            chore(shard)

    def _report(self, shard: FlightShard[M]) -> None:
        shard.reported_at = time.monotonic()
        shard.commit(others=self._spec.report(shard.monitor))

    def _check_width(self, partitions: int, topic: str) -> None:
        """Carrying on would leave the new partitions unread, with nothing to show for it."""
        if partitions > self._partitions:
            raise FlarewatchError(
                f"{topic} has grown from {self._partitions} to {partitions} partitions, which "
                "parts aircraft from their state: start again under a new prefix"
            )

    def _take(self, places: list[TopicPartition]) -> None:
        partitions, lead = [place.partition for place in places], self._spec.lead
        self._check_width(max(partitions, default=0) + 1, self._settings.prefix + lead)
        with ThreadPoolExecutor(8) as pool:
            shards = list(pool.map(self._open, partitions))
        self._member.incremental_assign([place for shard in shards for place in shard.places(lead)])

    def _open(self, partition: int) -> FlightShard[M]:
        spec, sources = self._spec, self._spec.sources(partition)
        shard = FlightShard(
            spec.name, spec.new_monitor(), self._settings, sources, self._partitions
        )
        self._shards[partition] = shard
        return shard

    def _hand_over(self, shard: FlightShard[M]) -> None:
        self._holding.discard(shard.partition)
        self._report(shard)
        self._checkpoint(shard)
