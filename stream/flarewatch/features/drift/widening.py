"""Merges the incidents of most of a type's tails into one incident of the type.

A backlog, or a file for each aircraft, shows one tail's whole history before the next tail's.
"""

from collections.abc import Iterable

from flarewatch.features.drift.baselines import Baselines
from flarewatch.features.drift.changes import LevelChange, restore_levels
from flarewatch.features.drift.incident import Incident
from flarewatch.features.drift.scope import GROUP

_TOGETHER_S = 5 * 24 * 3600
_LEAST_TAILS = 3


def parts_of(change: LevelChange, incidents: Iterable[list[Incident]]) -> list[Incident]:
    """The open incidents of the type's tails that went the same way at about the same time."""
    scope = change.scope
    parts = [
        each
        for same_subject in incidents
        for each in same_subject
        if each.is_open
        and (each.drift.scope, each.drift.type) == ("tail", scope.subject.type)
        and (each.source, each.drift.signal) == (scope.source.name, change.signal)
        and (each.drift.after - each.drift.before) * change.size > 0
        and abs(each.drift.start_t - change.start_t) <= _TOGETHER_S
    ]
    return sorted(parts, key=lambda each: (each.drift.t, each.drift.id))


def widened(change: LevelChange, parts: list[Incident], baselines: Baselines) -> LevelChange | None:
    """Make a tail's change its type's, if most of the type's tails have now had it."""
    tail, alike = change.scope, len(parts) + 1
    groups = baselines.known([int(tail.members[0, GROUP])])
    if alike < _LEAST_TAILS or not groups:
        return None
    (group,) = groups
    tails = sum(
        each.slot == tail.slot and each.members[0, GROUP] == group.serial
        for each in baselines.by_key.values()
    )
    if alike * 2 <= tails:
        return None
    group.begin_step(change.start_t)
    old = {}
    for name, (level, _) in change.old.items():
        column = tail.source.names.index(name)
        old[name] = (float(group.levels.values[column]), float(group.levels.weights[column]))
        moved = group.levels.values[column] + tail.levels.values[column] - level
        baselines.set_level(group, column, moved, change.length)
    restore_levels(tail, change.old, baselines)
    return change._replace(scope=group, old=old)
