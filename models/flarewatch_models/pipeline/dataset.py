"""The training table, and its grouped, stratified folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.errors import ModelError

FEWEST_GROUPS = 3
"""One to test on, and two to cross-validate between."""


@dataclass(frozen=True)
class Dataset:
    """Labelled rows, grouped into landings. NaN in the table is a missing value."""

    table: Array
    names: Sequence[str]
    labels: Flags
    groups: Indices
    """Each row's tail or flight. No group is ever on both sides of a split."""
    landings: Indices
    """Each row's landing. A landing's rows are adjacent, and in one group."""

    def rows(self, kept: Flags) -> Self:
        table, labels = self.table[kept], self.labels[kept]
        return type(self)(table, self.names, labels, self.groups[kept], self.landings[kept])

    def columns(self, names: Sequence[str]) -> Self:
        indices = [self.names.index(name) for name in names]
        return replace(self, table=self.table[:, indices], names=list(names))

    def by_landing(self, values: Array) -> Array:
        """Return the highest value among each landing's rows."""
        starts = np.flatnonzero(np.diff(self.landings, prepend=-1))
        return np.asarray(np.maximum.reduceat(values, starts))

    @property
    def abnormal(self) -> Flags:
        """One label a landing."""
        return self.by_landing(self.labels.astype(np.float64)) > 0

    def count_groups(self) -> tuple[int, int]:
        """Count the groups that have an abnormal landing, and those that have a normal one."""
        groups, abnormal = self.by_landing(self.groups.astype(np.float64)), self.abnormal
        return len(np.unique(groups[abnormal])), len(np.unique(groups[~abnormal]))

    def check_trainable(self, grouped_by: str) -> None:
        abnormal, normal = self.count_groups()
        if min(abnormal, normal) < FEWEST_GROUPS:
            raise ModelError(
                f"too little to train on: counting by {grouped_by}, {abnormal} have an abnormal "
                f"landing and {normal} a normal one; each must be at least {FEWEST_GROUPS}"
            )

    def folds(self, count: int, seed: int) -> Iterator[Flags]:
        """Return each fold's test rows. Groups are stratified by their share of abnormal."""
        count = min(count, *self.count_groups())
        _, group_of_row = np.unique(self.groups, return_inverse=True)
        group_of_landing = self.by_landing(group_of_row.astype(np.float64)).astype(np.intp)
        shares = np.bincount(group_of_landing, self.abnormal) / np.bincount(group_of_landing)
        order = np.lexsort((np.random.default_rng(seed).random(len(shares)), shares))
        fold_of_row = (order.argsort() % count)[group_of_row]
        return (fold_of_row == fold for fold in range(count))
