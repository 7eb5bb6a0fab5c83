"""Training of one type's curve and forest, and the comparison of oversampling methods."""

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
_PUBLISHED_FOREST = {"max_features": "sqrt"}
_OWN_FOREST = {"max_features": 0.8, "max_depth": 4, "min_samples_leaf": 5}
"""The curve has done most of the work, and deeper trees would learn the noise."""


class ClimbDataset(NamedTuple):
    """The training climbs of one type, in time order."""

    table: Array
    """With the columns of `curve.COLUMNS`."""
    flow_kgh: Array
    tail: Indices
    """Negative where it is not known."""

    def rows(self, chosen: Flags | Indices) -> Self:
        return type(self)(self.table[chosen], self.flow_kgh[chosen], self.tail[chosen])


class SamplerTrial(NamedTuple):
    """The test result of one choice of inputs and oversampling."""

    inputs: Literal["four features", "all inputs"]
    sampler: Sampler
    confusion: Indices
    """A row for each actual class, and a column for each expected one."""

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def recalls(self) -> Array:
        """Each class's recall; NaN for a class with no climbs."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.confusion.diagonal() / self.confusion.sum(axis=1))


def fit(climbs: ClimbDataset, sampler: Sampler, seed: int) -> FittedClimbType:
    curve, edges_kgh = fit_curve(climbs), _edges_kgh(climbs)
    classes = classes_of(climbs.flow_kgh, edges_kgh)
    forest = _grow(_inputs(climbs, curve), classes, sampler, seed, _OWN_FOREST)
    return FittedClimbType(len(classes), edges_kgh, curve, forest)


def compare(climbs: ClimbDataset, test: Flags, seed: int) -> Iterator[SamplerTrial]:
    """Try each choice on the `test` rows. Classes, curve and oversampling use only the others."""
    train = climbs.rows(~test)
    classes = classes_of(climbs.flow_kgh, _edges_kgh(train))
    inputs = _inputs(climbs, fit_curve(train))

    def confusion(table: Array, sampler: Sampler, settings: dict[str, Any]) -> Any:
        forest = _grow(table[~test], classes[~test], sampler, seed, settings)
        expected = forest.predict_proba(table[test]).argmax(axis=1)
        return confusion_matrix(classes[test], expected, labels=range(len(CLASSES)))

    for sampler in get_args(Sampler):
        four = inputs[:, : len(FEATURES)]
        yield SamplerTrial("four features", sampler, confusion(four, sampler, _PUBLISHED_FOREST))
    for sampler in get_args(Sampler):
        yield SamplerTrial("all inputs", sampler, confusion(inputs, sampler, _OWN_FOREST))


def fit_curve(climbs: ClimbDataset) -> FuelFlowCurve:
    spans = [_span(column[np.isfinite(column)]) for column in coordinates(climbs.table).T]
    ridge = RidgeCV(np.logspace(-2, 2, 9)).fit(terms(climbs.table, spans), np.log(climbs.flow_kgh))
    return FuelFlowCurve(spans, ridge.coef_.round(7).tolist(), round(float(ridge.intercept_), 7))


def _span(values: Array) -> CoordinateRange:
    if not len(values):
        return CoordinateRange(0, 0, 0, 1)
    figures = (values.min(), values.mean(), values.max(), values.std().round(5) or 1)
    return CoordinateRange(*(round(float(figure), 5) for figure in figures))


def _edges_kgh(climbs: ClimbDataset) -> tuple[float, float]:
    """Return the edges between three classes of equal width."""
    _, middle, high, _ = np.linspace(climbs.flow_kgh.min(), climbs.flow_kgh.max(), 4).round(1)
    return float(middle), float(high)


def _inputs(climbs: ClimbDataset, curve: FuelFlowCurve) -> Array:
    """Return the forest's inputs. As on the stream, they use only the tail's earlier climbs."""
    expected_kgh = curve.flows_kgh(climbs.table)
    earlier: dict[int, list[float]] = defaultdict(list)
    excess = np.zeros(len(expected_kgh))
    for row in np.flatnonzero(climbs.tail >= 0):
        excess[row] = tail_excess(earlier[climbs.tail[row]])
        earlier[climbs.tail[row]].append(climbs.flow_kgh[row] / expected_kgh[row] - 1)
    return forest_inputs(climbs.table, expected_kgh * (1 + excess))


def _grow(
    table: Array, classes: Indices, sampler: Sampler, seed: int, settings: dict[str, Any]
) -> Forest:
    classifier = RandomForestClassifier(TREES, random_state=seed, **settings)
    forest = Forest.of(classifier.fit(*_oversampled(table, classes, sampler, seed)))
    shares = np.zeros((len(forest.shares), len(CLASSES)), np.float32)
    # The middle class may have no climbs. Two places are enough for a vote, and pack smaller.
    shares[:, classifier.classes_] = forest.shares.round(2)
    return forest._replace(shares=shares)


def _oversampled(
    table: Array, classes: Indices, sampler: Sampler, seed: int
) -> tuple[Array, Indices]:
    counts = np.bincount(classes)
    # Interpolation needs two climbs of a class.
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
