"""Recorder and link faults, put into simulated and real flights: python -m benchmarks.sensor_faults

The real flights are read from FLAREWATCH_REFERENCE_DATA, if that is set. The checks were tuned on
seeds up to 101, so report on any other.
"""

import argparse
import os
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sensor_faults import routes
from benchmarks.sensor_faults.flights import real_flights, simulated_flights
from benchmarks.sensor_faults.outcomes import outcomes_of, tally
from benchmarks.sensor_faults.trials import draw_trial, sound_trial

BATCH = 2_500


def open_route(name: str, stack: ExitStack):
    if name != "worker":
        return {"files": routes.through_files, "monitor": routes.through_monitor}[name]
    from deploy.kafka.broker import Broker
    from tests.support.cluster import Cluster

    folder = Path(stack.enter_context(TemporaryDirectory()))
    cluster = stack.enter_context(Cluster(stack.enter_context(Broker(folder)), folder, 60))
    # Frames that end at a touchdown give the same result after a shorter wait.
    cluster.configure(touchdown_wait_s=10)
    cluster.connect()
    cluster.start_worker()
    return partial(routes.through_worker, cluster=cluster)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--flights", type=int, default=400, help="simulated; a quarter are hard")
    parser.add_argument("--seed", type=int, default=102)
    parser.add_argument("--route", choices=("files", "monitor", "worker"), action="append")
    parser.add_argument("--list", type=int, default=20, help="how many failures of each kind")
    parser.add_argument(
        "--save", type=int, nargs="*", help="only write these trials, as F<n>.jsonl"
    )
    options = parser.parse_args()

    hard = options.flights // 4
    flights = list(simulated_flights(options.flights - hard, hard, options.seed))
    if reference_data := os.environ.get("FLAREWATCH_REFERENCE_DATA"):
        flights += real_flights(Path(reference_data))
    draw = partial(draw_trial, flights, options.seed)
    if options.save:
        for trial in map(draw, options.save):
            Path(f"{trial.tail}.jsonl").write_bytes(b"\n".join(trial.frames))
        return

    for name in options.route or ("files", "worker"):
        with ExitStack() as stack:
            route = open_route(name, stack)
            trials = [sound_trial(flight, number) for number, flight in enumerate(flights)]
            outcomes = outcomes_of(trials, route(trials))
            for first in range(0, options.trials, BATCH):
                trials = list(map(draw, range(first, min(first + BATCH, options.trials))))
                outcomes += outcomes_of(trials, route(trials))
        print(f"\n{options.trials:,} trials on {len(flights)} flights, through {name}")
        for title, found in tally(outcomes).items():
            print(f"\n{title}: {len(found.failed):,} of {found.total:,} ({found.share:.2%})")
            causes = Counter(fault.name for each in found.failed for fault in each.faults)
            print(" ", ", ".join(f"{cause} {n}" for cause, n in causes.most_common(options.list)))
            for each in found.failed[: options.list]:
                print(f"    {each}", flush=True)


if __name__ == "__main__":
    main()
