"""The entry point that estimates a ledger by the chosen method."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from flarewatch_models.arrays import Array
from flarewatch_models.fuel.batch import estimate_batch
from flarewatch_models.fuel.flights import LedgerEstimates, LedgerFlight, are_possible
from flarewatch_models.fuel.levels import LevelMethod, estimate_by_levels
from flarewatch_models.fuel.online import estimate_online

_PAST_FLIGHTS = 20_000


def estimate_ledger(
    flights: Sequence[LedgerFlight],
    fuel_kg: Array,
    method: Literal["default"] | LevelMethod = "default",
    past_only: bool = False,
) -> LedgerEstimates:
    """Estimate the gaps (NaN in `fuel_kg`) and, by the default method, the other flights too."""
    if method == "default":
        return (estimate_online if past_only else estimate_batch)(flights, fuel_kg)
    return (_by_levels_daily if past_only else estimate_by_levels)(flights, fuel_kg, method)


def _by_levels_daily(
    flights: Sequence[LedgerFlight], fuel_kg: Array, method: LevelMethod
) -> LedgerEstimates:
    """Estimate from past days only. The method has no online form, so each day is refitted."""
    days = np.array([flight.day for flight in flights])
    order, estimates = np.argsort(days, kind="stable"), LedgerEstimates.blank(len(flights))
    days, is_gap = days[order], ~are_possible(fuel_kg[order])
    for day in np.unique(days[is_gap]):
        start, stop = days.searchsorted([day, day + 1])
        past, gaps = order[:start][-_PAST_FLIGHTS:], order[start:stop][is_gap[start:stop]]
        rows = np.r_[past, gaps]
        found = estimate_by_levels([flights[row] for row in rows], fuel_kg[rows], method)
        for at, row in enumerate(gaps, len(past)):
            estimates.put(row, found.at(at))
    return estimates
