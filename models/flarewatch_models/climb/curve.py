"""The regression of a type's mean fuel flow in the climb: a quadratic, in logarithms."""

from collections.abc import Sequence

import msgspec
import numpy as np

from flarewatch_models.arrays import Array

FEATURES = ("distance_km", "duration_s", "mean_rate_fpm", "start_weight_kg")
CONDITIONS = ("warmer_k", "field_ft")
"""The air's temperature above standard, and the pressure altitude at lift-off. Both optional."""
COLUMNS = (*FEATURES, *CONDITIONS)
TAIL_CLIMBS = 20

_QUANTITIES = (
    ("ground speed", "kt"),
    ("height gained", "ft"),
    ("mean rate", "ft/min"),
    ("starting weight", "kg"),
)
_KM_PER_NM = 1.852
_MARGIN_SHARE = 0.25
_MIN_MARGIN = 0.1
_PAIRS = np.triu_indices(len(COLUMNS))
_QUADRATIC_SCALE = 0.3
"""Smaller terms are held back more by a ridge penalty, so few climbs give a straight line."""
TERMS = len(COLUMNS) + len(_PAIRS[0])


class CoordinateRange(msgspec.Struct, frozen=True):
    """The range, mean and standard deviation of one coordinate in training."""

    low: float
    centre: float
    high: float
    spread: float


class FuelFlowCurve(msgspec.Struct, frozen=True):
    """The fitted regression. Unlike a forest it is smooth and extrapolates, as kg excesses need."""

    spans: list[CoordinateRange]
    weights: list[float]
    intercept: float

    def flows_kgh(self, table: Array) -> Array:
        return np.asarray(np.exp(terms(table, self.spans) @ self.weights + self.intercept))

    def out_of_range(self, row: Array) -> str | None:
        """Return the reason if a climb lies far outside the range of training."""
        values = coordinates(row[None])[0]
        for (name, unit), span, value in zip(_QUANTITIES, self.spans, values, strict=False):
            margin = max(_MARGIN_SHARE * (span.high - span.low), _MIN_MARGIN)
            if not span.low - margin <= value <= span.high + margin:
                found, low, high = (f"{each:,.0f}" for each in np.exp([value, span.low, span.high]))
                return f"its {name}, {found} {unit}, is far outside the model's {low} to {high}"
        return None


def coordinates(table: Array) -> Array:
    """Return log speed, height, rate and weight: less collinear than distance and time are."""
    distance_km, duration_s, rate_fpm, weight_kg = np.log(table[:, : len(FEATURES)].T)
    speed_kt = distance_km - duration_s + np.log(3600 / _KM_PER_NM)
    height_ft = rate_fpm + duration_s - np.log(60)
    return np.column_stack([speed_kt, height_ft, rate_fpm, weight_kg, table[:, len(FEATURES) :]])


def terms(table: Array, spans: Sequence[CoordinateRange]) -> Array:
    """Return the regression's terms: linear beyond training's range, and 0 for a missing value."""
    low, centre, high, spread = np.array([msgspec.structs.astuple(span) for span in spans]).T
    values = coordinates(table)
    values = np.where(np.isfinite(values), values, centre)
    extent = high - low
    linear = (values.clip(low - extent, high + extent) - centre) / spread
    within = (values.clip(low, high) - centre) / spread
    return np.column_stack([linear, _QUADRATIC_SCALE * within[:, _PAIRS[0]] * within[:, _PAIRS[1]]])


def tail_excess(earlier: Sequence[float]) -> float:
    """Estimate the share by which a tail burns over the curve, from its earlier climbs' shares.

    One climb is about two-thirds engine wear and one-third chance, hence the half.
    """
    recent = earlier[-TAIL_CLIMBS:]
    return sum(recent) / (len(recent) + 0.5)
