"""Training of the landing model's sets of trees, with one calibrated head for each label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.landing import by_fault
from flarewatch_models.landing.features import MEASURES_A_FAULT, LandingFeature, extremes
from flarewatch_models.landing.history import TimeHistory
from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.calibration import calibrate, describe_inputs, threshold_for
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.loss import FocalLoss
from flarewatch_models.pipeline.selection import INNER_FOLDS
from flarewatch_models.trees import BoostedTrees, Head, InputColumn

_BATCH = 1_000
_SETTINGS = {
    "learning_rate": 0.25,
    "subsample": 0.8,
    "colsample_bynode": 0.5,
    "min_child_weight": 0.3,
    "reg_lambda": 3,
    "max_bin": 128,
}
_KINDS = BoostingConfig({"max_depth": 3, "base_score": 0.5, "min_child_weight": 0.1}, rounds=30)


class LandingExamples(NamedTuple):
    """Training rows, one for each recording of a landing."""

    features: Sequence[LandingFeature]
    table: Array
    labels: dict[str, Flags]
    groups: Indices
    weights: Array
    """How many landings in service each stands for."""
    intact: Flags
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
    """Return the trees, and each row's out-of-fold probabilities."""
    features, table, _, groups, weights, intact = examples
    names, labels = [f.name for f in features], np.column_stack(list(examples.labels.values()))
    # These keep the score sensible beyond the range of the training data.
    monotone = tuple(f.sign * (f.name in MEASURES_A_FAULT) for f in features)
    settings = _SETTINGS | {"max_depth": depth, "monotone_constraints": monotone}
    config = BoostingConfig(settings, rounds, FocalLoss())
    data = Dataset(table, names, examples.abnormal, groups, np.arange(len(table)))
    held_out = config.held_out(table, labels, data.folds(INNER_FOLDS, seed), seed).T
    heads = [
        calibrate(name, margin, truth, weights)
        for (name, truth), margin in zip(examples.labels.items(), held_out, strict=True)
    ]
    # A light row had a fault injected, so it is not usual even if it stayed within limits.
    usual = table[~examples.abnormal & intact & (weights == weights.max())]
    inputs = describe_inputs(usual, names, {feature.name: feature.unit for feature in features})
    proba = np.column_stack([h.probability(m) for h, m in zip(heads, held_out, strict=True)])
    return BoostedTrees.of(config.grow(table, labels, seed), inputs, heads), proba


def fit_faults(
    examples: LandingExamples, budget: float, seed: int
) -> tuple[dict[str, BoostedTrees], float]:
    """Train trees for each kind of fault, and set the threshold on the probability of any."""
    is_direct = [feature.name in MEASURES_A_FAULT for feature in examples.features]
    measures = examples._replace(table=np.where(is_direct, examples.table, np.nan))
    direct, by_direct = fit_heads(measures, depth=2, rounds=25, seed=seed)
    overall, by_overall = fit_heads(examples, depth=4, rounds=80, seed=seed)
    scores = by_fault.probability_of_any(by_fault.fault_probabilities(by_overall, by_direct))
    threshold = threshold_for(scores, examples.abnormal, budget, examples.weights * examples.intact)
    return {by_fault.OVERALL: overall, by_fault.DIRECT: direct}, threshold


def fit_early(examples: LandingExamples, budget: float, seed: int) -> tuple[BoostedTrees, float]:
    """Train the early warning's trees on approaches so far, and set their threshold."""
    abnormal = examples.abnormal
    any_fault = examples._replace(labels={"abnormal": abnormal})
    trees, proba = fit_heads(any_fault, depth=4, rounds=60, seed=seed)
    return trees, threshold_for(proba[:, 0], abnormal, budget, examples.weights * examples.intact)


def fit_kinds(
    detector: BoostedTrees, abnormal_rows: Array, kinds: dict[str, Flags], seed: int
) -> BoostedTrees:
    """Train trees that classify abnormal seconds by kind, on the detector's features."""
    booster = _KINDS.grow(abnormal_rows, np.column_stack(list(kinds.values())), seed)
    inputs = [InputColumn(each.name, each.unit) for each in detector.description.features]
    return BoostedTrees.of(booster, inputs, [Head(name) for name in kinds])
