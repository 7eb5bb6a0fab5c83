"""Estimates of hidden figures in a real fuel ledger, and the cost of filling a large one."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import xgboost

from flarewatch.features.fuel.ledger_files.reading import open_ledger
from flarewatch_models.arrays import Array, Flags
from flarewatch_models.fuel.flights import LedgerEstimates, LedgerFlight, is_suspect
from flarewatch_models.fuel.levels import estimate_by_levels
from flarewatch_models.fuel.methods import estimate_ledger

SHARES = (0.01, 0.02, 0.03, 0.04, 0.05)
FIRST_UNTUNED_DAY = 18_193
"""24 October 2019. The priors were chosen on errors before it, and on even days after it."""
Estimator = Callable[[Sequence[LedgerFlight], Array], LedgerEstimates]


class Score(NamedTuple):
    mape_pct: float
    rmse_kg: float
    covered_pct: float
    untuned_mape_pct: float
    refused: int


def read(path: Path) -> tuple[list[LedgerFlight], Array]:
    with open_ledger(path, None, None) as ledger:
        rows = np.flatnonzero(ledger.counts & np.isfinite(ledger.fuel_kg))
        return ledger.flights(rows), ledger.fuel_kg[rows]


def mask(flights: Sequence[LedgerFlight], share: float, seed: int) -> Flags:
    """Half of the hidden figures are in runs of 2 to 7 of one flight number on one route."""
    rng, hidden = np.random.default_rng(seed), np.zeros(len(flights), bool)
    table = pd.DataFrame([(f.number, f.route, f.day) for f in flights]).sort_values([0, 1, 2])
    order, series = table.index.to_numpy(), table.groupby([0, 1]).ngroup().to_numpy()
    while hidden.mean() < share / 2:
        start = rng.integers(len(order))
        run = slice(start, start + rng.integers(2, 8))
        if series[run][-1] == series[start]:
            hidden[order[run]] = True
    count = round(share * len(flights)) - hidden.sum()
    hidden[rng.choice(np.flatnonzero(~hidden), count, replace=False)] = True
    return hidden


def score(
    estimator: Estimator, flights: Sequence[LedgerFlight], fuel_kg: Array, masks: Sequence[Flags]
) -> Score:
    """Over all the masks together."""
    parts = []
    for hidden in masks:
        found = estimator(flights, np.where(hidden, np.nan, fuel_kg))
        parts.append(np.c_[[f.day for f in flights], fuel_kg, *found[:3]][hidden])
    table = np.vstack(parts)
    days, true, estimate, low, high = table[np.isfinite(table[:, 2])].T
    errors_pct = 100 * np.abs(estimate / true - 1)
    is_untuned = (days >= FIRST_UNTUNED_DAY) & (days % 2 == 1)
    return Score(
        errors_pct.mean(),
        np.sqrt(np.mean((estimate - true) ** 2)),
        100 * np.mean((low <= true) & (true <= high)),
        errors_pct[is_untuned].sum() / max(is_untuned.sum(), 1),
        len(table) - len(days),
    )


def boosted(flights: Sequence[LedgerFlight], fuel_kg: Array) -> LedgerEstimates:
    """A peer: untuned XGBoost on the ratio to the route's median. It has no intervals."""
    texts = ["route", "type", "tail", "operator", "number"]
    names = [*texts, "day", "distance_km", "airborne_min", "payload_kg"]
    table = pd.DataFrame({name: [getattr(flight, name) for flight in flights] for name in names})
    table = table.astype(dict.fromkeys(texts, "category"))
    medians_kg = pd.Series(fuel_kg).groupby(table["route"]).transform("median").to_numpy()
    known = np.isfinite(fuel_kg)
    table[texts] = table[texts].apply(lambda column: column.cat.codes)
    trees = xgboost.train({}, xgboost.DMatrix(table[known], (fuel_kg / medians_kg)[known]), 100)
    estimates = LedgerEstimates.blank(len(flights))
    estimates.fuel_kg[:] = trees.predict(xgboost.DMatrix(table)) * medians_kg
    return estimates


def flagged(flights: Sequence[LedgerFlight], fuel_kg: Array, past_only: bool) -> str:
    """One figure in fifty is turned into litres."""
    is_litres = np.arange(len(flights)) % 50 == 49
    given_kg = np.where(is_litres, fuel_kg / 0.8, fuel_kg)
    found = estimate_ledger(flights, given_kg, past_only=past_only)
    flags = np.array([is_suspect(kg, found.at(row)) for row, kg in enumerate(given_kg)])
    return f"{flags[is_litres].mean():.1%} of litres and {flags[~is_litres].mean():.2%} of the rest"


def accuracy(path: Path, seeds: int, levels: Sequence[int]) -> None:
    flights, fuel_kg = read(path)
    masks = {
        share: [
            mask(flights, share, round(100 * share) + 10 * (seed + 10)) for seed in range(seeds)
        ]
        for share in SHARES
    }
    estimators: dict[str, Estimator] = {
        "default": estimate_ledger,
        "default, past only": partial(estimate_ledger, past_only=True),
        "XGBoost": boosted,
    }
    for method in ("nb", "dtw", "nb-dtw"):
        for k in levels:
            estimators[f"{method}, K = {k}"] = partial(estimate_by_levels, method=method, levels=k)
    for past_only in (False, True):
        print(f"flagged with {past_only=}:", flagged(flights, fuel_kg, past_only))
    print("method; MAPE at 1% to 5% hidden; then over all:", ", ".join(Score._fields))
    for name, estimator in estimators.items():
        scores = np.array([score(estimator, flights, fuel_kg, masks[share]) for share in SHARES])
        overall = [*np.average(scores[:, :-1], axis=0, weights=SHARES), scores[:, -1].sum()]
        print(
            f"{name:20}",
            *(f"{x:6.2f}" for x in scores[:, 0]),
            " |",
            *(f"{x:7.2f}" for x in overall),
            flush=True,
        )


def scale(path: Path, sizes: Sequence[int]) -> None:
    """Copies of the ledger, as ten fleets flying one season after another, with 3% hidden."""
    original, rng = pd.read_csv(path, parse_dates=["date"]), np.random.default_rng(0)
    season = original["date"].max() - original["date"].min() + pd.Timedelta(days=1)
    with TemporaryDirectory() as folder:
        given, out = Path(folder, "ledger.csv"), Path(folder, "filled.csv")
        for size in sizes:
            for start in range(0, size, len(original)):
                seasons, fleet = divmod(start // len(original), 10)
                copy = original[: size - start].assign(date=original["date"] + seasons * season)
                copy[["flight", "tail", "origin"]] += str(fleet)
                copy["fuel_kg"] *= np.where(
                    rng.random(len(copy)) < 0.03, np.nan, rng.normal(1, 0.01, len(copy))
                )
                copy.round({"fuel_kg": 1}).to_csv(
                    given, mode="a" if start else "w", header=not start, index=False
                )
            for options in ([], ["--past-only"]):
                command = [sys.executable, "-m", "flarewatch", "fuel", "fill", given, "--out", out]
                child = subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL)
                _, status, used = os.wait4(child.pid, 0)
                assert status == 0
                cost = (
                    f"{used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss / 1024:,.0f} MiB"
                )
                print(f"{size:,} flights", *options, cost, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ledger", type=Path)
    parser.add_argument("--seeds", type=int, default=4, help="masks for each share")
    parser.add_argument("--levels", type=int, nargs="*", default=[35], help="values of K")
    parser.add_argument("--scale", type=int, nargs="+", help="time ledgers of these sizes instead")
    given = parser.parse_args()
    if given.scale:
        scale(given.ledger, given.scale)
    else:
        accuracy(given.ledger, given.seeds, given.levels)


if __name__ == "__main__":
    main()
