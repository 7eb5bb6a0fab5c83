"""The training method on a labelled table, over several splits, against untuned shallow XGBoost.

With about a hundred abnormal rows, one split into folds moves ROC-AUC by 0.01 or more.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from flarewatch.training.labelled_table import read_table
from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.fitting import TrainingOptions, choose, fit

SHALLOW = BoostingConfig(
    {"max_depth": 3, "learning_rate": 0.03, "subsample": 0.8, "colsample_bytree": 0.6}, rounds=200
)


def figures(data: Dataset, seed: int) -> list[list[float]]:
    """For each method, ROC-AUC and PR-AUC with the folds pooled, then as the mean of the folds."""
    options = TrainingOptions(seed=seed)
    folds, ours = list(data.folds(options.folds, seed)), np.empty(len(data.labels))
    for unseen in folds:
        seen = data.rows(~unseen)
        trees = fit(seen, choose(seen, options, lambda _: None), options, {}).trees
        ours[unseen] = trees.predict_proba(data.columns(trees.names).table[unseen])[:, 0]
    shallow = SHALLOW.held_out(data.table, data.labels, folds, seed)[:, 0]
    return [
        [
            float(np.mean([area(data.labels[rows], scores[rows]) for rows in parts]))
            for parts in ([slice(None)], folds)
            for area in (roc_auc_score, average_precision_score)
        ]
        for scores in (ours, shallow)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--splits", type=int, default=5)
    given = parser.parse_args()
    data = read_table(given.table, given.label, None, (), None).data
    found = np.array([figures(data, seed) for seed in range(given.splits)])
    columns = ("ROC-AUC, pooled", "PR-AUC, pooled", "ROC-AUC, by fold", "PR-AUC, by fold")
    for name, rows in zip(("Flarewatch", "Shallow XGBoost"), found.swapaxes(0, 1), strict=True):
        for column, values in zip(columns, rows.T, strict=True):
            print(
                f"{name}, {column}: {values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"
            )


if __name__ == "__main__":
    main()
