"""Moves a scope's levels to where a step has taken them, and back when it is over."""

from typing import NamedTuple

import numpy as np

from flarewatch.features.drift.baselines import Baselines
from flarewatch.features.drift.incident import Incident
from flarewatch.features.drift.scale import ScoreScale
from flarewatch.features.drift.scope import Scope
from flarewatch.features.drift.scores import StepChange
from flarewatch.features.drift.signals import SCORE

_ALSO_Z = 3.2
_RETURN_EVIDENCE = 10.0
_NEGLIGIBLE_SIGMAS = 0.3


class LevelChange(NamedTuple):
    """A step that has been applied to a scope's levels."""

    scope: Scope
    start_t: float
    length: int
    old: dict[str, tuple[float, float]]
    """The former level and weight of each signal that moved. The one to report is first."""
    before: float
    size: float

    @property
    def signal(self) -> str:
        return next(iter(self.old))


def apply_step(scope: Scope, step: StepChange, baselines: Baselines) -> LevelChange | None:
    """Restart the levels of all the signals that moved in a step."""
    length, names = min(step.length, scope.readings), scope.source.names
    z = np.abs(scope.scores.z_by_length()[length - 1])
    moved = {step.column, *(z >= _ALSO_Z).nonzero()[0].tolist()}
    # The score follows the measurements, so one of those says more about the cause.
    columns = sorted(moved, key=lambda column: (names[column] == SCORE.name, -z[column], column))
    baselines.unlearn(scope, length, columns)
    levels, lead = baselines.level_over(scope, length), columns[0]
    if np.isnan(levels[columns]).any():
        return None
    old = {
        names[each]: (float(scope.levels.values[each]), float(scope.levels.weights[each]))
        for each in columns
    }
    usual_mix = baselines.others(scope, min(scope.readings, scope.window))[:, lead].mean()
    before = float(scope.levels.values[lead] + usual_mix)
    size = float(levels[lead] - scope.levels.values[lead])
    scope.begin_step(float(scope.times[:length].min()))
    for column in columns:
        baselines.set_level(scope, column, levels[column], length)
    return LevelChange(scope, scope.stepped_t, length, old, before, size)


def restore_levels(scope: Scope, old: dict[str, tuple[float, float]], baselines: Baselines) -> None:
    for column, name in enumerate(scope.source.names):
        if name in old:
            baselines.set_level(scope, column, *old[name])


def size_now(incident: Incident, scope: Scope) -> float:
    name = incident.drift.signal
    return float(scope.levels.values[scope.source.names.index(name)]) - incident.old[name][0]


def has_returned(incident: Incident, scope: Scope, scale: ScoreScale, baselines: Baselines) -> bool:
    """Weigh the latest reading in a CUSUM test of the old level against the new."""
    column, size = scope.source.names.index(incident.drift.signal), size_now(incident, scope)
    residuals = scope.values[0] - baselines.others(scope, 1)[0] - scope.levels.values
    as_new, as_old = (float(scale.score(residuals + shift)[column]) for shift in (0, size))
    if as_new != as_new:
        return False
    incident.return_evidence = max(incident.return_evidence + (as_new**2 - as_old**2) / 2, 0)
    incident.return_length = incident.return_length + 1 if incident.return_evidence else 0
    has_faded = abs(size) < _NEGLIGIBLE_SIGMAS * float(scale.sigma[column])
    return has_faded or incident.return_evidence >= _RETURN_EVIDENCE
