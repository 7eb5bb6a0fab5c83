"""False incidents, delays and scopes of the drift monitor, on simulated and on real rows.

python -m benchmarks.drift [--seed 3000] [--trials 36] [--quiet-landings 60000]

Real rows need FLAREWATCH_REFERENCE_DATA. Seeds below 3,000 were used for tuning.
"""

import os
from itertools import count, cycle
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import typer

from tests.support.fleets import Fleet, finals, real_rows, run, simulated_rows, with_heavy_season

# Tails, landings of each, and runways.
QUIET_FLEETS = ((3, 400, 2), (8, 60, 4), (30, 100, 12), (4, 60, 1), (200, 25, 60))


class DriftCase(NamedTuple):
    title: str
    scope: str
    sds: float
    allowed: int
    """The scope's landings within which it is to be reported."""
    clean: int = 60
    ramp: int = 1


CASES = (
    DriftCase("Tail, 2 sd", "tail", 2, 15),
    DriftCase("Tail, 2 sd, after 30 landings", "tail", 2, 15, clean=30),
    DriftCase("Type, 1 sd", "type", 1, 50),
    DriftCase("Runway, 2 sd", "runway", 2, 15),
    DriftCase("Tail, creep of 2 sd in 100", "tail", 2, 100, ramp=100),
)


class Detection(NamedTuple):
    delay: float
    """In landings of the scope that have the signal."""
    is_right: bool
    incidents: int
    start_error: float


def trial(case: DriftCase, seed: int, rows) -> Detection:
    rng = np.random.default_rng([seed, 1])
    tails = int(rng.integers(4, 9))
    after = {"tail": case.allowed + 25, "type": 30, "runway": 35}[case.scope]
    fleet = Fleet.draw(seed, tails, case.clean + after, rows=rows)
    members = {"tail": fleet.tails == 0, "runway": fleet.runways == 1, "type": True}
    where = fleet.since(tails * case.clean) & members[case.scope]
    name = fleet.shiftable[seed % len(fleet.shiftable)]
    share = np.minimum(where.cumsum() / case.ramp, 1) * where
    fleet.shift(name, case.sds * rng.choice([-1, 1]), share)
    times = fleet.times[where & ~np.isnan(fleet.values[name])]
    drifts = [each for each in finals(run(fleet.landings())) if each.t >= times[0]]
    if not drifts:
        return Detection(np.inf, False, 0, np.nan)
    first = drifts[0]
    wanted = {"tail": ("T0", None), "runway": (None, "AP0"), "type": (None, None)}[case.scope]
    is_right = (first.scope, first.tail, first.airport) == (case.scope, *wanted)
    counted = fleet.times[np.broadcast_to(members[case.scope], len(fleet.times))]
    start_error = abs(counted.searchsorted(first.start_t) - counted.searchsorted(times[0]))
    return Detection((times <= first.t).sum(), is_right, len(drifts), start_error)


def report(case: DriftCase, seed: int, trials: int, rows) -> None:
    outcomes = [trial(case, seed + number, rows) for number in range(trials)]
    delay, is_right, incidents, start_error = np.array(outcomes).T
    found = incidents > 0
    print(
        f"  {case.title:31} within {case.allowed}: {np.mean(delay <= case.allowed):4.0%}, "
        f"ever {found.mean():4.0%}, median {np.median(delay):g}; "
        f"right scope {is_right[found].mean():4.0%}, "
        f"one incident {np.mean(incidents[found] == 1):4.0%}, "
        f"start out by {np.median(start_error[found]):g}"
    )


def quiet(seed: int, wanted: int, rows) -> None:
    landings = incidents = 0
    spent_s = 0.0
    for number, shape in zip(count(seed), cycle(QUIET_FLEETS)):
        records = Fleet.draw(number, *shape, rows=rows).landings()
        started = process_time()
        outputs = run(records)
        spent_s += process_time() - started
        landings, incidents = landings + len(records), incidents + len(finals(outputs))
        if landings >= wanted:
            break
    print(
        f"  No drift: {incidents} incidents in {landings:,} landings, "
        f"{1000 * spent_s / landings:.2f} ms each"
    )


def heavy_season(seed: int, trials: int, rows) -> None:
    """Six tails fly 60 landings each, and then 60 heavy ones: with weight recorded, and without."""
    counts = np.zeros(2, int)
    for number in range(seed, seed + trials):
        fleet = Fleet.draw(number, 6, 120, rows=with_heavy_season(rows, 360))
        counts[0] += bool(finals(run(fleet.landings())))
        del fleet.values["landing_weight_kg"]
        counts[1] += bool(finals(run(fleet.landings())))
    print(f"  A heavy season: an incident in {counts[0]} of {trials}; {counts[1]} without weight")


def main(seed: int = 3000, trials: int = 36, quiet_landings: int = 60_000) -> None:
    sources = {"Simulated": simulated_rows}
    if folder := os.environ.get("FLAREWATCH_REFERENCE_DATA"):
        sources["Real rows, shuffled"] = real_rows(Path(folder))
    for title, rows in sources.items():
        print(title)
        if quiet_landings:
            quiet(seed, quiet_landings, rows)
        for case in CASES if trials else ():
            report(case, seed, trials, rows)
        heavy_season(seed, trials, rows)


if __name__ == "__main__":
    typer.run(main)
