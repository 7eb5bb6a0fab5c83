"""A spell of one condition on one runway, and the notice that tells of it."""

from collections.abc import Sequence
from math import ceil

import msgspec

from flarewatch.records.base import Record
from flarewatch.records.drift import RunwayNotice
from flarewatch.records.outputs import Alert, record_id

_COARSE_S = 1800
_CLEAR_LANDINGS = 3


class Passage(msgspec.Struct, array_like=True, gc=False):
    """One landing on the runway."""

    t: float
    tail: bytes
    met: list[bool | None]
    """For each condition; None where it could not be assessed."""


def run_through(
    passage: Passage, in_order: Sequence[Passage], place: int, gap_s: float
) -> list[Passage]:
    """The unbroken run of landings that met a condition, of which `passage` is one."""
    run: list[Passage] = []
    for each in in_order:
        if each.met[place] is None:
            continue
        if run and (not each.met[place] or each.t - run[-1].t > gap_s):
            if passage in run:
                break
            run = []
        if each.met[place]:
            run.append(each)
    return run


class Spell(msgspec.Struct, array_like=True):
    place: int
    """That of its condition in each passage."""
    airport: str
    runway: str
    condition: str
    words: str
    aircraft: int
    needed: int
    first_t: float
    last_t: float
    ended_t: float | None = None
    t: float | None = None
    """When it was first announced, coarsely. Its ids come from this."""
    said: tuple[float, bool] | None = None
    revision: int = 0
    alert_revision: int = 0

    def takes_in(self, run: Sequence[Passage], is_long: bool, gap_s: float) -> bool:
        """Whether a run belongs to this spell. Once that has ended, only a long run reopens it."""
        if run[0].t > self.last_t + gap_s or run[-1].t < self.first_t - gap_s:
            return False
        if is_long or self.ended_t is None:
            self.first_t = min(self.first_t, run[0].t)
            if run[-1].t > self.last_t:
                self.last_t, self.ended_t = run[-1].t, None
        return True

    def review(self, in_order: Sequence[Passage], gap_s: float) -> list[Record]:
        """End it if the condition has passed. Returns whatever has changed."""
        lapse_t = self.last_t + gap_s
        if self.ended_t is None:
            later = [each for each in in_order if each.t > self.last_t]
            clear = [each.t for each in later if each.met[self.place] is False]
            if len(clear) >= _CLEAR_LANDINGS:
                self.ended_t = min(clear[_CLEAR_LANDINGS - 1], lapse_t)
            elif in_order[-1].t > lapse_t and len({e.tail for e in later if e.t > lapse_t}) > 1:
                # It takes two aircraft to say that time has passed, as one clock may be wrong.
                self.ended_t = lapse_t
        if self.ended_t is None:
            return self._announce(float(ceil(lapse_t / _COARSE_S) * _COARSE_S), False)
        return self._announce(self.ended_t // _COARSE_S * _COARSE_S, True)

    def _announce(self, until_t: float, has_ended: bool) -> list[Record]:
        said, self.said = self.said, (until_t, has_ended)
        if said == self.said:
            return []
        if self.t is None:
            self.t = self.last_t // _COARSE_S * _COARSE_S
        self.revision += 1
        message = f"{self.airport} runway {self.runway}: "
        message += f"{self.aircraft} aircraft in succession {self.words}"
        notice = RunwayNotice(
            id=record_id("runway_notice", self.airport, self.runway, self.condition, self.t),
            revision=self.revision,
            t=self.t,
            airport=self.airport,
            runway=self.runway,
            condition=self.condition,
            message=f"{message}; this has passed" if has_ended else message,
            until_t=until_t,
        )
        if said is not None and said[1] == has_ended:
            return [notice]
        self.alert_revision += 1
        return [notice, self._alert(notice)]

    def _alert(self, notice: RunwayNotice) -> Alert:
        return Alert(
            id=record_id("alert", notice.id),
            revision=self.alert_revision,
            t=notice.t,
            code=f"runway_{self.condition}",
            level=1,
            value=float(self.aircraft),
            limit=float(self.needed),
            unit="aircraft",
            message=notice.message,
            result_id=notice.id,
            airport=self.airport,
        )
