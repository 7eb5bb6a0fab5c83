"""A worker whose stages hang for as long as a file in the given folder says so."""

import os
import sys
import time
from pathlib import Path

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.engine.fleet_monitors import FleetMonitors
from flarewatch.settings import load_settings
from flarewatch.worker import app, view_writer


def hang_while(monitor, flag):
    tick = monitor.tick

    def hanging(self, elapsed_s):
        while flag.exists():
            time.sleep(0.1)
        tick(self, elapsed_s)

    monitor.tick = hanging


def delay_refill_while(flag):
    refill = view_writer.refill

    def delayed(*arguments):
        for count in refill(*arguments):
            while flag.exists():
                time.sleep(0.1)
                yield 0
            yield count

    view_writer.refill = delayed


if __name__ == "__main__":
    hang_while(FleetMonitors, Path(sys.argv[1], "hang-fleet"))
    hang_while(FlightMonitor, Path(sys.argv[1], f"hang-flights-{os.getpid()}"))
    delay_refill_while(Path(sys.argv[1], "hang-refill"))
    app.run_worker(load_settings())
