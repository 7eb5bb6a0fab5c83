"""A random forest as plain arrays. Loading runs no code, and scoring needs only numpy."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from flarewatch_models.arrays import Array
from flarewatch_models.errors import ModelError
from flarewatch_models.folders import read_checked

_BATCH_ROWS = 1_000


class Forest(NamedTuple):
    """A random forest, with one array entry a node. A node's left child is the next node."""

    roots: NDArray[np.int32]
    skips: NDArray[np.int32]
    """The offset to the right child; 0 in a leaf."""
    columns: NDArray[np.int16]
    limits: NDArray[np.float32]
    """A value above its node's limit goes right. A missing value goes left."""
    shares: NDArray[np.float32]
    """Each class's share of a leaf."""

    @classmethod
    def of(cls, estimators: Iterable[Any]) -> Self:
        """Convert scikit-learn trees grown depth first, on rows with no missing values."""
        trees = [estimator.tree_ for estimator in estimators]
        splits = np.concatenate([tree.children_right >= 0 for tree in trees])
        skips = np.concatenate([tree.children_right - np.arange(tree.node_count) for tree in trees])
        columns = np.concatenate([tree.feature for tree in trees])
        exact = np.concatenate([tree.threshold for tree in trees]) * splits
        # Values are compared in single precision, so rounding a limit down changes no decision.
        limits = exact.astype(np.float32)
        limits = np.where(limits > exact, np.nextafter(limits, np.float32(-np.inf)), limits)
        shares = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            np.cumsum([0, *(tree.node_count for tree in trees[:-1])]).astype(np.int32),
            (skips * splits).astype(np.int32),
            (columns * splits).astype(np.int16),
            limits,
            (shares * ~splits[:, None]).astype(np.float32),
        )

    @classmethod
    def read(cls, path: Path, checksum: str, width: int, classes: int) -> Self:
        """Read a forest, or raise `ModelError` unless every path through it ends in a leaf."""
        try:
            with np.load(io.BytesIO(read_checked(path, checksum)), allow_pickle=False) as arrays:
                forest = cls(**arrays)
            if forest._is_valid(width, classes):
                return forest
        except (BadZipFile, TypeError, ValueError):
            pass
        raise ModelError(f"{path} is not a forest of {width} features and {classes} classes")

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **self._asdict())
        return file.getvalue()

    def predict_proba(self, table: Array) -> Array:
        """Return each class's probability. No row's result depends on the rest of the batch."""
        with np.errstate(over="ignore"):
            values = table.astype(np.float32)
        batches = np.split(values, range(_BATCH_ROWS, len(values), _BATCH_ROWS))
        return np.concatenate([self._traverse(batch) for batch in batches])

    def _traverse(self, values: NDArray[np.float32]) -> Array:
        """Send all rows down all trees together, one level at a time."""
        rows, trees, cells = len(values), len(self.roots), values.ravel()
        leaves = np.repeat(self.roots.astype(np.intp), rows)
        row_starts = np.tile(np.arange(rows) * values.shape[1], trees)
        active = np.flatnonzero(self.skips[leaves])
        while len(active):
            nodes = leaves[active]
            goes_right = cells[row_starts[active] + self.columns[nodes]] > self.limits[nodes]
            leaves[active] = nodes = nodes + np.where(goes_right, self.skips[nodes], 1)
            active = active[self.skips[nodes] > 0]
        shares = self.shares[leaves].reshape(trees, rows, self.shares.shape[1])
        return np.asarray(shares.sum(axis=0, dtype=np.float64) / trees)

    def _is_valid(self, width: int, classes: int) -> bool:
        count = len(self.skips)
        return (
            self.skips.shape == self.columns.shape == self.limits.shape == (count,)
            and self.shares.shape == (count, classes)
            and 0 <= self.roots.min() <= self.roots.max() < count
            and 0 <= self.columns.min() <= self.columns.max() < width
            and self.skips.min() >= 0
            and bool((self.skips + np.arange(count)).max() < count)
        )
