"""Trains the stream's fuel estimator on an operator's past ledger."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from flarewatch.errors import FlarewatchError
from flarewatch.features.fuel.ledger_files.reading import LedgerFile
from flarewatch_models.fuel.flights import are_possible, operator_of
from flarewatch_models.fuel.online import OnlineEstimator, estimate_online
from flarewatch_models.fuel.saving import FuelModel


class TrainingResult(NamedTuple):
    """The trained model, with what to tell the user about it."""

    model: FuelModel
    types: list[str]
    """The aircraft types, which the stream's records must spell alike."""
    recent_errors_pct: list[float]
    """The errors on the last quarter of the flights, each estimated before it was learnt."""


def train_estimator(ledger: LedgerFile, name: str) -> TrainingResult:
    """Learn from the flights in date order, but not from duplicates or estimated figures."""
    has_figure = are_possible(ledger.fuel_kg) & (ledger.sources != "estimated")
    rows = np.flatnonzero(ledger.counts & has_figure)
    if not len(rows):
        raise FlarewatchError("no flight has a figure to learn from")
    rows = rows[np.argsort(ledger.table["day"].to_numpy()[rows], kind="stable")]
    # The stream knows an operator only by its flight numbers.
    flights = [replace(f, operator=operator_of(f.number)) for f in ledger.flights(rows)]
    estimator, fuel_kg = OnlineEstimator(), ledger.fuel_kg[rows]
    found = estimate_online(flights, fuel_kg, estimator)
    errors_pct = 100 * np.abs(found.fuel_kg / fuel_kg - 1)[len(rows) * 3 // 4 :]
    first, last = (np.datetime64(flights[at].day, "D") for at in (0, -1))
    return TrainingResult(
        FuelModel.of(estimator.groups, f"{len(rows):,} flights from {name}, {first} to {last}"),
        sorted({flight.type for flight in flights} - {""}),
        errors_pct[np.isfinite(errors_pct)].tolist(),
    )
