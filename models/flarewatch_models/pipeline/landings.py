"""Training the parts of a landing model."""

import numpy as np

from flarewatch_models.arrays import Array, Flags
from flarewatch_models.landing.by_fault import (
    DIRECT,
    OVERALL,
    fault_probabilities,
    probability_of_any,
)
from flarewatch_models.landing.features import MEASURES_A_FAULT
from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.calibration import threshold_for
from flarewatch_models.pipeline.heads import LandingExamples, fit_heads
from flarewatch_models.trees import BoostedTrees, Head, InputColumn

_KINDS = BoostingConfig({"max_depth": 3, "base_score": 0.5, "min_child_weight": 0.1}, rounds=30)


def fit_faults(
    examples: LandingExamples, budget: float, seed: int
) -> tuple[dict[str, BoostedTrees], float]:
    """BoostedTrees for each kind of fault, and the threshold on the chance of any."""
    is_direct = [feature.name in MEASURES_A_FAULT for feature in examples.features]
    measures = examples._replace(table=np.where(is_direct, examples.table, np.nan))
    direct, by_direct = fit_heads(measures, depth=2, rounds=25, seed=seed)
    overall, by_overall = fit_heads(examples, depth=4, rounds=80, seed=seed)
    scores = probability_of_any(fault_probabilities(by_overall, by_direct))
    threshold = threshold_for(scores, examples.abnormal, budget, examples.weights * examples.sound)
    return {OVERALL: overall, DIRECT: direct}, threshold


def fit_early(examples: LandingExamples, budget: float, seed: int) -> tuple[BoostedTrees, float]:
    """BoostedTrees for the chance of any fault, from approaches so far, and their threshold."""
    abnormal = examples.abnormal
    any_fault = examples._replace(labels={"abnormal": abnormal})
    trees, chances = fit_heads(any_fault, depth=4, rounds=60, seed=seed)
    return trees, threshold_for(chances[:, 0], abnormal, budget, examples.weights * examples.sound)


def fit_kinds(
    detector: BoostedTrees, abnormal_rows: Array, kinds: dict[str, Flags], seed: int
) -> BoostedTrees:
    """BoostedTrees that tell abnormal seconds apart, from the features that found them."""
    booster = _KINDS.grow(abnormal_rows, np.column_stack(list(kinds.values())), seed)
    inputs = [InputColumn(each.name, each.unit) for each in detector.description.features]
    return BoostedTrees.of(booster, inputs, [Head(name) for name in kinds])
