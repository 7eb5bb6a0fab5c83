"""A drift incident, and the record and the alert that report it."""

import msgspec
from msgspec.structs import replace

from flarewatch.engine.alerts import standalone_alert
from flarewatch.engine.publisher import revise
from flarewatch.features.drift.scope import Scope, Subject
from flarewatch.features.drift.signals import SOURCES, Signal
from flarewatch.records.base import Record
from flarewatch.records.drift import Drift
from flarewatch.records.inputs import utc_text
from flarewatch.records.outputs import Alert, record_id

_ADVICE = {
    "tail": "Check its sensors and the aircraft",
    "runway": "That suggests conditions there",
    "airport": "The delay model may need retraining",
    "type": "That suggests a change of procedure or recorder",
    "fleet": "That suggests a change of procedure or recorder",
}
# An incident that is dated further ahead than this came from a wrong clock.
_LONGEST_BACKLOG_S = 366 * 24 * 3600
# One tail's results come in order, unless a file is uploaded late.
_LATEST_ARRIVAL_S = 24 * 3600


class Incident(msgspec.Struct, kw_only=True, gc=False):
    """One cause of drift, from its detection until it closes.

    Its scope's levels follow the change at once. The old normal is remembered here.
    """

    drift: Drift
    """As it stands, apart from its revision."""
    source: str
    old: dict[str, tuple[float, float]]
    """The level and weight of each signal that moved, as they were before."""
    changed_at: int
    changed_t: float
    """The scope's count of readings when it last moved, and the time when that move began."""
    gap: tuple[float, float] = (0.0, 0.0)
    """The longest span with no reading in its tail's window. A date ahead makes one."""
    return_evidence: float = 0.0
    return_length: int = 0
    series_revision: int = 0
    published_drifts: dict[str, Drift] = msgspec.field(default_factory=dict, name="drifts_said")
    published_alerts: dict[str, Alert] = msgspec.field(default_factory=dict, name="alerts_said")

    def follows(self, t: float) -> bool:
        """Whether the change came after a reading, as far as the dates can be trusted."""
        is_in_gap = self.gap[0] < t < self.gap[1] - _LATEST_ARRIVAL_S
        return 0 < self.drift.start_t - t < _LONGEST_BACKLOG_S and not is_in_gap

    @property
    def alert_id(self) -> str:
        return record_id("alert", self.drift.id)

    @property
    def subject(self) -> Subject:
        return Subject(*(getattr(self.drift, field) for field in Subject._fields))

    @property
    def is_open(self) -> bool:
        return self.drift.status == "open" and not self.drift.withdrawn

    @property
    def signal(self) -> Signal:
        source = SOURCES[self.source]
        return source.signals[source.names.index(self.drift.signal)]

    def columns(self, scope: Scope) -> list[int]:
        return [column for column, name in enumerate(scope.source.names) if name in self.old]

    def amend(self, **fields: object) -> None:
        self.drift = replace(self.drift, **fields)

    def revisions(self) -> list[Record]:
        """The next revision of its record and of its alert, where they have changed."""
        drift = self.drift
        alert = standalone_alert(
            self.alert_id,
            drift.tail,
            drift.t,
            "drift",
            1,
            self._message(),
            result_id=drift.id,
            value=drift.after,
            limit=drift.before,
            unit=drift.unit,
            type=drift.type,
            airport=drift.airport,
            measurement=drift.signal,
            withdrawn=drift.withdrawn,
        )
        return [*revise(self.published_drifts, drift), *revise(self.published_alerts, alert)]

    def _message(self) -> str:
        drift = self.drift
        where = {
            "tail": "on this aircraft",
            "runway": f"on runway {drift.runway} at {drift.airport}",
            "airport": f"at {drift.airport}",
            "type": f"across the {drift.type} fleet",
            "fleet": "across the aircraft of no stated type",
        }[drift.scope]
        unit = "" if drift.unit == "score" else f" {drift.unit}"
        others = len(drift.also_moved)
        also = f", and {others} other signal{'s' * (others > 1)} moved" if others else ""
        ending = {
            "open": _ADVICE[drift.scope],
            "returned": "It has since returned",
            "accepted": "That is accepted as the new normal",
        }[drift.status]
        return (
            f"Drift {where}: {self.signal.title} went from {drift.before:,g} to "
            f"{drift.after:,g}{unit} around {utc_text(drift.start_t)[:10]}{also}. {ending}"
        )
