"""Training a landing model on labelled windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xgboost
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from flarewatch_models.landing.evaluation import threshold_for
from flarewatch_models.landing.features import FEATURES, feature_table
from flarewatch_models.landing.model import LandingModel
from flarewatch_models.landing.window import CHANNELS, Array, Window

FOLDS = 5
TREES = 400
DROP_CHANCE = 0.2
PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "learning_rate": 0.05,
    "subsample": 0.8,
    "colsample_bynode": 0.5,
    "min_child_weight": 2,
    # These keep the score sensible beyond the range of the training data.
    "monotone_constraints": tuple(feature.worse for feature in FEATURES),
    "nthread": 1,
}


class Labelled(NamedTuple):
    """One window to learn from."""

    window: Window
    abnormal: bool
    aircraft: int
    """No aircraft is ever on both sides of a split."""
    weight: float = 1.0
    """How much it counts towards the false-alert budget."""


def train(
    examples: Sequence[Labelled], false_alert_budget: float, seed: int, data_origin: str
) -> LandingModel:
    """Fit the trees, and set the threshold on scores from folds that had not seen the aircraft."""
    rng = np.random.default_rng(seed)
    recorded = feature_table([example.window for example in examples])
    thinned = feature_table([_drop_channels(example.window, rng) for example in examples])
    abnormal = np.array([example.abnormal for example in examples])
    weights = np.array([example.weight for example in examples])
    scores = np.empty(len(examples))
    for seen, unseen in GroupKFold(FOLDS).split(recorded, groups=[e.aircraft for e in examples]):
        fold = _fit(recorded[seen], thinned[seen], abnormal[seen], seed)
        scores[unseen] = fold.inplace_predict(recorded[unseen])
    threshold = threshold_for(scores[~abnormal], weights[~abnormal], false_alert_budget)
    return LandingModel.from_booster(
        _fit(recorded, thinned, abnormal, seed), threshold, data_origin
    )


def _drop_channels(window: Window, rng: Generator) -> Window:
    """Operators record different parameters, so the model must not lean on any one."""
    kept = (name for name in CHANNELS if rng.random() >= DROP_CHANCE)
    return {name: window[name] for name in kept if name in window}


def _fit(
    recorded: Array, thinned: Array, abnormal: NDArray[np.bool_], seed: int
) -> xgboost.Booster:
    table = xgboost.DMatrix(np.vstack((recorded, thinned)), np.tile(abnormal, 2), nthread=1)
    return xgboost.train(PARAMETERS | {"seed": seed}, table, TREES)
