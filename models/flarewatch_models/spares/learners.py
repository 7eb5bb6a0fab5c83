"""Grows each method's trees. Nearly all stock is plainly sound, so they learn from a sample."""

from typing import Any, NamedTuple

import numpy as np
import xgboost
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.spares.cost_sensitive import CostSensitiveForest
from flarewatch_models.spares.model import SparesMethod, vote_margins
from flarewatch_models.spares.precedents import Precedents
from flarewatch_models.trees import as_float32, logistic, margins

_TREES, _ROUNDS = 100, 250
_BOOSTING = {"eta": 0.04, "subsample": 0.8, "colsample_bynode": 0.15, "max_bin": 128}
_BOOSTING |= {"min_child_weight": 0.3, "lambda": 2}
_SCREEN, _SCREEN_ROUNDS = {"eta": 0.3, "max_depth": 3, "max_bin": 32}, 30
_SOUND_FOR_A_SHORTAGE, _SOUND_ROWS = 18, (24_000, 300_000)
_LEAST_OF_THE_SHARE = 0.2
"""However sound a row looks, it is drawn at least this often, against the mean."""


class TrainingSet(NamedTuple):
    inputs: Array
    short: Flags
    groups: Indices
    width: int
    """The table's own columns come first, and there are this many."""
    share: float
    """Of the sound rows to learn from; it may exceed 1. Folds share it, so calibration holds."""
    seed: int

    def only(self, rows: Flags) -> "TrainingSet":
        return TrainingSet(self.inputs[rows], self.short[rows], self.groups[rows], *self[3:])

    def drawn(self, chances: Array | float) -> Flags:
        """Every shortage, and each other row by its chance."""
        return self.short | (np.random.default_rng(self.seed).random(len(self.short)) < chances)


class FittedEnsemble(NamedTuple):
    booster: xgboost.Booster | None = None
    forest: Any = None
    precedents: Precedents | None = None

    def margins(self, inputs: Array) -> Array:
        """As the saved model's, but by scikit-learn, which is quicker on many rows."""
        total = np.zeros(len(inputs))
        if self.forest:
            shown = np.nan_to_num(inputs[:, : self.forest.n_features_in_], nan=-1e30)
            total += vote_margins(self.forest.predict_proba(shown))
        if self.booster:
            shown = self.precedents.added_to(inputs) if self.precedents else inputs
            total += margins(self.booster, shown)[:, 0]
        return total


def sound_share(short: Flags) -> float:
    wanted = np.clip(_SOUND_FOR_A_SHORTAGE * short.sum(), *_SOUND_ROWS)
    return float(wanted / (~short).sum())


def grow(method: SparesMethod, lesson: TrainingSet) -> FittedEnsemble:
    """On one thread, so that any machine grows the same trees."""
    if method in ("forest", "cost-sensitive"):
        kind = RandomForestClassifier if method == "forest" else CostSensitiveForest
        # These search every split, so are slow.
        return FittedEnsemble(forest=_forest(kind, lesson, lesson.share / 2, min_samples_leaf=3))
    chances = _doubts(lesson)
    rows = lesson.drawn(chances)
    inputs, short, groups, *_ = lesson.only(rows)
    precedents, forest = None, None
    if method == "blend":
        precedents = Precedents.of(inputs[:, : lesson.width], short, groups)
        inputs = precedents.added_to(inputs, groups)
        # With only the table's own columns, they make other mistakes than the boosted trees.
        plain = lesson._replace(inputs=lesson.inputs[:, : lesson.width])
        forest = _forest(ExtraTreesClassifier, plain, 2 * lesson.share, max_features=0.4)
    # Deep trees need many shortages to learn from.
    settings = _BOOSTING | {"max_depth": int(np.clip(np.log2(short.sum()) - 1, 3, 8))}
    booster = _boost(settings, _ROUNDS, inputs, short, chances[rows], lesson.seed)
    return FittedEnsemble(booster, forest, precedents)


def _doubts(lesson: TrainingSet) -> Array:
    """Each row's chance of being drawn: the more it looks short to a few small trees, the more."""
    chances = np.full(len(lesson.short), lesson.share)
    if lesson.share >= 1:
        return chances.clip(max=1)
    rows = lesson.drawn(chances)
    sample = lesson.only(rows)
    screen = _boost(_SCREEN, _SCREEN_ROUNDS, *sample[:2], chances[rows], lesson.seed)
    risks = logistic(margins(screen, lesson.inputs)[:, 0])
    # The limits spoil the scaling, so it is repeated.
    for _ in range(20):
        chances = risks.clip(_LEAST_OF_THE_SHARE * lesson.share, 1)
        risks *= lesson.share / chances[~lesson.short].mean()
    return chances


def _boost(
    settings: dict[str, float], rounds: int, inputs: Array, short: Flags, chances: Array, seed: int
) -> xgboost.Booster:
    """A sound row stands for as many as its chance of being drawn implies."""
    weights = np.where(short, 1, 1 / chances)
    matrix = xgboost.DMatrix(as_float32(inputs), short, weight=weights, nthread=1)
    fixed = {"objective": "binary:logistic", "nthread": 1, "seed": seed}
    return xgboost.train(settings | fixed, matrix, rounds)


def _forest(kind: Any, lesson: TrainingSet, share: float, **settings: float) -> Any:
    inputs, short, *_ = lesson.only(lesson.drawn(share))
    forest = kind(_TREES, criterion="entropy", random_state=lesson.seed, **settings)
    # A missing value is the lowest, as a saved forest sends it left.
    lowest = np.nanmin(inputs, axis=0, initial=0) - 1
    return forest.fit(np.where(np.isnan(inputs), lowest, inputs), short)
