"""The window of a scope's latest scores, and the likelihood scan that dates a step in it."""

from math import copysign
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flarewatch.features.drift.alarm import raises_alarm
from flarewatch.features.drift.signals import Vector

# A score is stored as an odd number of these parts, which leaves 0 to mean missing.
_PARTS = 32
_VARIANCE_MEMORY = (40, 300)
_VARIANCE_NOISE = 0.1
_TRENDING_ROWS = 5
_LEAST_VARIANCE = 0.2
_LEAST_BONUS_Z = 3
# In squared standard errors.
_BONUS_COST = 2
_MOST_BONUS = 10


class StepChange(NamedTuple):
    """A shift in the mean of one signal's latest scores."""

    column: int
    length: int
    """How many of the latest rows it covers."""
    z: float
    """Their mean, in standard errors."""


class ScoreWindow:
    """A scope's latest scores, which are standard normal while nothing changes.

    A likelihood scan tries every start in the window, and so dates a step and weighs it against
    other scopes' steps. Whether there is a step at all is for the detectors in `alarm.py` to say.
    """

    def __init__(self, threshold: float, window: int, signals: int) -> None:
        self.threshold, self.window = threshold, window
        self.parts: NDArray[np.int8] = np.zeros((window, signals), np.int8)
        """The scores, newest first."""
        self.variance: Vector = np.ones(signals, np.float32)
        """Of the scores: a gusty runway scatters more than its fleet."""
        self.updates = 0
        self.alarm: StepChange | None = None
        """The step that was reported at the last update."""

    def update(self, scores: Vector) -> None:
        """Take a score for each signal. NaN is missing."""
        self.updates += 1
        parts = np.floor(scores * (_PARTS / 2)) * 2 + 1
        self.parts[1:] = self.parts[:-1]
        self.parts[0] = np.where(parts == parts, np.minimum(np.maximum(parts, -127), 127), 0)
        if self.updates % self.window == 0:
            self._learn_variance()
        self.alarm = self._find_alarm()

    def _find_alarm(self) -> StepChange | None:
        """The clearest step that the detectors report. They are run wherever they could fire."""
        z = self.z_by_length()
        highest = np.abs(z).max(axis=0)
        columns = (highest**2 >= self.threshold**2 - _MOST_BONUS).nonzero()[0].tolist()
        for column in sorted(columns, key=lambda column: -highest[column]):
            clearest = float(z[np.abs(z[:, column]).argmax(), column])
            step = self.likeliest(column, copysign(1, clearest))
            # Scores that are bunched count for more, and those of a scope that scatters for less.
            gain = step.z / clearest / np.sqrt(self._variance()[column])
            scores = gain * self.latest(self.window)[::-1, column]
            can_fire = abs(step.z) >= self.threshold
            if can_fire and raises_alarm(scores[scores != 0].tolist(), self.threshold):
                return step
        return None

    def _variance(self) -> Vector:
        variance: Vector = np.maximum(self.variance - _VARIANCE_NOISE, 1)
        return variance

    def _learn_variance(self) -> None:
        """Update the variance from successive differences, which a step hardly inflates."""
        scores = self.latest(self.window)
        is_pair = scores[1:] * scores[:-1] != 0
        surprise = (np.diff(scores, axis=0) ** 2 / 2 - self.variance) * is_pair
        least, most = _VARIANCE_MEMORY
        self.variance += surprise.sum(axis=0) / min(least + self.updates, most)

    def z_by_length(self) -> Vector:
        """The z of each signal's latest `n + 1` scores, in row `n`."""
        sums = self.parts.cumsum(axis=0, dtype=np.float32)
        counts = (self.parts != 0).cumsum(axis=0, dtype=np.float32)
        variance = self._variance() * _PARTS**2
        # Scores are only nearly normal, which matters most in a short run.
        z: Vector = sums / np.sqrt((counts + 1) * variance)
        return z

    def is_trending(self) -> NDArray[np.bool_]:
        """For each signal, whether its last few scores are two standard errors off."""
        sums = self.parts[:_TRENDING_ROWS].sum(axis=0, dtype=np.float32)
        leaning: NDArray[np.bool_] = np.abs(sums) > 2 * _PARTS * _TRENDING_ROWS**0.5
        return leaning

    def likeliest(self, column: int, direction: float) -> StepChange:
        """One signal's clearest step in one direction.

        A step into a long tail gives scores that are modest but bunched. The likelihood ratio
        of their small variance counts for it too.
        """
        scores = self.latest(self.window)[:, column]
        counts = np.maximum((scores != 0).cumsum(), 1)
        freedom = np.maximum(counts - 1, 1)
        scatter = (scores**2).cumsum() - scores.cumsum() ** 2 / counts
        variance = (scatter / freedom).clip(_LEAST_VARIANCE, 1)
        bonus = (freedom * (variance - 1 - np.log(variance)) - _BONUS_COST).clip(0, _MOST_BONUS)
        z = self.z_by_length()[:, column] * direction
        best = np.where(z > _LEAST_BONUS_Z, np.sqrt(z**2 + bonus), z).max()
        return StepChange(column, int(z.argmax()) + 1, float(best * direction))

    def latest(self, length: int) -> Vector:
        """The latest rows, with 0 for missing."""
        return self.parts[:length] * np.float32(1 / _PARTS)

    def forget(self, rows: NDArray[np.bool_], columns: list[int]) -> None:
        self.parts[rows.nonzero()[0][:, None], columns] = 0
