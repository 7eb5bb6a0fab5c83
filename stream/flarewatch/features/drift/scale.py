"""Turns a type's residuals, however skewed or heavy-tailed, into standard normal scores."""

import numpy as np

from flarewatch.features.drift.signals import Vector

# The shares of a normal distribution below -2, -1, 0, 1 and 2 standard deviations.
_SHARES = np.array([0.02275, 0.15866, 0.5, 0.84134, 0.97725])
# Real tails are long, so the step from 2 to 3 is taken to be this much wider than the one before.
_TAIL_WIDTH = np.float32(1.6)
_POOL = 256
_LEAST_RESIDUALS = 16
_LEAST_GAIN = 1 / 32
_SMALL_SAMPLE = 12


def quantiles(rows: Vector, shares: np.ndarray) -> Vector:
    """Each column's quantiles, without NaN: some twenty times as quick as `np.nanquantile`."""
    ordered, columns = np.sort(rows, axis=0), np.arange(rows.shape[1])
    counts = (rows == rows).sum(axis=0)
    places = (shares[:, None] * (counts + 1) - 1).clip(0, np.maximum(counts - 1, 0))
    low, high = (ordered[edge(places).astype(int), columns] for edge in (np.floor, np.ceil))
    between: Vector = (low + (high - low) * (places % 1)).astype(np.float32)
    return between


class ScoreScale:
    """A piecewise linear map from residuals to scores: through five quantiles, and on to ±3."""

    def __init__(self, floors: Vector) -> None:
        self._floors = floors
        self.pool = np.full((_POOL, len(floors)), np.nan, np.float16)
        self.widths: Vector = np.full((4, len(floors)), np.nan, np.float32)
        """Between the quantiles. NaN until a signal has been seen often enough."""
        self.seen: Vector = np.zeros(len(floors), np.float32)
        self.rows = 0
        self.derive()

    def derive(self) -> None:
        # Quantiles of a short history may be too narrow, as in Student's t.
        inner = self.widths * np.sqrt(1 + _SMALL_SAMPLE / np.maximum(self.seen, 1))
        # Beside a hard limit or a cluster, a slight error in a level would give extreme scores.
        inner = np.maximum(inner, (inner[1] + inner[2]) / 4)
        self._widths = np.vstack([inner[0] * _TAIL_WIDTH, inner, inner[-1] * _TAIL_WIDTH])
        edges = self._widths.cumsum(axis=0)
        self._starts = edges - self._widths - edges[2]
        self.sigma: Vector = (inner[1] + inner[2]) / 2
        """A robust standard deviation."""

    def score(self, residuals: Vector) -> Vector:
        shares = (residuals - self._starts) / self._widths
        scores: Vector = np.minimum(np.maximum(shares, 0), 1).sum(axis=0) - 3
        return scores

    def learn(self, residuals: Vector) -> None:
        self.pool[self.rows % _POOL] = residuals
        self.rows += 1
        every = 4 if self.rows < _POOL / 4 else 16 if self.rows < _POOL else 64
        if self.rows % every:
            return
        pool = self.pool.astype(np.float32)
        counts = (pool == pool).sum(axis=0, dtype=np.float32)
        widths = np.maximum(np.diff(quantiles(pool, _SHARES), axis=0), self._floors)
        is_ready = counts >= _LEAST_RESIDUALS
        if self.rows <= _POOL:
            self.seen = counts
        else:
            self.seen = np.maximum(self.seen + counts * every / _POOL, counts)
            gain = np.maximum(counts * every / _POOL / np.maximum(self.seen, 1), _LEAST_GAIN)
            blend = self.widths + (widths - self.widths) * gain
            widths = np.where((self.seen > _POOL) & (blend == blend), blend, widths)
        self.widths = np.where(is_ready, widths, self.widths)
        self.derive()
