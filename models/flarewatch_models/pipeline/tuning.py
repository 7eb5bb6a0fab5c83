"""Bayesian tuning of the trees and of the loss, with Optuna's Parzen estimator."""

from collections.abc import Callable, Mapping
from typing import Any

import optuna

from flarewatch_models.pipeline.boosting import Recipe
from flarewatch_models.pipeline.calibration import clear_winner, skill
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.loss import FocalLoss
from flarewatch_models.pipeline.selection import INNER_FOLDS

_ROUNDS = 80
_START = {
    **FocalLoss()._asdict(),
    "max_depth": 3,
    "learning_rate": 0.06,
    "min_child_weight": 3.0,
    "reg_lambda": 30.0,
    "subsample": 0.6,
    "colsample_bynode": 0.3,
}
_FINAL_FOREST = 6
"""Trees averaged in each round of the final fit. It only steadies, so tuning does without it."""


def tune(data: Dataset, trials: int, seed: int, on_trial: Callable[[], None]) -> Recipe:
    """The first trial has the paper's weight and gamma, and stands unless clearly beaten."""
    folds = list(data.folds(INNER_FOLDS, seed + 1))
    margins = []

    def validate(trial: optuna.Trial) -> float:
        held_out = _recipe(_suggest(trial)).held_out(data.table, data.labels, folds, seed)
        margins.append(data.by_landing(held_out[:, 0]))
        on_trial()
        return skill(margins[-1], data.abnormal)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=6, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(_START)
    study.optimize(validate, n_trials=trials)
    chosen = study.trials[clear_winner(margins, data.abnormal)].params
    return _recipe(chosen | {"num_parallel_tree": _FINAL_FOREST})


def _suggest(trial: optuna.Trial) -> dict[str, Any]:
    trial.suggest_float("weight", 1, 20, log=True)
    trial.suggest_float("gamma", 0, 3)
    trial.suggest_int("max_depth", 2, 6)
    trial.suggest_float("learning_rate", 0.02, 0.3, log=True)
    trial.suggest_float("min_child_weight", 0.1, 30, log=True)
    trial.suggest_float("reg_lambda", 1, 300, log=True)
    trial.suggest_float("subsample", 0.4, 0.9)
    trial.suggest_float("colsample_bynode", 0.1, 0.7)
    return trial.params


def _recipe(chosen: Mapping[str, Any]) -> Recipe:
    settings = {"max_bin": 64, **chosen}
    loss = FocalLoss(settings.pop("weight"), settings.pop("gamma"))
    return Recipe(settings, _ROUNDS, loss)
