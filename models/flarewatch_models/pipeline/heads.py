"""BoostedTrees over a landing's features, with one calibrated head for each label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.landing.features import MEASURES_A_FAULT, LandingFeature, extremes
from flarewatch_models.landing.history import TimeHistory
from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.calibration import calibrate, chances_of, describe_inputs
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.loss import FocalLoss
from flarewatch_models.pipeline.selection import INNER_FOLDS
from flarewatch_models.trees import BoostedTrees

_BATCH = 1_000
_SETTINGS = {
    "learning_rate": 0.25,
    "subsample": 0.8,
    "colsample_bynode": 0.5,
    "min_child_weight": 0.3,
    "reg_lambda": 3,
    "max_bin": 128,
}


class LandingExamples(NamedTuple):
    """One row for each recording of a landing."""

    features: Sequence[LandingFeature]
    table: Array
    labels: dict[str, Flags]
    groups: Indices
    weights: Array
    """How many landings in service each stands for."""
    sound: Flags
    """The rows that set the threshold and the usual ranges."""

    @property
    def abnormal(self) -> Flags:
        return np.asarray(np.any(list(self.labels.values()), axis=0))


def feature_table(histories: Sequence[TimeHistory], features: Sequence[LandingFeature]) -> Array:
    batches = (histories[start : start + _BATCH] for start in range(0, len(histories), _BATCH))
    return np.vstack([extremes(batch, features).table.copy() for batch in batches])


def fit_heads(
    examples: LandingExamples, depth: int, rounds: int, seed: int
) -> tuple[BoostedTrees, Array]:
    """The trees, and each row's chances from a fold that had not seen its group."""
    features, table, _, groups, weights, sound = examples
    names, labels = [f.name for f in features], np.column_stack(list(examples.labels.values()))
    # These keep the score sensible beyond the range of the training data.
    monotone = tuple(f.sign * (f.name in MEASURES_A_FAULT) for f in features)
    settings = _SETTINGS | {"max_depth": depth, "monotone_constraints": monotone}
    recipe = BoostingConfig(settings, rounds, FocalLoss())
    data = Dataset(table, names, examples.abnormal, groups, np.arange(len(table)))
    held_out = recipe.held_out(table, labels, data.folds(INNER_FOLDS, seed), seed).T
    heads = [
        calibrate(name, margin, truth, weights)
        for (name, truth), margin in zip(examples.labels.items(), held_out, strict=True)
    ]
    # A light row had a fault provoked, so it is not usual even if it stayed within limits.
    usual = table[~examples.abnormal & sound & (weights == weights.max())]
    inputs = describe_inputs(usual, names, {feature.name: feature.unit for feature in features})
    chances = np.column_stack([chances_of(*each) for each in zip(heads, held_out, strict=True)])
    return BoostedTrees.of(recipe.grow(table, labels, seed), inputs, heads), chances
