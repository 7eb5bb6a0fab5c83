"""Fits one type's curve and forest, and compares ways of balancing the classes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeCV
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import StandardScaler

from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.climb.curve import (
    FEATURES,
    CoordinateRange,
    FuelFlowCurve,
    coordinates,
    tail_excess,
    terms,
)
from flarewatch_models.climb.kmsmote import KMSMOTE
from flarewatch_models.climb.model import CLASSES, FittedClimbType, classes_of, forest_inputs
from flarewatch_models.forests import Forest

Sampler = Literal["plain", "smote", "kmsmote"]
TREES = 200
_PAPERS_FOREST = {"max_features": "sqrt"}
_OWN_FOREST = {"max_features": 0.8, "max_depth": 4, "min_samples_leaf": 5}
"""The curve has done most of the work, and deeper trees would learn the noise."""


class ClimbDataset(NamedTuple):
    """Climbs of one type, in time order."""

    table: Array
    """With the columns of `curve.COLUMNS`."""
    flow_kgh: Array
    tail: Indices
    """Negative where it is not known."""

    def rows(self, chosen: Flags | Indices) -> Self:
        return type(self)(self.table[chosen], self.flow_kgh[chosen], self.tail[chosen])


class SamplerTrial(NamedTuple):
    """How one forest did on climbs that it had not seen."""

    inputs: Literal["four features", "all inputs"]
    sampler: Sampler
    confusion: Indices
    """A row for each actual class, and a column for each expected one."""

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def recalls(self) -> Array:
        """NaN for a class with no climbs."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.confusion.diagonal() / self.confusion.sum(axis=1))


def fit(flown: ClimbDataset, sampler: Sampler, seed: int) -> FittedClimbType:
    curve, edges_kgh = fit_curve(flown), _edges_kgh(flown)
    classes = classes_of(flown.flow_kgh, edges_kgh)
    forest = _grow(_inputs(flown, curve), classes, sampler, seed, _OWN_FOREST)
    return FittedClimbType(len(classes), edges_kgh, curve, forest)


def compare(flown: ClimbDataset, unseen: Flags, seed: int) -> Iterator[SamplerTrial]:
    """The classes, the curve and the oversampling all come from the rows that are not unseen."""
    known = flown.rows(~unseen)
    classes = classes_of(flown.flow_kgh, _edges_kgh(known))
    inputs = _inputs(flown, fit_curve(known))

    def confusion(table: Array, sampler: Sampler, shape: dict[str, Any]) -> Any:
        forest = _grow(table[~unseen], classes[~unseen], sampler, seed, shape)
        expected = forest.predict_proba(table[unseen]).argmax(axis=1)
        return confusion_matrix(classes[unseen], expected, labels=range(len(CLASSES)))

    for sampler in get_args(Sampler):
        four = inputs[:, : len(FEATURES)]
        yield SamplerTrial("four features", sampler, confusion(four, sampler, _PAPERS_FOREST))
    for sampler in get_args(Sampler):
        yield SamplerTrial("all inputs", sampler, confusion(inputs, sampler, _OWN_FOREST))


def fit_curve(flown: ClimbDataset) -> FuelFlowCurve:
    spans = [_span(column[np.isfinite(column)]) for column in coordinates(flown.table).T]
    ridge = RidgeCV(np.logspace(-2, 2, 9)).fit(terms(flown.table, spans), np.log(flown.flow_kgh))
    return FuelFlowCurve(spans, ridge.coef_.round(7).tolist(), round(float(ridge.intercept_), 7))


def _span(values: Array) -> CoordinateRange:
    if not len(values):
        return CoordinateRange(0, 0, 0, 1)
    figures = (values.min(), values.mean(), values.max(), values.std().round(5) or 1)
    return CoordinateRange(*(round(float(figure), 5) for figure in figures))


def _edges_kgh(flown: ClimbDataset) -> tuple[float, float]:
    """Three classes of equal width."""
    _, middle, high, _ = np.linspace(flown.flow_kgh.min(), flown.flow_kgh.max(), 4).round(1)
    return float(middle), float(high)


def _inputs(flown: ClimbDataset, curve: FuelFlowCurve) -> Array:
    """As on a live stream, a climb knows only of its tail's earlier ones."""
    expected_kgh = curve.flows_kgh(flown.table)
    earlier: dict[int, list[float]] = defaultdict(list)
    excess = np.zeros(len(expected_kgh))
    for row in np.flatnonzero(flown.tail >= 0):
        excess[row] = tail_excess(earlier[flown.tail[row]])
        earlier[flown.tail[row]].append(flown.flow_kgh[row] / expected_kgh[row] - 1)
    return forest_inputs(flown.table, expected_kgh * (1 + excess))


def _grow(
    table: Array, classes: Indices, sampler: Sampler, seed: int, shape: dict[str, Any]
) -> Forest:
    grower = RandomForestClassifier(TREES, random_state=seed, **shape)
    forest = Forest.of(grower.fit(*_balanced(table, classes, sampler, seed)))
    shares = np.zeros((len(forest.shares), len(CLASSES)), np.float32)
    # The middle class may have no climbs. Two places are enough for a vote, and pack smaller.
    shares[:, grower.classes_] = forest.shares.round(2)
    return forest._replace(shares=shares)


def _balanced(table: Array, classes: Indices, sampler: Sampler, seed: int) -> tuple[Array, Indices]:
    counts = np.bincount(classes)
    # It takes two climbs to draw a line between.
    wanted = {label: counts.max() for label in np.flatnonzero(counts > 1)}
    if sampler == "plain" or len(wanted) < 2:
        return table, classes
    balancer = KMSMOTE(sampling_strategy=wanted, random_state=seed)
    if sampler == "smote":
        neighbours = min(5, counts[counts > 1].min() - 1)
        balancer = SMOTE(sampling_strategy=wanted, random_state=seed, k_neighbors=neighbours)
    scaler = StandardScaler()
    standard, classes = balancer.fit_resample(scaler.fit_transform(table), classes)
    return scaler.inverse_transform(standard), classes
