"""Matches an exceedance log to landings, by tail and time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flarewatch.records.outputs import Landing
from flarewatch.tables.columns import key
from flarewatch.training.exceedance_log import LoggedExceedance, tail_key
from flarewatch_models.arrays import Flags
from flarewatch_models.landing.history import WINDOW
from flarewatch_models.landing.steps import SECONDS

_SECONDS = SECONDS[WINDOW]


class Matches(NamedTuple):
    """The logged seconds of landings: a row a landing, and a column a step of the window."""

    abnormal: Flags
    """From a landing's first abnormal second to its last."""
    by_event: dict[str, Flags]
    """The seconds of each named event."""
    unmatched: list[str]
    """Each row of the log that matched nothing, and why."""

    def overruled(self, verdicts: Sequence[bool | None]) -> "Matches":
        """Apply verdicts. They name no second, so one that the log lacks marks the whole window."""
        kept = np.array([each is not False for each in verdicts])[:, None]
        added = np.array([each is True for each in verdicts]) & ~self.abnormal.any(axis=1)
        abnormal = (self.abnormal & kept) | added[:, None]
        by_event = {name: steps & kept for name, steps in self.by_event.items()}
        return Matches(abnormal, {n: s for n, s in by_event.items() if s.any()}, self.unmatched)


def match(landings: Sequence[Landing], log: Sequence[LoggedExceedance]) -> Matches:
    tails = np.array([tail_key(landing.tail) for landing in landings])
    contacts_t = np.array([landing.t for landing in landings])
    logged = np.zeros((len(landings), len(_SECONDS)), bool)
    by_event: dict[str, Flags] = {}
    unmatched = []
    for row in log:
        own = np.flatnonzero(tails == tail_key(row.tail))
        steps_t = contacts_t[own, None] + _SECONDS
        hit = (steps_t + 0.5 > row.start_t) & (steps_t - 0.5 <= row.end_t)
        if not hit.any():
            unmatched.append(f"{row} matches nothing: {_cause(row, contacts_t[own].tolist())}")
            continue
        logged[own] |= hit
        if row.event:
            name = key(row.event).replace(" ", "_")
            by_event.setdefault(name, np.zeros_like(logged))[own] |= hit
    since_first = np.logical_or.accumulate(logged, axis=1)
    until_last = np.logical_or.accumulate(logged[:, ::-1], axis=1)[:, ::-1]
    return Matches(since_first & until_last, dict(sorted(by_event.items())), unmatched)


def _cause(row: LoggedExceedance, contacts_t: list[float]) -> str:
    if not contacts_t:
        return "no landing of this tail was recorded"
    if np.isnan(row.start_t):
        return "it has no time"
    after_s = min((row.start_t - t for t in contacts_t), key=abs)
    side = "after" if after_s > 0 else "before"
    return f"it is {abs(after_s):,.0f} s {side} the nearest touchdown, outside the window"
