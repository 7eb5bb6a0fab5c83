"""The paper's five classifiers for comparison, with scikit-learn's defaults."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from flarewatch_models.arrays import Array
from flarewatch_models.pipeline.dataset import Dataset

BASELINES: dict[str, Callable[[int], Any]] = {
    "K nearest neighbours": lambda rows: KNeighborsClassifier(min(5, rows)),
    "Decision tree": lambda _: DecisionTreeClassifier(random_state=0),
    "Random forest": lambda _: RandomForestClassifier(random_state=0),
    "Multilayer perceptron": lambda _: MLPClassifier(random_state=0),
    "Logistic regression": lambda _: LogisticRegression(),
}


def baseline_probabilities(name: str, train: Dataset, test: Dataset) -> Array:
    """Fit one baseline and score the test rows. Most need imputed and scaled columns."""
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    model = make_pipeline(imputer, StandardScaler(), BASELINES[name](len(train.labels)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(train.table, train.labels)
    return np.asarray(model.predict_proba(test.table)[:, 1])
