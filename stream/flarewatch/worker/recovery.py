"""Finds the shards whose checkpoints are unusable, and makes each a new one."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from flarewatch.engine.fleet_monitors import FEEDS, new_fleet_monitors
from flarewatch.errors import LostCheckpointError
from flarewatch.records.base import Record
from flarewatch.records.outputs import Alert, final_revisions
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.reading import find_partitions, new_reader, read_to_end
from flarewatch.topics.sending import ProducerRecord
from flarewatch.worker.checkpoint import MANIFEST_KEY
from flarewatch.worker.disk_dict import DiskDict
from flarewatch.worker.flight_shard import FlightShard
from flarewatch.worker.flights import flights_stage
from flarewatch.worker.lost_checkpoints import ShardId, committed_offsets, read_published
from flarewatch.worker.published import PublishedIndex
from flarewatch.worker.rebuilding import Rebuild, WorkerProgress
from flarewatch.worker.shard import FeedPartition, RecreatedInputError, Shard
from flarewatch.worker.transactions import TransactionalWriter


class Recovered(NamedTuple):
    """What was done for one shard."""

    stage: str
    partition: int
    published: int = 0
    """Records that had not been published before."""
    inspections_without_frames: int = 0
    """They stay open until they are reviewed, but no longer escalate."""
    restarted_inputs: tuple[str, ...] = ()
    """Re-created inputs, now read from their start. If there are any, the state was kept."""


def recover_checkpoints(
    settings: Settings, on_read: Callable[[int], None] = lambda count: None
) -> Iterator[Recovered]:
    """Sound checkpoints are left as they are. `on_read` is given counts of input records."""
    count = prepare_topics(settings, [names.FLIGHT_STAGE, names.FLEET_STAGE])
    spec = flights_stage(settings)

    def open_shard(id_: ShardId, index: PublishedIndex | None = None) -> Shard[Any]:
        if id_.stage == names.FLIGHT_STAGE:
            sources = spec.sources(id_.partition)
            return FlightShard(id_.stage, spec.new_monitor(), settings, sources, count, index)
        found = zip(FEEDS, find_partitions(settings, FEEDS).values(), strict=True)
        sources = [FeedPartition(feed, number) for feed, numbers in found for number in numbers]
        return Shard(id_.stage, new_fleet_monitors(settings, DiskDict), settings, sources, index)

    # Opening every shard first also ends the transactions that dead workers left open.
    lost: dict[ShardId, PublishedIndex] = {}
    flights = [ShardId(names.FLIGHT_STAGE, partition) for partition in range(count)]
    for id_ in (*flights, ShardId(names.FLEET_STAGE, 0)):
        try:
            open_shard(id_).close()
        except RecreatedInputError as error:
            _write(settings, id_, {MANIFEST_KEY: error.manifest})
            yield Recovered(*id_, restarted_inputs=error.sources)
        except LostCheckpointError:
            lost[id_] = PublishedIndex()

    published_s = dict.fromkeys(lost, 0.0)
    shared: list[Record] = []
    for record, written_s, publisher in read_published(settings) if lost else ():
        if publisher is None:
            shared.append(record)
        for id_ in lost.keys() & {publisher} if publisher else lost:
            lost[id_].add(record)
            published_s[id_] = max(published_s[id_], written_s)
    open_codes = {each.code for each in final_revisions(shared) if isinstance(each, Alert)}
    for id_, index in lost.items():
        _erase(settings, id_)
        progress = WorkerProgress(
            committed_offsets(settings, id_.stage), published_s[id_], open_codes
        )
        with closing(open_shard(id_, index)) as shard:
            published = Rebuild(shard, settings, progress).run(on_read)
        yield Recovered(*id_, published, index.count_inspections())


def _erase(settings: Settings, id_: ShardId) -> None:
    """Remove what is left of a checkpoint, its manifest first."""
    with closing(new_reader(settings)) as reader:
        stored = read_to_end(reader, settings.prefix + names.checkpoints(id_.stage), id_.partition)
        keys = [MANIFEST_KEY, *{message.key() or b"" for message in stored}]
    _write(settings, id_, dict.fromkeys(keys))


def _write(settings: Settings, id_: ShardId, entries: dict[bytes, bytes | None]) -> None:
    topic = names.checkpoints(id_.stage)
    with closing(TransactionalWriter(settings, *id_)) as journal:
        journal.write(ProducerRecord(topic, *entry, id_.partition) for entry in entries.items())
