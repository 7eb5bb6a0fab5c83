"""The loop that feeds files to the monitors, as the worker feeds them topics."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from flarewatch.analysis.prefetch import read_all
from flarewatch.engine.fleet_monitors import FleetMonitors
from flarewatch.engine.monitor import Monitor
from flarewatch.errors import BadRecordError, FlarewatchError
from flarewatch.recordings import ReadOptions
from flarewatch.records.base import Record
from flarewatch.records.inputs import BY_TAIL, Feed, InputRecord
from flarewatch.records.outputs import encode, reject

_BATCH_LINES = 10_000

OnFile = Callable[[Path, FlarewatchError | None], None]
"""Called after each file, with the reason if it could not be read."""


def run_files(
    monitor: Monitor,
    paths: Sequence[Path],
    options: ReadOptions,
    on_file: OnFile,
    fleet_monitors: FleetMonitors | None = None,
) -> Iterator[Record]:
    """Yield every revision of every record. A flight may span several files."""
    options = replace(options, extras=options.extras or monitor.reads_extras)
    fleet_monitors = fleet_monitors or FleetMonitors([])
    for path, lines in read_all(paths, options):
        try:
            yield from run_lines(monitor, fleet_monitors, str(path), lines)
        except FlarewatchError as error:
            on_file(path, error)
        else:
            on_file(path, None)
    for each in (monitor, fleet_monitors):
        each.finish()
        yield from _emit(each.drain(), fleet_monitors)


def run_lines(
    monitor: Monitor, fleet_monitors: FleetMonitors, source: str, lines: Iterator[InputRecord]
) -> Iterator[Record]:
    """Yield the outputs for the records of one file, which `source` names."""
    feed, frames = monitor.feed, Feed.FRAMES
    for count, line in enumerate(lines, 1):
        try:
            if line.feed == frames:
                feed(frames, line.data)
            else:
                if line.feed in BY_TAIL:
                    try:
                        feed(line.feed, line.data)
                    except BadRecordError as error:
                        # As on Kafka, the fleet monitors still get what is over one tail's limit.
                        yield reject(str(error), source, None, line.number, line.data)
                if line.feed == Feed.REVIEWS:
                    # A review can only follow what it answers.
                    yield from _emit(monitor.drain(), fleet_monitors)
                fleet_monitors.feed(line.feed, line.data)
        except BadRecordError as error:
            yield reject(str(error), source, None, line.number, line.data)
        if count % _BATCH_LINES == 0:
            yield from _emit(monitor.drain(), fleet_monitors)
    yield from _emit(monitor.drain(), fleet_monitors)


def _emit(outputs: list[Record], fleet_monitors: FleetMonitors) -> Iterator[Record]:
    """Yield outputs and feed them to the fleet monitors, whose own outputs follow, as on Kafka."""
    while outputs := outputs or fleet_monitors.drain():
        yield from outputs
        for record in outputs:
            try:
                fleet_monitors.take(record)
            except BadRecordError as error:
                yield reject(str(error), record.id, None, 0, encode(record))
        outputs = []
