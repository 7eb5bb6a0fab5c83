"""Trains a model, and measures the method that made it by nested cross-validation.

Selection, tuning, calibration and the threshold are all redone inside each fold, so no figure comes
from a landing that had a say in them.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from time import process_time
from typing import NamedTuple, TypeVar

import numpy as np

from flarewatch_models.arrays import Array, Flags
from flarewatch_models.pipeline.baselines import BASELINES, baseline_probabilities
from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.evaluation import ClassifierMetrics, evaluate
from flarewatch_models.pipeline.fitting import (
    FittedClassifier,
    ModelChoices,
    Progress,
    TrainingOptions,
    choose,
    fit,
)
from flarewatch_models.pipeline.loss import FocalLoss
from flarewatch_models.pipeline.selection import eliminate
from flarewatch_models.trees import logistic, margins

FULL = "Flarewatch"
_EVEN_ODDS = 0.5
_Result = TypeVar("_Result")


class MethodResult(NamedTuple):
    """One method's held-out result for every landing."""

    scores: Array
    figures: ClassifierMetrics
    selection_s: float
    training_s: float
    """Both are CPU time, as the mean of the folds."""


@dataclass(frozen=True)
class CrossValidation:
    """`fitted` and `choices` come from all the data; the outcomes come from the folds."""

    fitted: FittedClassifier
    choices: ModelChoices
    abnormal: Flags
    folds: int
    full: MethodResult
    ablation: dict[str, MethodResult]
    baselines: dict[str, MethodResult]


class _Run(NamedTuple):
    chances: Array
    threshold: float
    selection_s: float
    training_s: float


def count_steps(data: Dataset, options: TrainingOptions) -> int:
    """How often `study` will report progress."""
    return (len(list(data.folds(options.folds, options.seed))) + 1) * _steps_of_a_fit(options)


def cross_validate(
    data: Dataset,
    options: TrainingOptions,
    units: Mapping[str, str],
    progress: Progress,
    pool: Executor | None = None,
) -> CrossValidation:
    """With a pool of processes, the folds run there meanwhile. The results are the same."""
    folds = list(data.folds(options.folds, options.seed))
    pending = (pool.map if pool else map)(partial(_run_fold, data, options), folds)
    choices = choose(data, options, lambda step: progress(f"All data: {step}"))
    fitted = fit(data, choices, options, units)
    progress("All data: fitting")
    runs: list[dict[str, _Run]] = []
    for number, each in enumerate(pending, 1):
        runs.append(each)
        for _ in range(_steps_of_a_fit(options)):
            progress(f"Fold {number} of {len(folds)}: compared methods")
    outcomes = {name: _pool(data, folds, [each[name] for each in runs]) for name in runs[0]}
    full, rivals = outcomes.pop(FULL), {name: outcomes.pop(name) for name in BASELINES}
    return CrossValidation(fitted, choices, data.abnormal, len(folds), full, outcomes, rivals)


def _steps_of_a_fit(options: TrainingOptions) -> int:
    return options.trials + 2


def _run_fold(data: Dataset, options: TrainingOptions, held_out: Flags) -> dict[str, _Run]:
    return dict(_run_methods(data.rows(~held_out), data.rows(held_out), options))


def _run_methods(
    seen: Dataset, unseen: Dataset, options: TrainingOptions
) -> Iterator[tuple[str, _Run]]:
    choices = choose(seen, options, lambda _: None)
    kept, selection_s = choices.elimination.kept, choices.redundancy_s + choices.elimination_s
    unfiltered, unfiltered_s = choices.elimination, choices.elimination_s
    if len(choices.distinct) < len(seen.names):
        unfiltered, unfiltered_s = _timed(partial(eliminate, seen, options.seed))
    variants = {
        "XGBoost": (list(seen.names), BoostingConfig(), 0.0),
        "Spearman filter": (choices.distinct, BoostingConfig(), choices.redundancy_s),
        "Recursive elimination": (unfiltered.kept, BoostingConfig(), unfiltered_s),
        "Filter and elimination": (kept, BoostingConfig(), selection_s),
        "Both, with focal loss": (kept, BoostingConfig(loss=FocalLoss()), selection_s),
        "Both, with focal loss and tuning": (kept, choices.recipe, selection_s),
    }
    for name, (columns, recipe, spent_s) in variants.items():
        table = seen.columns(columns).table
        booster, training_s = _timed(partial(recipe.grow, table, seen.labels, options.seed))
        chances = logistic(margins(booster, unseen.columns(columns).table)[:, 0])
        training_s += choices.tuning_s if recipe is choices.recipe else 0
        yield name, _Run(chances, _EVEN_ODDS, spent_s, training_s)
    for name in BASELINES:
        run = partial(baseline_probabilities, name, seen.columns(kept), unseen.columns(kept))
        chances, training_s = _timed(run)
        yield name, _Run(chances, _EVEN_ODDS, selection_s, training_s)
    (trees, threshold, _), training_s = _timed(partial(fit, seen, choices, options, {}))
    chances = trees.predict_proba(unseen.columns(trees.names).table)[:, 0]
    yield FULL, _Run(chances, threshold, selection_s, choices.tuning_s + training_s)


def _timed(work: Callable[[], _Result]) -> tuple[_Result, float]:
    started = process_time()
    return work(), process_time() - started


def _pool(data: Dataset, folds: list[Flags], runs: list[_Run]) -> MethodResult:
    chances, thresholds = np.empty((2, len(data.labels)))
    for unseen, run in zip(folds, runs, strict=True):
        chances[unseen], thresholds[unseen] = run.chances, run.threshold
    scores = data.by_landing(chances)
    figures = evaluate(scores, scores >= data.by_landing(thresholds), data.abnormal)
    selection_s, training_s = np.mean([(r.selection_s, r.training_s) for r in runs], axis=0)
    return MethodResult(scores, figures, float(selection_s), float(training_s))
