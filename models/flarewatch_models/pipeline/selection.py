"""Feature selection: a Spearman redundancy filter, then recursive feature elimination."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from flarewatch_models.arrays import Array
from flarewatch_models.errors import ModelError
from flarewatch_models.pipeline.boosting import BoostingConfig, importances
from flarewatch_models.pipeline.calibration import skill
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.trees import margins

REDUNDANT_ABOVE = 0.95
INNER_FOLDS = 3
_KEPT_EACH_STEP = 0.75
_RANKER_SETTINGS = {
    "max_depth": 3,
    "learning_rate": 0.15,
    "max_bin": 32,
    "subsample": 0.7,
    "colsample_bynode": 0.3,
    "min_child_weight": 0.1,
    "reg_lambda": 20,
}
_RANKER = BoostingConfig(_RANKER_SETTINGS, rounds=50)


class Elimination(NamedTuple):
    """The result of recursive feature elimination."""

    kept: list[str]
    curve: dict[int, float]
    """The cross-validated skill at each number of columns."""
    held_out: Array
    """Each row's out-of-fold margin at the best number."""


def drop_redundant(data: Dataset) -> list[str]:
    """Return the columns that vary and are not highly rank-correlated with an earlier one."""
    ranks = rankdata(data.table, axis=0, nan_policy="omit")
    # A missing value takes the middle rank, which can only weaken a correlation.
    centred = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    lengths = np.linalg.norm(centred, axis=0)
    correlation = np.abs(centred.T @ centred) / np.maximum(np.outer(lengths, lengths), 1e-12)
    kept: list[int] = []
    for index in np.flatnonzero(lengths).tolist():
        if not (correlation[index, kept] > REDUNDANT_ABOVE).any():
            kept.append(index)
    if not kept:
        raise ModelError("nothing to train on: no column varies")
    return [data.names[index] for index in kept]


def eliminate(data: Dataset, seed: int) -> Elimination:
    """Drop the least useful quarter again and again, and keep the number that validates best.

    Each fold ranks the columns for itself, so no test row influences the columns it is scored on.
    """
    sizes = [len(data.names)]
    while sizes[-1] > 1:
        sizes.append(int(sizes[-1] * _KEPT_EACH_STEP))
    held_out = np.empty((len(sizes), len(data.labels)))
    for test in data.folds(INNER_FOLDS, seed):
        train = data.rows(~test)
        for step, size in enumerate(sizes):
            booster = _RANKER.grow(train.table, train.labels, seed)
            held_out[step, test] = margins(booster, data.columns(train.names).table[test])[:, 0]
            train = _most_important(train, importances(booster), int(size * _KEPT_EACH_STEP))
    # Judged by row, knowing only when events happen would pass for knowing which landings had one.
    skills = [skill(data.by_landing(row), data.abnormal) for row in held_out]
    curve = dict(zip(sizes, skills, strict=True))
    best = sizes.index(max(curve, key=curve.__getitem__))
    for size in sizes[1 : best + 1]:
        data = _most_important(data, importances(_RANKER.grow(data.table, data.labels, seed)), size)
    return Elimination(list(data.names), curve, held_out[best])


def _most_important(data: Dataset, importance: Array, count: int) -> Dataset:
    indices = np.sort(np.argsort(-importance, kind="stable")[:count])
    return data.columns([data.names[index] for index in indices])
