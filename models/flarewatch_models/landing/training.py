"""Training a landing model on labelled windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xgboost
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from flarewatch_models.landing.evaluation import threshold_for
from flarewatch_models.landing.features import DIRECT, FEATURES, feature_table
from flarewatch_models.landing.model import DIRECT_ROUNDS, LandingModel, chance_of_any
from flarewatch_models.landing.window import CHANNELS, Array, Window

FOLDS = 5
FURTHER_ROUNDS = 60
DROP_CHANCE = 0.2
PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 3,
    "learning_rate": 0.18,
    "subsample": 0.8,
    "min_child_weight": 1,
    # These keep the score sensible beyond the range of the training data.
    "monotone_constraints": tuple(feature.worse for feature in FEATURES),
    "nthread": 1,
}


class Labelled(NamedTuple):
    """One window to learn from."""

    window: Window
    faults: Sequence[bool]
    """One label for each kind of fault, or a single one for any. Each gets its own trees."""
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
    faults = np.array([example.faults for example in examples])
    abnormal = faults.any(axis=1)
    weights = np.array([example.weight for example in examples])
    scores = np.empty(len(examples))
    for seen, unseen in GroupKFold(FOLDS).split(recorded, groups=[e.aircraft for e in examples]):
        fold = _fit(recorded[seen], thinned[seen], faults[seen], seed)
        scores[unseen] = chance_of_any(fold, recorded[unseen])
    threshold = threshold_for(scores[~abnormal], weights[~abnormal], false_alert_budget)
    return LandingModel.from_booster(_fit(recorded, thinned, faults, seed), threshold, data_origin)


def _drop_channels(window: Window, rng: Generator) -> Window:
    """Operators record different parameters, so the model must not lean on any one."""
    kept = (name for name in CHANNELS if rng.random() >= DROP_CHANCE)
    return {name: window[name] for name in kept if name in window}


def _fit(recorded: Array, thinned: Array, faults: NDArray[np.bool_], seed: int) -> xgboost.Booster:
    """Learn first from the features that measure a fault, then from all of them."""
    table, labels = np.vstack((recorded, thinned)), np.vstack((faults, faults))
    direct = np.where([feature.name in DIRECT for feature in FEATURES], table, np.nan)
    parameters = PARAMETERS | {"seed": seed}
    first = xgboost.train(parameters, xgboost.DMatrix(direct, labels, nthread=1), DIRECT_ROUNDS)
    everything = xgboost.DMatrix(table, labels, nthread=1)
    return xgboost.train(parameters, everything, FURTHER_ROUNDS, xgb_model=first)
