"""Decides which scope a step belongs to. A tail's step also shows in its type and its runways."""

from collections.abc import Sequence
from math import copysign

import numpy as np

from flarewatch.features.drift.baselines import Baselines
from flarewatch.features.drift.scope import GROUP, RUNWAY, SLOTS, TAIL, Scope
from flarewatch.features.drift.scores import StepChange

# Evidence is a log likelihood ratio. These settle cases that the readings cannot tell apart.
_PRIORS = {TAIL: 2.0, GROUP: 1.0, RUNWAY: 0.0}
# A scope must lead by this margin, less a share of its evidence beyond the threshold.
_MARGIN = 2.5
_MARGIN_RELIEF = 0.5
_LEAST_SHARE = 0.1
_LEAST_OWN_Z = 4.5


def attribute(scopes: Sequence[Scope], baselines: Baselines) -> tuple[Scope, StepChange] | None:
    """The scope that best explains the clearest step, unless more readings are needed to tell."""
    alarms = [(scope, scope.scores.alarm) for scope in scopes if scope.scores.alarm]
    alarms.sort(key=lambda alarm: -abs(alarm[1].z))
    return next(filter(None, (_likeliest_scope(*alarm, baselines) for alarm in alarms)), None)


def _likeliest_scope(
    alarmed: Scope, step: StepChange, baselines: Baselines
) -> tuple[Scope, StepChange] | None:
    direction = copysign(1, step.z)
    evidence = {alarmed: step.z**2 / 2} | _candidates(alarmed, step, baselines)
    ranked = sorted(evidence, key=lambda scope: -evidence[scope] - _PRIORS[scope.slot])
    best, *rest = (evidence[scope] + _PRIORS[scope.slot] for scope in ranked)
    surplus = evidence[ranked[0]] - ranked[0].scores.threshold ** 2 / 2
    if surplus < 0 or (rest and best - rest[0] < _MARGIN - _MARGIN_RELIEF * surplus):
        return None
    own = ranked[0].scores.likeliest(step.column, direction)
    # A newcomer's level is still rough. Its own detector knows that, but the others do not.
    return (ranked[0], own) if own.z * direction > _LEAST_OWN_Z else None


def _candidates(alarmed: Scope, step: StepChange, baselines: Baselines) -> dict[Scope, float]:
    """The evidence for each scope that had a fair share of the step's readings."""
    direction = copysign(1, step.z)
    scores = alarmed.scores.latest(step.length)[:, step.column]
    evidence = {}
    for slot in SLOTS:
        serials = alarmed.members[: step.length, slot]
        for candidate in (
            baselines.known(np.unique(serials).tolist()) if slot != alarmed.slot else ()
        ):
            shared = scores[serials == candidate.serial]
            share = float(shared.sum() / scores.sum())
            if share < _LEAST_SHARE:
                continue
            z = candidate.scores.likeliest(step.column, direction).z * direction
            if alarmed.slot == GROUP:
                # A type's window holds all its tails' readings, and may reach further back.
                counts = np.count_nonzero(scores) / np.count_nonzero(shared)
                z = max(z, abs(step.z) * share * counts**0.5)
            evidence[candidate] = max(z, 0) ** 2 / 2
    return evidence
