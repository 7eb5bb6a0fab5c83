"""Novelty beside HalfSpaceTrees: `python -m benchmarks.novelty landing_measurements.csv`."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import typer
from river.anomaly import HalfSpaceTrees

from benchmarks.landing_table import as_landings, read_rows, shuffled
from flarewatch.features.novelty.baseline import NoveltyBaseline
from flarewatch.features.novelty.monitor import NoveltyMonitor
from flarewatch.features.novelty.recent_landings import row_of
from flarewatch.settings import Settings
from flarewatch_models.arrays import Array

_WINDOW = 1000
_SHIFTS = ((1, 8), (3, 5), (8, 3))
"""How many measurements are moved, and by how many deviations."""
_FALSE_SHARE = 0.01

Score = Callable[[Array], float]


def main(table: Path, first_seed: int = 100, shuffles: int = 5) -> None:
    """Each detector learns 1,000 real landings, and is set to flag 1% of the others."""
    landings = as_landings(read_rows(table))
    found, alerts = defaultdict(list), 0
    for seed in range(first_seed, first_seed + shuffles):
        stream, monitor = shuffled(landings, Random(seed)), NoveltyMonitor(Settings())
        for landing in stream:
            monitor.take(landing)
        alerts += sum(each.kind == "alert" for each in monitor.drain())
        rows = np.array([row_of(each.measurements) for each in stream])
        rows = rows[:, np.isfinite(rows).any(axis=0)]
        known, unseen = rows[:_WINDOW], rows[_WINDOW:]
        shifted = [moved(unseen[:200], known, *shift, seed) for shift in _SHIFTS]
        for name, score in (
            ("Flarewatch", NoveltyBaseline(known).distance),
            ("HalfSpaceTrees, 10 of height 8", _trees(known, 10, 8, seed)),
            ("HalfSpaceTrees, 50 of height 10", _trees(known, 50, 10, seed)),
        ):
            start_s = time.process_time()
            bar = np.quantile([score(row) for row in unseen], 1 - _FALSE_SHARE)
            cost_us = (time.process_time() - start_s) / len(unseen) * 1e6
            recalls = [np.mean([score(row) > bar for row in each]) for each in shifted]
            found[name].append([*recalls, cost_us])
    print(f"Share found at {_SHIFTS}, and microseconds a score")
    for name, figures in found.items():
        print(f"  {name}: {np.mean(figures, axis=0).round(2).tolist()}")
    print(f"Alerts per 1,000 unchanged landings: {alerts / shuffles / len(landings) * 1000:.1f}")


def moved(rows: Array, known: Array, count: int, deviations: float, seed: int) -> Array:
    rng, rows = np.random.default_rng(seed), rows.copy()
    spreads = np.nanstd(known.clip(*np.nanpercentile(known, [1, 99], axis=0)), axis=0)
    for row in rows:
        places = rng.permutation(np.flatnonzero(np.isfinite(row) & (spreads > 0)))[:count]
        row[places] += deviations * spreads[places] * rng.choice([-1, 1], len(places))
    return rows


def _trees(known: Array, trees: int, height: int, seed: int) -> Score:
    """They need each measurement's range. A robust one suits them better than the extremes do."""
    low, high = np.nanpercentile(known, [1, 99], axis=0)
    width = np.maximum(high - low, 1e-9)
    model = HalfSpaceTrees(trees, height, _WINDOW // 2, seed=seed)

    def features(row: Array) -> dict[object, float]:
        scaled = (0.25 + 0.5 * (row - low) / width).clip(0, 1)
        return {place: value for place, value in enumerate(scaled.tolist()) if value == value}

    for row in known:
        model.learn_one(features(row))
    return lambda row: float(model.score_one(features(row)))


if __name__ == "__main__":
    typer.run(main)
