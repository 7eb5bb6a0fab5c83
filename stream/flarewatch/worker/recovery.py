"""Finds the shards whose checkpoints are unusable, and makes each a new one."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import msgspec

from flarewatch.aircraft.outages import OUTAGE_KEY
from flarewatch.errors import LostCheckpointError
from flarewatch.records.outputs import Alert, final_revisions
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.reading import decode_output, new_reader, read_history, read_to_end
from flarewatch.topics.sending import ProducerRecord
from flarewatch.worker.checkpoint import MANIFEST_KEY
from flarewatch.worker.fleet_stage import open_fleet_shard
from flarewatch.worker.flight_shard import FlightShard
from flarewatch.worker.flights import flight_monitor_factory
from flarewatch.worker.lost_checkpoints import ShardId, committed_offsets, read_published
from flarewatch.worker.published import PublishedIndex
from flarewatch.worker.rebuilding import Rebuild, WorkerProgress, is_feed_outage
from flarewatch.worker.shard import RecreatedInputError, Shard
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
    """Rebuild each lost checkpoint, and keep the sound. `on_read` gets counts of input records."""
    count = prepare_topics(settings, [names.FLIGHT_STAGE, names.FLEET_STAGE])
    new_monitor = flight_monitor_factory(settings)

    def open_shard(id_: ShardId, index: PublishedIndex | None = None) -> Shard[Any]:
        if id_.stage == names.FLEET_STAGE:
            return open_fleet_shard(settings, index)
        return FlightShard(new_monitor(), settings, id_.partition, count, index)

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
    for record, written_s, publisher in read_published(settings) if lost else ():
        for id_ in lost.keys() & {publisher} if publisher else lost:
            lost[id_].add(record)
            published_s[id_] = max(published_s[id_], written_s)
    outages = _read_open_outages(settings)
    for id_, index in lost.items():
        _erase(settings, id_)
        progress = WorkerProgress(committed_offsets(settings, id_.stage), published_s[id_], outages)
        with closing(open_shard(id_, index)) as shard:
            published = Rebuild(shard, settings, progress).run(on_read)
        yield Recovered(*id_, published, index.count_inspections())
    if outages:
        _assign_outages(outages, flights, open_shard)


def _read_open_outages(settings: Settings) -> dict[str, Alert]:
    alerts = (r for each in read_history(settings, [names.ALERTS]) for r in decode_output(each))
    standing = final_revisions(filter(is_feed_outage, alerts))
    return {alert.id: alert for alert in standing if isinstance(alert, Alert)}


def _assign_outages(
    outages: dict[str, Alert], shards: list[ShardId], open_shard: Callable[[ShardId], Shard[Any]]
) -> None:
    """Give each open `feed_outage` alert to one shard, which resolves it when frames arrive.

    A rebuild seldom raises the same alert again: it sees one partition where the worker saw many,
    and the frames may have expired.
    """
    unowned, free = dict(outages), []
    for id_ in shards:
        with closing(open_shard(id_)) as shard:
            saved = shard.monitor.snapshot(OUTAGE_KEY).get("alert")
        if not (saved and unowned.pop(msgspec.msgpack.decode(saved, type=Alert).id, None)):
            free.append(id_)
    for alert, id_ in zip(unowned.values(), free, strict=False):
        with closing(open_shard(id_)) as shard:
            monitor, parts = shard.monitor, {"alert": msgspec.msgpack.encode(alert)}
            monitor.restore(OUTAGE_KEY, parts, monitor.state_version)
            monitor.changed.add(OUTAGE_KEY)
            shard.commit(is_full=True)


def _erase(settings: Settings, id_: ShardId) -> None:
    """Remove what is left of a checkpoint, its manifest first."""
    with closing(new_reader(settings)) as reader:
        stored = read_to_end(reader, settings.prefix + names.checkpoints(id_.stage), id_.partition)
        keys = [MANIFEST_KEY, *{message.key() or b"" for message in stored}]
    _write(settings, id_, dict.fromkeys(keys))


def _write(settings: Settings, id_: ShardId, entries: dict[bytes, bytes | None]) -> None:
    topic = names.checkpoints(id_.stage)
    with closing(TransactionalWriter(settings, *id_)) as writer:
        writer.write(ProducerRecord(topic, *entry, id_.partition) for entry in entries.items())
