"""The fuel estimators' input and output types, and the plausibility checks on a figure."""

import math
import re
from typing import NamedTuple

import msgspec
import numpy as np

from flarewatch_models.arrays import Array, Flags

COVERAGE = 0.9
SIGMAS = 1.645
"""Half the width of a normal distribution's 90% interval."""
FUEL_RANGE_KG = (20.0, 260_000.0)
"""The smallest turboprop's shortest hop, and an A380's full tanks."""
# Litres entered as kilograms are 25% too many, and correct figures seldom stray half as far.
_SUSPECT_RATIO = 1.18
_SUSPECT_HALF_WIDTHS = 2.3
_GROSS_OUTLIER_RATIO = 2.0
_KG_IN = {"litres": 0.8, "pounds": 0.4536}
SETTLED_FLIGHTS = 10
"""How many figures a type needs before its estimate can reject one."""

NEW_TYPE = "no flight of this type has a figure yet"
NO_SIZE = "no flight on this route has a figure yet, and it has no time or distance"


class LedgerFlight(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A flight's details other than its fuel. Unknown text is empty; an unknown number, NaN."""

    day: int
    """Since 1970."""
    number: str = ""
    operator: str = ""
    tail: str = ""
    type: str = ""
    origin: str = ""
    destination: str = ""
    distance_km: float = math.nan
    airborne_min: float = math.nan
    payload_kg: float = math.nan

    @property
    def airframe(self) -> str:
        """The type, or else the tail, since only that is then known to be of the same size."""
        return self.type or self.tail

    @property
    def route(self) -> str:
        """Origin and destination; empty for a return to the origin, which has no usual length."""
        ends = self.origin, self.destination
        return " ".join(ends) if all(ends) and self.origin != self.destination else ""


class LedgerEstimate(NamedTuple):
    """A flight's estimated fuel with its 90% interval; NaN if there is a `refusal`."""

    fuel_kg: float = math.nan
    low_kg: float = math.nan
    high_kg: float = math.nan
    refusal: str = ""


class LedgerEstimates(NamedTuple):
    """An `LedgerEstimate` for each flight of a ledger, in columns."""

    fuel_kg: Array
    low_kg: Array
    high_kg: Array
    refusals: list[str]

    @classmethod
    def blank(cls, count: int) -> "LedgerEstimates":
        fuel_kg, low_kg, high_kg = np.full((3, count), np.nan)
        return cls(fuel_kg, low_kg, high_kg, [""] * count)

    def at(self, row: int) -> LedgerEstimate:
        numbers = self.fuel_kg.item(row), self.low_kg.item(row), self.high_kg.item(row)
        return LedgerEstimate(*numbers, self.refusals[row])

    def put(self, row: int, estimate: LedgerEstimate) -> None:
        self.fuel_kg[row], self.low_kg[row], self.high_kg[row], self.refusals[row] = estimate


def operator_of(number: str) -> str:
    """Return the airline's designator in a flight number: TAM in TAM3647, G3 in G31486."""
    match = re.match(r"[A-Z]{3}|[A-Z][A-Z\d]|\d[A-Z]", number)
    return match[0] if match else ""


def is_possible(fuel_kg: float) -> bool:
    return FUEL_RANGE_KG[0] <= fuel_kg <= FUEL_RANGE_KG[1]


def are_possible(fuel_kg: Array) -> Flags:
    return (fuel_kg >= FUEL_RANGE_KG[0]) & (fuel_kg <= FUEL_RANGE_KG[1])


def is_suspect(fuel_kg: float, estimate: LedgerEstimate) -> bool:
    """Whether a figure is far from its estimate, both in percent and for the interval's width."""
    if math.isnan(estimate.fuel_kg):
        return False
    width = math.log(estimate.high_kg / estimate.low_kg) / 2
    limit = max(math.log(_SUSPECT_RATIO), _SUSPECT_HALF_WIDTHS * width)
    return abs(math.log(fuel_kg / estimate.fuel_kg)) > limit


def is_gross_outlier(fuel_kg: float, expected_kg: float) -> bool:
    """Whether a suspect figure is too far from the estimate to be counted."""
    return not expected_kg / _GROSS_OUTLIER_RATIO <= fuel_kg <= expected_kg * _GROSS_OUTLIER_RATIO


def describe_expected(fuel_kg: float, estimate: LedgerEstimate) -> str:
    """Describe what was expected of a suspect figure, and the unit that would explain it."""
    units = (u for u, kg in _KG_IN.items() if estimate.low_kg < kg * fuel_kg < estimate.high_kg)
    hint = f", so it may be {unit}" if (unit := next(units, None)) else ""
    return f"about {estimate.fuel_kg:,.0f} kg was expected{hint}"
