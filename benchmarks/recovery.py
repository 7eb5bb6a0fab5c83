"""Kills workers again and again under default settings, audits the output, and times recovery."""

import argparse
import json
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from deploy.kafka.broker import Broker
from flarewatch.settings import Settings
from tests.support.audit import simulated_arrivals
from tests.support.cluster import Cluster, eventually
from tests.support.fault_run import FaultRun


def time_recovery(fault_run: FaultRun) -> float:
    """Seconds from `kill -9` until the other worker has all of both stages, and no lag."""
    cluster, killed_at = fault_run.cluster, []

    def kill() -> None:
        killed_at.append(time.monotonic())
        cluster.kill_worker(fault_run.rng.choice(cluster.workers))

    cluster.start_worker()
    cluster.wait_until_shared()
    fault_run.play(kill)
    cluster.wait_until_shared()
    (survivor,) = cluster.workers

    def has_caught_up() -> bool:
        lags = survivor.get("/metrics")[1].count("flarewatch_lag_records{")
        is_reported = lags == cluster.settings.partitions + 1
        return is_reported and survivor.metric("flarewatch_lag_records") == 0

    eventually(has_caught_up, "the survivor has caught up")
    return time.monotonic() - killed_at[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--aircraft", type=int, default=2000)
    options = parser.parse_args()

    with (
        TemporaryDirectory() as name,
        Broker(Path(name)) as broker,
        Cluster(broker, Path(name)) as cluster,
    ):
        cluster.settings = Settings(broker.address, cluster.settings.redis)
        fault_run = FaultRun(cluster, simulated_arrivals(options.aircraft), options.kills, seed=100)
        cluster.start_worker()
        times_s = []
        for kill in range(options.kills):
            times_s.append(time_recovery(fault_run))
            print(f"kill {kill + 1}: recovered in {times_s[-1]:.1f} s", flush=True)
        damage = fault_run.finish()
    figures = {
        "kills": len(times_s),
        "landings": len(fault_run.expected.landings),
        "alerts": len(fault_run.expected.alerts),
        "damage": {kind: len(found) for kind, found in damage.items()},
        "median_recovery_s": round(median(times_s), 1),
        "longest_recovery_s": round(max(times_s), 1),
    }
    print(json.dumps(figures))
    sys.exit(bool(damage))


if __name__ == "__main__":
    main()
