"""The rules as a detector of abnormal landings, for the model to be compared with."""

from collections.abc import Sequence

import numpy as np

from flarewatch.simulation.corpus import service_weight
from flarewatch.training.examples import SimulatedRecording
from flarewatch_models.arrays import Flags

Levels = dict[str, int]
"""The rules in use, each with the level from which it counts."""


def flagged_by(levels: Levels, recordings: Sequence[SimulatedRecording]) -> Flags:
    return np.array(
        [
            any(level >= levels.get(code, 4) for code, level in each.levels.items())
            for each in recordings
        ]
    )


def best_levels(recordings: Sequence[SimulatedRecording], budget: float) -> Levels:
    """Choose rules greedily, by landings caught for each false alert, up to a budget."""
    weights = np.array([service_weight(each.truth) for each in recordings])
    abnormal = np.array([each.truth.abnormal for each in recordings])
    gains, costs = weights * abnormal, weights * ~abnormal / weights[~abnormal].sum()
    raised = sorted({alert for each in recordings for alert in each.levels.items()})
    fires = {(code, level): flagged_by({code: level}, recordings) for code, level in raised}
    chosen: Levels = {}
    flagged = np.zeros(len(recordings), bool)
    while yields := {
        rule: gain / (costs[fired & ~flagged].sum() + 1e-6)
        for rule, fired in fires.items()
        if (gain := gains[fired & ~flagged].sum()) and costs[fired | flagged].sum() <= budget
    }:
        code, level = max(yields, key=yields.__getitem__)
        chosen[code] = level
        flagged |= fires[code, level]
    return chosen
