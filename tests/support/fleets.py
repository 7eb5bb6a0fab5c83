"""Fleets' landings, with changes put into them, for the drift monitor's tests and benchmark."""

from dataclasses import dataclass

import numpy as np

from benchmarks.landing_table import read_measurements
from flarewatch.features.drift.conditions import CONDITIONS
from flarewatch.features.drift.monitor import DriftMonitor
from flarewatch.features.drift.signals import LANDINGS
from flarewatch.records.outputs import final_revisions
from flarewatch.settings import Settings
from flarewatch.simulation.operations.results import draw_measurements, landing_of

START_T = 1_700_000_000
_DRAWN = {*LANDINGS.names, *CONDITIONS}
# Nothing is injected into these. The first two vary by no more than their floors.
_STEADY = ("score", "invalid_samples_pct", *CONDITIONS)


def simulated_rows(rng, count):
    """Approach speed goes with the root of weight."""
    drawn = draw_measurements(rng, count)
    vref_kt = drawn["touchdown_cas_kt"] - drawn["touchdown_over_vref_kt"]
    drawn["landing_weight_kg"] = 60_000 * (vref_kt / 138) ** 2 + rng.normal(0, 1_000, count)
    return {name: values for name, values in drawn.items() if name in _DRAWN}


def real_rows(reference_data):
    """Draws from landing_measurements.csv, shuffled afresh whenever its rows run out."""
    table = read_measurements(reference_data / "tables" / "landing_measurements.csv")
    columns = {name: table[name].to_numpy(float) for name in table if name in _DRAWN}

    def draw(rng, count):
        rounds = [rng.permutation(len(table)) for _ in range(count // len(table) + 1)]
        order = np.concatenate(rounds)[:count]
        return {name: values[order] for name, values in columns.items()}

    return draw


def with_heavy_season(rows, first):
    """Rows in which, from the `first` on, every landing is among the heaviest quarter."""

    def draw(rng, count):
        values, many = rows(rng, count), rows(rng, 5 * count)
        is_heavy = many["landing_weight_kg"] >= np.nanquantile(many["landing_weight_kg"], 0.75)
        for name in values:
            values[name][first:] = many[name][is_heavy][: max(count - first, 0)]
        return values

    return draw


@dataclass
class Fleet:
    """Six landings a tail a day. Tails and runways have constant offsets, which are not drift."""

    times: np.ndarray
    tails: np.ndarray
    runways: np.ndarray
    values: dict
    sd: dict

    @classmethod
    def draw(cls, seed, tails, each, runways=4, rows=simulated_rows, offset_sd=0.5):
        rng, count = np.random.default_rng(seed), tails * each
        tail = np.concatenate([rng.permutation(tails) for _ in range(each)])
        shares = 1 / np.arange(1, runways + 1)
        runway = rng.choice(runways, count, p=shares / shares.sum())
        sd = {name: np.nanstd(values) for name, values in rows(rng, 2369).items()}
        values = rows(rng, count)
        for name in sorted(values.keys() - _STEADY):
            offsets = rng.normal(size=tails)[tail] + rng.normal(size=runways)[runway]
            values[name] = values[name] + offset_sd * sd[name] * offsets
        return cls(START_T + np.arange(count) * 14_400.0 / tails, tail, runway, values, sd)

    @property
    def shiftable(self):
        return [name for name in self.values if name not in _STEADY]

    def shift(self, name, sds, where):
        self.values[name] = self.values[name] + self.sd[name] * sds * where

    def since(self, index):
        return np.arange(len(self.times)) >= index

    def landings(self, type_="B738"):
        rows = np.array(list(self.values.values())).T.tolist()
        return [
            landing_of(
                f"T{tail}",
                t,
                {name: v if v == v else None for name, v in zip(self.values, row, strict=True)},
                type=type_,
                airport=f"AP{runway // 2}",
                runway_heading_deg=90.0 + 180 * (runway % 2),
            )
            for t, tail, runway, row in zip(
                self.times.tolist(), self.tails.tolist(), self.runways.tolist(), rows, strict=True
            )
        ]


def run(records, monitor=None):
    """Every revision of all that the monitor emits."""
    monitor = monitor or DriftMonitor(Settings())
    for record in records:
        monitor.take(record)
    return monitor.drain()


def finals(outputs, kind="drift"):
    return [record for record in final_revisions(outputs) if record.kind == kind]
