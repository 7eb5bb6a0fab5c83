"""A pitch offset on one of several tails that all replay the same real approaches.

python -m benchmarks.drift_replay RECORDING...

Each approach goes through `analyze` once with each offset, and fleets are dealt from the results.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import typer
from msgspec.structs import replace

import flarewatch
from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.features.drift.monitor import DriftMonitor
from flarewatch.recordings import read
from flarewatch.records.outputs import Landing
from flarewatch.settings import Settings
from flarewatch_models.landing.model import LandingModel
from tests.support.approaches import cut_approaches, replayed
from tests.support.fleets import START_T, finals, run

OFFSETS_DEG = (0.0, 1.0, 2.0)
AFTER = 15


def measured(approaches: list, pitch_deg: float) -> list[Landing]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "approaches.jsonl"
        texts = (replayed(each, f"R{n}", n, pitch_deg) for n, each in enumerate(approaches))
        path.write_text("".join(texts))
        return flarewatch.analyze(path).landings


def deal(seed: int, usual: list[Landing], pitched: list[Landing]) -> list[Landing]:
    """4 to 8 tails with 30 to 60 landings each, then 15 more. Odd seeds go tail by tail."""
    rng = np.random.default_rng(seed)
    tails, clean = int(rng.integers(4, 9)), int(rng.integers(30, 61))
    landings = [
        replace(
            (pitched if tail == 2 and number >= clean else usual)[rng.integers(len(usual))],
            id=f"{tail}/{number}",
            tail=f"T{tail}",
            t=START_T + 14_400.0 * number + 600 * tail,
        )
        for number in range(clean + AFTER)
        for tail in range(tails)
    ]
    return sorted(landings, key=lambda each: each.tail) if seed % 2 else landings


def report_cost(recordings: list[Path], fleet: list[Landing]) -> None:
    """The worst case for drift: a checkpoint after every landing."""
    flights = FlightMonitor(LandingModel.load())
    lines = [line for path in recordings for line in read(path)]
    started = process_time()
    for line in lines:
        flights.feed(line.feed, line.data)
    flights.finish()
    flights.drain()
    flight_ms = 1000 * (process_time() - started) / len(recordings)
    monitor, started = DriftMonitor(Settings()), process_time()
    for landing in fleet:
        run([landing], monitor)
        while monitor.changed:
            monitor.snapshot(monitor.changed.pop())
    drift_ms = 1000 * (process_time() - started) / len(fleet)
    print(
        f"A flight: {flight_ms:.0f} ms in the flight monitor, {drift_ms:.2f} ms for drift "
        f"({drift_ms / flight_ms:.1%}); {len(monitor.snapshot('landing/tail/T0')):,} bytes a tail"
    )


def main(recordings: list[Path], seed: int = 3000, trials: int = 20) -> None:
    approaches = cut_approaches(recordings)
    by_offset = {offset: measured(approaches, offset) for offset in OFFSETS_DEG}
    report_cost(recordings, deal(seed, by_offset[0.0], by_offset[0.0]))
    for offset, pitched in by_offset.items():
        found = others = landings = 0
        for number in range(seed, seed + trials):
            fleet = deal(number, by_offset[0.0], pitched)
            drifts = finals(run(fleet))
            is_found = ("T2", "touchdown_pitch_deg") in {(d.tail, d.signal) for d in drifts}
            found, others = found + is_found, others + len(drifts) - is_found
            landings += len(fleet)
        print(
            f"{offset:g} deg: {found} of {trials} found; {others} others in {landings:,} landings"
        )


if __name__ == "__main__":
    typer.run(main)
