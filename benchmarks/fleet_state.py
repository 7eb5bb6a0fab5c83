"""The size of the fleet monitors' state, on simulated flights.

python -m benchmarks.fleet_state flights 600 1200 2400 4800    one tail's checkpoint
python -m benchmarks.fleet_state tails 100000                  a large fleet's fuel ledger
"""

import resource
import sys
import time
from collections import Counter

from msgspec.structs import replace

from flarewatch.engine.fleet_monitors import new_fleet_monitors
from flarewatch.features.fuel.ledger.monitor import LedgerMonitor
from flarewatch.records.delays import Weather
from flarewatch.records.events import FlightEvent
from flarewatch.settings import Settings
from flarewatch.worker.disk_dict import DiskDict
from tests.features.learning import START_T, alert_on, landing, verdict


def flight_records(number):
    """Twelve a day, each with a reviewed alert, and one in two with an ignored fuel alert."""
    route = {"origin": "KSEA", "destination": "KPDX", "tail": "N1", "flight": f"XA{number % 4}"}
    landed = landing(number, 120 * number, route)
    t, alert = landed.t - 3600, alert_on(landed)
    plan = FlightEvent(event="schedule", t=t, **route)
    return [
        plan,
        Weather("KSEA", t - 600),
        replace(plan, event="off_block", fuel_kg=6000),
        landed,
        alert,
        verdict(alert, number % 3 == 0),
        replace(plan, event="on_block", t=t + 4000, fuel_kg=3000 + 4000 * (number % 2)),
    ]


def saved_bytes(counts, settings):
    """By monitor, after each count of one tail's flights."""
    fleet_monitors, saved, sizes = new_fleet_monitors(settings), {}, []
    for number in range(max(counts)):
        for record in flight_records(number):
            fleet_monitors.take(record)
        if number % 32 == 31:
            for _ in range(7):
                fleet_monitors.tick(1)
        while outputs := fleet_monitors.drain():
            for record in outputs:
                fleet_monitors.take(record)
        if number + 1 in counts:
            saved |= {
                key: sum(map(len, fleet_monitors.snapshot(key).values()))
                for key in fleet_monitors.changed
            }
            fleet_monitors.changed.clear()
            sizes.append(Counter())
            for key, size in saved.items():
                sizes[-1][key.partition("/")[0]] += size
    return sizes


def fly_fleet(tails):
    """Every tail leaves, and then every tail arrives. The ledger spills as in the worker."""
    monitor, measured = LedgerMonitor(Settings(), DiskDict), 0
    for name, after_s, fuel_kg in (("off_block", 0, 9000), ("on_block", 7200, 4000)):
        event = FlightEvent(event=name, t=START_T + after_s, type="B738", fuel_kg=fuel_kg)
        for number in range(tails):
            monitor.take(replace(event, tail=f"N{number}"))
            measured += sum(each.fuel_kg == 5000 for each in monitor.drain())
            for key in monitor.changed:
                monitor.snapshot(key)
            monitor.changed.clear()
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{measured:,} measured, {time.process_time():.1f} CPU s, {peak_mib:.0f} MiB")


if __name__ == "__main__":
    counts = [int(each) for each in sys.argv[2:]]
    if sys.argv[1] == "tails":
        fly_fleet(counts[0])
    else:
        for count, sizes in zip(counts, saved_bytes(counts, Settings()), strict=True):
            print(f"{count:,} flights: {sizes.total():,} bytes, {dict(sorted(sizes.items()))}")
