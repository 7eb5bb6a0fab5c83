"""Every revision of every record for the demo's input and some files: python -m benchmarks.outputs

A change that should alter no result must leave this output the same, byte for byte.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from flarewatch.analysis.api import new_monitor
from flarewatch.analysis.run import run_files, run_lines
from flarewatch.demo.scenario import DemoScenario
from flarewatch.engine.fleet_monitors import new_fleet_monitors
from flarewatch.recordings import ReadOptions
from flarewatch.records.base import Record
from flarewatch.records.inputs import InputRecord
from flarewatch.records.outputs import encode
from flarewatch.settings import Settings


def outputs(paths: list[Path]) -> Iterator[Record]:
    demo, monitor, fleet = DemoScenario(), new_monitor(Settings()), new_fleet_monitors(Settings())
    sent = enumerate([*demo.opening, *demo.past, *demo.arrivals], 1)
    yield from run_lines(monitor, fleet, "demo", (InputRecord(r.feed, n, r.data) for n, r in sent))
    yield from run_files(monitor, [], ReadOptions(), print, fleet)
    for path in paths:
        monitor, fleet = new_monitor(Settings()), new_fleet_monitors(Settings())
        yield from run_files(monitor, [path], ReadOptions(), print, fleet)


if __name__ == "__main__":
    for record in outputs([*map(Path, sys.argv[1:])]):
        print(encode(record).decode())
