"""Feeds files to the flight monitor, as the worker feeds it topics."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from flarewatch.analysis.prefetch import read_all
from flarewatch.errors import BadRecordError, FlarewatchError
from flarewatch.monitors.base import Monitor
from flarewatch.recordings import ReadOptions
from flarewatch.records.inputs import Line
from flarewatch.records.outputs import Output, reject

_BATCH_LINES = 10_000

OnFile = Callable[[Path, FlarewatchError | None], None]
"""Called after each file, with the reason if it could not be read."""


def run_files(
    monitor: Monitor, paths: Sequence[Path], options: ReadOptions, on_file: OnFile
) -> Iterator[Output]:
    """Every revision of every record. One monitor sees all files, so a flight may span several."""
    options = replace(options, extras=options.extras or monitor.reads_extras)
    for path, lines in read_all(paths, options):
        try:
            yield from _run_lines(monitor, str(path), lines)
        except FlarewatchError as error:
            on_file(path, error)
        else:
            on_file(path, None)
    monitor.finish()
    yield from monitor.drain()


def _run_lines(monitor: Monitor, source: str, lines: Iterator[Line]) -> Iterator[Output]:
    feed = monitor.feed
    for count, line in enumerate(lines, 1):
        try:
            feed(line.feed, line.data)
        except BadRecordError as error:
            yield reject(str(error), source, None, line.number, line.data)
        if count % _BATCH_LINES == 0:
            yield from monitor.drain()
    yield from monitor.drain()
