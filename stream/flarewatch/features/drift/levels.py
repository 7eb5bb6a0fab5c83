"""A scope's levels: one of River's running means for each signal."""

import numpy as np
from numpy.typing import NDArray
from river.stats import Mean

from flarewatch.features.drift.signals import Vector

Mask = NDArray[np.bool_]


class Levels:
    """What a tail, a runway or a type adds to the expected value of each signal.

    `values` and `weights` mirror the means as arrays, and are all that need be saved.
    """

    def __init__(self, signals: int) -> None:
        self._means = [Mean() for _ in range(signals)]
        self.values = np.zeros(signals)
        self.weights = np.zeros(signals)
        """How many readings each level is worth."""

    def learn(self, residuals: Vector, where: Mask) -> None:
        """Take a reading that lay this far from what was expected."""
        for column, target in self._targets(residuals, where):
            self._means[column].update(target)
        self._mirror()

    def unlearn(self, residuals: Vector, where: Mask) -> None:
        """Take such a reading back."""
        for column, target in self._targets(residuals, where):
            self._means[column].revert(target)
        self._mirror()

    def restart(self, column: int, value: float, weight: float) -> None:
        """Replace a mean by one that has had `weight` readings of `value`."""
        mean = self._means[column] = Mean()
        if weight:
            mean.update(float(value), float(weight))
        self.values[column], self.weights[column] = mean.get(), mean.n

    def _targets(self, residuals: Vector, where: Mask) -> list[tuple[int, float]]:
        targets = (self.values + residuals)[where].tolist()
        return list(zip(where.nonzero()[0].tolist(), targets, strict=True))

    def _mirror(self) -> None:
        self.values[:] = [mean.get() for mean in self._means]
        self.weights[:] = [mean.n for mean in self._means]
