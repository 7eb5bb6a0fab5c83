"""Bayesian tuning of the trees and of the loss, with Optuna's Parzen estimator."""

from collections.abc import Callable, Mapping
from typing import Any

import optuna

from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.calibration import significantly_best, skill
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
_LESS_REGULARISED = (
    _START | {"learning_rate": 0.1, "min_child_weight": 0.5, "reg_lambda": 5.0},
    _START
    | {"max_depth": 4, "learning_rate": 0.15, "min_child_weight": 0.1, "reg_lambda": 1.0}
    | {"subsample": 0.8, "colsample_bynode": 0.6},
)
"""The start is strongly regularised, so on a small table only weaker settings tend to beat it."""
_PROMISING_ERRORS = 0.5
_FEW_ABNORMAL = 50
_FINAL_FOREST = 6
"""Trees averaged in each round of the final fit. It only cuts variance, so tuning omits it."""


def tune(data: Dataset, trials: int, seed: int, on_trial: Callable[[], None]) -> BoostingConfig:
    """Return the best settings. The first, with the paper's loss, stands unless clearly beaten."""
    folds = list(data.folds(INNER_FOLDS, seed + 1))
    margins = []

    def validate(trial: optuna.Trial) -> float:
        held_out = _config(_suggest(trial)).held_out(data.table, data.labels, folds, seed)
        margins.append(data.by_landing(held_out[:, 0]))
        on_trial()
        return skill(margins[-1], data.abnormal)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=6, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    has_few = data.abnormal.sum() < _FEW_ABNORMAL
    first = (_START, *_LESS_REGULARISED)[:trials] if has_few else (_START,)
    for settings in first:
        study.enqueue_trial(settings)
    study.optimize(validate, n_trials=len(first))
    # With few abnormal landings, and no gain from less regularisation, a search finds only noise.
    if not has_few or significantly_best(margins, data.abnormal, _PROMISING_ERRORS):
        study.optimize(validate, n_trials=trials - len(first))
    for _ in range(trials - len(margins)):
        on_trial()
    chosen = study.trials[significantly_best(margins, data.abnormal)].params
    return _config(chosen | {"num_parallel_tree": _FINAL_FOREST})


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


def _config(chosen: Mapping[str, Any]) -> BoostingConfig:
    settings = {"max_bin": 64, **chosen}
    loss = FocalLoss(settings.pop("weight"), settings.pop("gamma"))
    return BoostingConfig(settings, _ROUNDS, loss)
