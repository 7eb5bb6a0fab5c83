"""Keeps one incident for each cause, however many signals, steps and scopes show it."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from flarewatch.engine.publisher import next_revision
from flarewatch.features.drift.baselines import Baselines
from flarewatch.features.drift.changes import LevelChange, has_returned, restore_levels, size_now
from flarewatch.features.drift.incident import Incident
from flarewatch.features.drift.scale import ScoreScale
from flarewatch.features.drift.scope import GROUP, TAIL, Scope, scope_key
from flarewatch.features.drift.series import series_of
from flarewatch.features.drift.widening import parts_of, widened
from flarewatch.records.base import Record
from flarewatch.records.drift import Drift
from flarewatch.records.outputs import record_id
from flarewatch.records.reviews import Review

KEY_PREFIX = "incident/"
_SAME_CAUSE_S = 3 * 24 * 3600
_SETTLING_READINGS = 16
_CLOSED_KEPT = 4


class Incidents:
    """The open incidents, and each subject's last few closed ones."""

    def __init__(
        self, baselines: Baselines, changed: set[str], emit: Callable[[Iterable[Record]], None]
    ) -> None:
        self._baselines, self._changed, self._emit = baselines, changed, emit
        self.by_id: dict[str, Incident] = {}
        """By the id of its record, and by that of its alert."""
        self._by_subject: dict[str, list[Incident]] = {}

    def add(self, incident: Incident) -> None:
        self.by_id[incident.drift.id] = self.by_id[incident.alert_id] = incident
        kept = self._by_subject.setdefault(incident.subject.name, [])
        kept.append(incident)
        kept.sort(key=lambda each: (each.drift.t, each.drift.id))

    def abandon(self, incident: Incident) -> None:
        """Forget an incident. An open one is withdrawn, as nothing could close it afterwards."""
        if incident.is_open:
            incident.amend(withdrawn=True)
            self._publish(incident)
        self._remove(incident)

    def _remove(self, incident: Incident) -> None:
        del self.by_id[incident.drift.id], self.by_id[incident.alert_id]
        name = incident.subject.name
        self._by_subject[name].remove(incident)
        if not self._by_subject[name]:
            del self._by_subject[name]
        self._changed.add(KEY_PREFIX + incident.drift.id)

    def of(self, scope: Scope) -> list[Incident]:
        same_subject = self._by_subject.get(scope.subject.name, ())
        return [each for each in same_subject if each.source == scope.source.name]

    def take_change(self, change: LevelChange, t: float) -> None:
        scope = change.scope
        kept = self._by_subject.get(scope.subject.name, [])
        if incident := next((each for each in kept[::-1] if _explains(each, change)), None):
            self._extend(incident, change)
            return
        for closed in [each for each in kept if not each.is_open][:-_CLOSED_KEPT]:
            self._remove(closed)
        parts = parts_of(change, self._by_subject.values()) if scope.slot in (GROUP, TAIL) else []
        if scope.slot == TAIL:
            wider = widened(change, parts, self._baselines)
            change, parts = (wider, parts) if wider else (change, [])
        self._open(change, t, parts)

    def recheck(self, incident: Incident, scope: Scope, scale: ScoreScale, t: float) -> bool:
        """Check an open incident after a reading of its scope. True if that has closed it."""
        self._changed.add(KEY_PREFIX + incident.drift.id)
        if has_returned(incident, scope, scale, self._baselines):
            length = min(incident.return_length, scope.window)
            self._baselines.unlearn(scope, length, incident.columns(scope))
            scope.begin_step(float(scope.times[: max(length, 1)].min()))
            restore_levels(scope, incident.old, self._baselines)
            incident.changed_at, incident.changed_t = scope.readings, t
            incident.amend(status="returned", closed_t=t)
            self._publish(incident)
        elif scope.readings == incident.changed_at + _SETTLING_READINGS:
            # The readings that set off a detector overstate the step. Later ones do not.
            self._measure(incident, scope)
        return not incident.is_open

    def review(self, review: Review) -> None:
        incident = self.by_id.get(review.alert_id)
        if incident and incident.is_open and review.action == "accepted":
            incident.amend(status="accepted", closed_t=review.t)
            self._publish(incident)

    def _open(self, change: LevelChange, t: float, parts: list[Incident]) -> None:
        """Open an incident. It replaces those that prove to be its parts, under the first's id."""
        scope = change.scope
        signal = scope.source.signals[scope.source.names.index(change.signal)]
        first: dict[str, Any] = {}
        for part in parts:
            if own := self._baselines.by_key.get(scope_key(scope.source, part.subject)):
                restore_levels(own, part.old, self._baselines)
        for part in parts[1:]:
            self.abandon(part)
        if parts:
            self._remove(parts[0])
            inherited = ("published_drifts", "published_alerts", "series_revision")
            first = {name: getattr(parts[0], name) for name in inherited}
        id_ = parts[0].drift.id if parts else record_id("drift", scope.key, scope.readings, t)
        drift = Drift(
            id=id_,
            t=parts[0].drift.t if parts else t,
            signal=signal.name,
            before=signal.rounded(change.before),
            after=signal.rounded(change.before + change.size),
            unit=signal.unit,
            start_t=min([change.start_t, *(part.drift.start_t for part in parts)]),
            also_moved=list(change.old)[1:],
            series_id=record_id("signal_series", id_),
            **scope.subject._asdict(),
        )
        incident = Incident(
            drift=drift,
            source=scope.source.name,
            old=change.old,
            changed_at=scope.readings,
            changed_t=change.start_t,
            gap=_longest_gap(scope) if scope.slot == TAIL else (0.0, 0.0),
            **first,
        )
        self.add(incident)
        self._publish(incident, scope)

    def _extend(self, incident: Incident, change: LevelChange) -> None:
        """Add a change to an open incident. For a closed one it is only an after-effect."""
        if not incident.is_open:
            return
        drift, scope = incident.drift, change.scope
        names = dict.fromkeys([drift.signal, *drift.also_moved, *change.old])
        incident.amend(also_moved=list(names)[1:])
        if incident.source != scope.source.name:
            self._publish(incident)
            return
        incident.old = change.old | incident.old
        if drift.signal in change.old:
            incident.changed_at, incident.changed_t = scope.readings, change.start_t
        self._measure(incident, scope)

    def _measure(self, incident: Incident, scope: Scope) -> None:
        after = incident.drift.before + size_now(incident, scope)
        incident.amend(after=incident.signal.rounded(after))
        self._publish(incident, scope)

    def _publish(self, incident: Incident, scope: Scope | None = None) -> None:
        self._changed.add(KEY_PREFIX + incident.drift.id)
        if scope is not None:
            series = series_of(scope, incident.columns(scope), incident.drift.series_id)
            series = next_revision(series, incident.series_revision)
            incident.series_revision = series.revision
            self._emit([series])
        self._emit(incident.revisions())


def _longest_gap(scope: Scope) -> tuple[float, float]:
    times = sorted(scope.times[: scope.readings].astype(float).tolist())
    return max(pairwise(times), key=lambda gap: gap[1] - gap[0], default=(0.0, 0.0))


def _explains(incident: Incident, change: LevelChange) -> bool:
    """Whether a change in the same tail, runway or type has the same cause."""
    drift, scope = incident.drift, change.scope
    if incident.is_open and change.signal in (drift.signal, *drift.also_moved):
        return True
    if incident.source != scope.source.name:
        return abs(change.start_t - incident.changed_t) <= _SAME_CAUSE_S
    since = scope.readings - change.length - incident.changed_at
    if change.signal != drift.signal:
        return since <= scope.window
    is_relapse = change.size * (drift.after - drift.before) > 0
    return since <= _SETTLING_READINGS and not (drift.status == "returned" and is_relapse)
