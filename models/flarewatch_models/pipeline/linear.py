"""A sparse linear model, added to the trees unless they are clearly better alone.

It is not in the paper. With a hundred abnormal rows, trees cannot find a weak trend that is
spread over several columns.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression

from flarewatch_models.arrays import Array, Flags
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.selection import INNER_FOLDS
from flarewatch_models.trees import LinearTerm

Terms = dict[str, LinearTerm]

_CLIPPED_PCT = 0.1
"""At each end. One outlier would otherwise set its column's scale."""
_PENALTY = 0.7
"""In standard deviations of the gradient that a useless column has."""


def fit_terms(data: Dataset) -> Terms:
    """Fit an adaptive lasso: its second pass shrinks strong columns less, and drops weak ones."""
    terms = {}
    for name, column in zip(data.names, data.table.T, strict=True):
        if len(known := column[np.isfinite(column)]):
            bounds = np.percentile(known, (_CLIPPED_PCT, 50, 100 - _CLIPPED_PCT)).tolist()
            if (spread := float(LinearTerm(1, *bounds).of(column).std())) > 1e-9:
                terms[name] = LinearTerm(1 / spread, *bounds)
    for penalty in (_PENALTY, _PENALTY / 2):
        if terms:
            weights = _lasso(_values(terms, data), data.labels, penalty)
            if penalty == _PENALTY:
                weights = np.sqrt(np.abs(weights) / (np.abs(weights).max() or 1))
            terms = {n: scaled(terms[n], w) for n, w in zip(terms, weights, strict=True) if w}
    return terms


def linear_margin(terms: Terms, data: Dataset) -> Array:
    return np.asarray(_values(terms, data).sum(axis=1)) if terms else np.zeros(len(data.labels))


def held_out_margin(data: Dataset, seed: int) -> Array:
    """Return each row's out-of-fold margin."""
    margin = np.empty(len(data.labels))
    for test in data.folds(INNER_FOLDS, seed):
        margin[test] = linear_margin(fit_terms(data.rows(~test)), data.rows(test))
    return margin


def scaled(term: LinearTerm, factor: float) -> LinearTerm:
    return LinearTerm(float(term.weight * factor), term.low, term.centre, term.high)


def _values(terms: Terms, data: Dataset) -> Array:
    columns = data.columns(list(terms)).table.T
    return np.column_stack([term.of(c) for term, c in zip(terms.values(), columns, strict=True)])


def _lasso(table: Array, labels: Flags, penalty: float) -> Array:
    lasso = LogisticRegression(
        C=1 / (penalty * np.sqrt(len(labels) * labels.var())),
        l1_ratio=1,
        solver="liblinear",
        intercept_scaling=20,
        tol=1e-3,
        random_state=0,
    )
    return np.asarray(lasso.fit(table, labels).coef_[0])
