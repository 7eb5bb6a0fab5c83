"""Nearest-neighbour features: a position's distances to those that ran short and that did not.

A part that ran short at one station or in one week often does so at the next. Trees cut one column
at a time, so they are poor at seeing that two rows are alike in every way.
"""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from scipy.spatial import KDTree
from scipy.special import entr

from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.errors import ModelError
from flarewatch_models.folders import read_checked

_NEAREST = 3
_CLASSES = ("short", "sound")
"""The arrays of positives and of negatives, as saved models name them."""
NAMES = [f"{kind} {n + 1}" for kind in (*_CLASSES, "short / sound") for n in range(_NEAREST)]
# These bound the time of a search, which in many columns is little better than trying every row.
_MAX_COLUMNS, _MAX_CLASS_ROWS = 24, 30_000
_FAR = 1e6


class Precedents:
    """A k-d tree of scaled rows for each class. The array `places` picks the columns compared."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = dict(arrays)
        self._kd_trees = [KDTree(arrays[name]) for name in _CLASSES]
        self._groups: list[Indices] = []

    @classmethod
    def of(cls, inputs: Array, short: Flags, groups: Indices) -> Self:
        """Index training rows, scaling each column by its entropy over its standard deviation.

        Each group gives at most one row to a class, so that it can be left out of its own search.
        """
        fills = np.nan_to_num(np.nansum(inputs, 0) / np.isfinite(inputs).sum(0).clip(min=1))
        filled = np.where(np.isnan(inputs), fills, inputs)
        entropy = np.array([entr(np.unique_counts(c).counts / len(c)).sum() for c in filled.T])
        indices = np.argsort(-entropy, kind="stable")[:_MAX_COLUMNS]
        scales = (entropy / filled.std(axis=0).clip(min=1e-9))[indices]
        arrays, members = {"places": indices, "fills": fills[indices], "scales": scales}, []
        for name, rows in zip(_CLASSES, (short.nonzero()[0], (~short).nonzero()[0]), strict=True):
            kept = rows[np.unique(groups[rows], return_index=True)[1]]
            kept = kept[:: len(kept) // _MAX_CLASS_ROWS + 1]
            arrays[name] = (filled[kept][:, indices] * scales).astype(np.float32)
            members.append(np.append(groups[kept], -1))
        precedents = cls(arrays)
        precedents._groups = members
        return precedents

    @classmethod
    def read(cls, path: Path, checksum: str, width: int) -> Self:
        try:
            with np.load(io.BytesIO(read_checked(path, checksum)), allow_pickle=False) as arrays:
                precedents = cls(arrays)
            precedents.added_to(np.zeros((1, width)))
        except (BadZipFile, LookupError, TypeError, ValueError):
            raise ModelError(f"{path} does not hold precedents of {width} features") from None
        return precedents

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **self._arrays)
        return file.getvalue()

    def added_to(self, inputs: Array, groups: Indices | None = None) -> Array:
        """Append the columns of `NAMES`. For training rows, `groups` excludes their own group."""
        points = inputs[:, self._arrays["places"]]
        points = np.where(np.isnan(points), self._arrays["fills"], points) * self._arrays["scales"]
        found = []
        for index, kd_tree in enumerate(self._kd_trees):
            # Within twice the true distance is as good a guide, and many times quicker to find.
            distances, rows = kd_tree.query(points, _NEAREST + 1, eps=1)
            if groups is not None:
                distances[self._groups[index][rows] == groups[:, None]] = _FAR
            found.append(np.sort(distances)[:, :_NEAREST].clip(max=_FAR))
        return np.column_stack([inputs, *found, np.log((found[0] + 0.5) / (found[1] + 0.5))])
