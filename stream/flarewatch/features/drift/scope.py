"""A scope: the drift state of one tail, runway, type or airport, for one kind of record."""

from typing import NamedTuple

import numpy as np

from flarewatch.features.drift.conditions import ConditionModel
from flarewatch.features.drift.levels import Levels
from flarewatch.features.drift.scale import ScoreScale
from flarewatch.features.drift.scores import ScoreWindow
from flarewatch.features.drift.signals import SignalSource, Vector
from flarewatch.records.drift import Scope as Kind

GROUP, RUNWAY, TAIL = SLOTS = range(3)
"""A reading belongs to a group, which has the scale, and perhaps to a runway and a tail."""
_SLOT_OF = {"runway": RUNWAY, "tail": TAIL}
_WINDOWS = {GROUP: 96, RUNWAY: 32, TAIL: 32}
# A tail has the fewest landings to spare, so it gets most of the allowance of false incidents.
_THRESHOLD_OFFSETS = {GROUP: 0.25, RUNWAY: 0.25, TAIL: -0.05}


class Subject(NamedTuple):
    """The tail, runway, type or airport that a scope is about, in the records' own fields."""

    scope: Kind
    tail: str | None = None
    type: str | None = None
    airport: str | None = None
    runway: str | None = None

    @property
    def name(self) -> str:
        """Its part of a state key. A tail keeps its name whatever type is given for it."""
        own = self.tail or self.type or f"{self.airport or ''}/{self.runway or ''}"
        return f"{self.scope}/{own}"


class Scope:
    """A subject's usual levels, and a window of its latest readings, newest first."""

    def __init__(
        self, source: SignalSource, subject: Subject, serial: int, threshold: float
    ) -> None:
        self.source, self.subject, self.serial = source, subject, serial
        self.key = scope_key(source, subject)
        self.slot = _SLOT_OF.get(subject.scope, GROUP)
        window, signals = _WINDOWS[self.slot], len(source.signals)
        self.levels = Levels(signals)
        """The levels of a reading's scopes sum to what is expected in the usual conditions."""
        self.former: Vector = np.zeros(signals, np.float32)
        self.stepped_t = 0.0
        """Its level before its last step, and the time of that."""
        self.times = np.zeros(window, np.uint32)
        self.members = np.zeros((window, len(SLOTS)), np.uint32)
        """The serials of each reading's scopes; 0 for none."""
        self.values = np.full((window, signals), np.nan, np.float16)
        self.scores = ScoreWindow(threshold + _THRESHOLD_OFFSETS[self.slot], window, signals)
        self.scale = ScoreScale(source.floors) if self.slot == GROUP else None
        self.conditions = ConditionModel(signals) if self.slot == GROUP else None
        self.series_revision = 0
        self.series_t = 0.0

    @property
    def readings(self) -> int:
        """How many it has ever had."""
        return self.scores.updates

    @property
    def window(self) -> int:
        return self.scores.window

    def level_at(self, t: float) -> Vector:
        return self.levels.values if t >= self.stepped_t else self.former

    def begin_step(self, t: float) -> None:
        self.former[:], self.stepped_t = self.levels.values, t

    def add_reading(self, t: float, members: list[int], values: Vector) -> None:
        for rows, newest in ((self.times, t), (self.members, members), (self.values, values)):
            rows[1:] = rows[:-1]
            rows[0] = newest


def scope_key(source: SignalSource, subject: Subject) -> str:
    return f"{source.name}/{subject.name}"
