"""The ways by which trials reach the product. Each gives the final revision of every record."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import flarewatch
from benchmarks.sensor_faults.trials import Trial
from flarewatch.analysis.api import new_monitor
from flarewatch.errors import BadRecordError
from flarewatch.records.base import Record
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import final_revisions
from flarewatch.settings import Settings
from flarewatch.topics.replay import ReplayRecord


def through_files(trials: Iterable[Trial]) -> list[Record]:
    """One JSON Lines file for each trial, given to `analyze`."""
    with TemporaryDirectory() as folder:
        for trial in trials:
            Path(folder, f"{trial.tail}.jsonl").write_bytes(b"\n".join(trial.frames))
        return flarewatch.analyze(folder)


def through_monitor(trials: Iterable[Trial]) -> list[Record]:
    """The worker's monitor with no Kafka. Unlike a file's, its frames are not sorted first."""
    monitor = new_monitor(Settings())
    for trial in trials:
        for frame in trial.frames:
            with suppress(BadRecordError):
                monitor.feed(Feed.FRAMES, frame)
    monitor.finish()
    return list(final_revisions(monitor.drain()))


def through_worker(trials: Iterable[Trial], cluster) -> list[Record]:
    """A real worker on Apache Kafka. `cluster` is the test suite's, with a worker started."""
    for trial in trials:
        cluster.send(
            [ReplayRecord(None, Feed.FRAMES, trial.tail.encode(), frame) for frame in trial.frames]
        )
    cluster.wait_until_done()
    return list(final_revisions(cluster.outputs()))
