"""An episode of one condition on one runway, and the notice and alert that report it."""

from collections.abc import Iterable, Sequence
from math import ceil

import msgspec

from flarewatch.engine.publisher import next_revision
from flarewatch.records.base import Record
from flarewatch.records.drift import RunwayNotice
from flarewatch.records.outputs import Alert, record_id

_COARSE_S = 1800
_CLEAR_LANDINGS = 3


class RunwayLanding(msgspec.Struct, array_like=True, gc=False):
    """The time of one landing, its hashed tail, and the conditions that it met."""

    t: float
    tail: bytes
    met: list[bool | None]
    """For each condition; None where it could not be assessed."""


Run = list[RunwayLanding]
"""Landings in succession that met one condition."""


def find_runs(in_order: Iterable[RunwayLanding], index: int, gap_s: float) -> list[Run]:
    """The runs of the condition with this index. A clear landing or a long gap ends one."""
    runs: list[Run] = [[]]
    for each in in_order:
        if runs[-1] and (each.met[index] is False or each.t - runs[-1][-1].t > gap_s):
            runs.append([])
        if each.met[index]:
            runs[-1].append(each)
    return runs


def count_aircraft(run: Run) -> int:
    return len({each.tail for each in run})


class RunwayEpisode(msgspec.Struct, array_like=True):
    """The span in which landings keep meeting a condition, after a run long enough to report."""

    index: int
    """Of its condition in `RunwayLanding.met`."""
    airport: str
    runway: str
    condition: str
    description: str
    aircraft: int
    """In its longest run. If a late landing breaks that to under `needed`, it is withdrawn."""
    needed: int
    first_t: float
    last_t: float
    ended_t: float | None = None
    t: float | None = None
    """When it was first published, coarsely. Its ids come from this."""
    published: tuple[float, bool] | None = None
    """The last published `until_t`, and whether it had ended."""
    revision: int = 0
    alert_revision: int = 0

    def is_near(self, first_t: float, last_t: float, gap_s: float) -> bool:
        return first_t <= self.last_t + gap_s and last_t >= self.first_t - gap_s

    def extend(self, run: Run, needed: int) -> None:
        """Take in a nearby run. Once the episode has ended, only a long run reopens it."""
        is_long = count_aircraft(run) >= needed
        if is_long:
            self.needed = min(self.needed, count_aircraft(run))
        if is_long or self.ended_t is None:
            self.first_t = min(self.first_t, run[0].t)
            if run[-1].t > self.last_t:
                self.last_t, self.ended_t = run[-1].t, None

    def update(
        self, in_order: Sequence[RunwayLanding], aircraft: int, gap_s: float
    ) -> list[Record]:
        """Take its count, and end it if the condition has passed. Returns the new revisions."""
        lapse_t = self.last_t + gap_s
        if self.ended_t is None:
            later = [each for each in in_order if each.t > self.last_t]
            clear = [each.t for each in later if each.met[self.index] is False]
            if len(clear) >= _CLEAR_LANDINGS:
                self.ended_t = min(clear[_CLEAR_LANDINGS - 1], lapse_t)
            elif count_aircraft([each for each in later if each.t > lapse_t]) > 1:
                # It takes two aircraft to show that time has passed, as one clock may be wrong.
                self.ended_t = lapse_t
        if self.ended_t is None:
            return self._publish(float(ceil(lapse_t / _COARSE_S) * _COARSE_S), False, aircraft)
        return self._publish(self.ended_t // _COARSE_S * _COARSE_S, True, aircraft)

    def _publish(self, until_t: float, has_ended: bool, aircraft: int) -> list[Record]:
        last, self.published = self.published, (until_t, has_ended)
        last_aircraft, self.aircraft = self.aircraft, aircraft
        is_alert_due = last is None or last[1] != has_ended or aircraft != last_aircraft
        stays_withdrawn = max(aircraft, last_aircraft) < self.needed
        if stays_withdrawn or (last == self.published and not is_alert_due):
            return []
        if self.t is None:
            self.t = self.last_t // _COARSE_S * _COARSE_S
        message = f"{self.airport} runway {self.runway}: "
        message += f"{aircraft} aircraft in succession {self.description}"
        notice = RunwayNotice(
            id=record_id("runway_notice", self.airport, self.runway, self.condition, self.t),
            t=self.t,
            withdrawn=aircraft < self.needed,
            airport=self.airport,
            runway=self.runway,
            condition=self.condition,
            message=f"{message}; this has passed" if has_ended else message,
            until_t=until_t,
        )
        notice = next_revision(notice, self.revision)
        self.revision = notice.revision
        return [notice, self._next_alert(notice)] if is_alert_due else [notice]

    def _next_alert(self, notice: RunwayNotice) -> Alert:
        alert = Alert(
            id=record_id("alert", notice.id),
            t=notice.t,
            withdrawn=notice.withdrawn,
            code=f"runway_{self.condition}",
            level=1,
            value=float(self.aircraft),
            limit=float(self.needed),
            unit="aircraft",
            message=notice.message,
            result_id=notice.id,
            airport=self.airport,
        )
        alert = next_revision(alert, self.alert_revision)
        self.alert_revision = alert.revision
        return alert
