"""The time up to which the feeds are complete, judged by the records themselves.

A record's time counts once a second source has reported one as late, and a long step needs half
of the recent sources. Records that are over a day from the clock start a rival timeline, which
must last before it takes over. A time takes effect three ticks later, when all that was written
before it has been read.
"""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

DAY_S = 24 * 3600
_SOURCES = 8
_LAG_TICKS = 3
# Until the feeds have been quiet this long, more may be on its way.
_GRACE_S = 20.0
# The longest step that two sources can make: in a replay weather comes an hour at a time.
_LIVE_STEP_S, _REPLAY_STEP_S = 15 * 60, 3600
_LIVE_AFTER_S = 10 * 60
_TAKEOVER_S = 2 * 3600
_PROBATION_S = 2 * DAY_S

HasDepartures = Callable[[float], bool]
"""Whether several scheduled flights are known to have left within a day of a time."""


class Sighting(NamedTuple):
    t: float
    age_s: float
    """The clock's age when it was heard."""


class Timeline(msgspec.Struct, gc=False):
    """Times that follow one another with no gap of over a day."""

    heard: dict[str, Sighting] = {}
    """The latest sources, oldest first."""
    mark: Sighting | None = None
    """The latest time that is believed."""
    start_t: float | None = None
    stepped_s: float = 0.0
    """The clock's age when the mark last gained much on the time that had passed."""

    @property
    def span_s(self) -> float:
        return self.mark.t - self.start_t if self.mark and self.start_t is not None else 0.0

    @property
    def quorum(self) -> int:
        return (len(self.heard) + 1) // 2

    def lead_s(self, seen: Sighting) -> float:
        """How far it is ahead of the mark run on, or behind the mark itself if negative."""
        if self.mark is None:
            return 0.0
        ahead_s = seen.t - self.mark.t
        return ahead_s if ahead_s < 0 else max(ahead_s - max(seen.age_s - self.mark.age_s, 0), 0)

    def hear(self, source: str, new: Sighting) -> None:
        """A source that is the only one vouches for itself."""
        others = [seen for name, seen in self.heard.items() if name != source]
        others = others or [seen for seen in self.heard.values() if seen.t != new.t]
        self.heard.pop(source, None)
        self.heard[source] = new
        if len(self.heard) > _SOURCES:
            del self.heard[next(iter(self.heard))]
        is_live = new.age_s - self.stepped_s >= _LIVE_AFTER_S
        step_s = _LIVE_STEP_S if is_live else _REPLAY_STEP_S
        for agreed in sorted(min(each, new) for each in others if abs(each.t - new.t) <= DAY_S):
            backers = sum(seen.t >= agreed.t for seen in self.heard.values())
            if self.lead_s(agreed) <= step_s or backers >= self.quorum:
                self.believe(agreed)

    def believe(self, seen: Sighting) -> None:
        if self.mark is None or seen.t > self.mark.t:
            if self.mark is None or self.lead_s(seen) > _LIVE_STEP_S:
                self.stepped_s = seen.age_s
            self.start_t = seen.t if self.start_t is None else self.start_t
            self.mark = seen


class Clock(Timeline, gc=False):
    age_s: float = 0.0
    readings_t: list[float] = []
    rival: Timeline | None = None
    """The records far from the clock that have come since it last moved."""
    has_gone_back: bool = False
    """Set until the monitor has taken back the looks that it made too early."""
    supporters: list[str] = []
    """The first few sources to report near the mark since it started or last leapt."""
    late: dict[str, Sighting] = {}
    """The other sources that have since reported a time well before the one in effect."""

    @property
    def now_t(self) -> float | None:
        """It steps back if it ran on through a pause in a replay."""
        return self.readings_t[0] if len(self.readings_t) > _LAG_TICKS else None

    @property
    def is_on_probation(self) -> bool:
        """Until its timeline has lasted, the clock may go back, so nothing may be forgotten."""
        return self.span_s < _PROBATION_S

    def is_refuted_by(self, t: float, has_departures: HasDepartures) -> bool:
        """Whether a record is far behind a new timeline that rests on weather alone."""
        if self.mark is None or t >= self.mark.t - DAY_S:
            return False
        return self.is_on_probation and not has_departures(self.mark.t)

    def witness(self, source: str, t: float, has_departures: HasDepartures) -> None:
        new, before = Sighting(t, self.age_s), self.mark
        if abs(lead_s := self.lead_s(new)) <= DAY_S:
            self.hear(source, new)
            if self.mark != before:
                self.rival = None
            self._vote(source, new, before)
        elif lead_s > 0 or self.is_on_probation:
            if self.rival is None or abs(self.rival.lead_s(new)) > DAY_S:
                self.rival = Timeline()
            (rival := self.rival).hear(source, new)
            has_sources = len(rival.heard) >= min(len(self.heard), 2)
            # A few flights with a wrong date must not end a timeline that is still being fed.
            is_quiet = before is not None and self.age_s - before.age_s >= _LIVE_AFTER_S
            may_hurry = lead_s < 0 or (is_quiet and len(rival.heard) >= self.quorum)
            is_proven = rival.span_s >= _TAKEOVER_S or (may_hurry and has_departures(t))
            if has_sources and rival.mark and is_proven:
                self.switch_to(rival, is_back=lead_s < 0)

    def _vote(self, source: str, new: Sighting, before: Sighting | None) -> None:
        """Go back if more sources contradict a start or a leap than have borne it out."""
        if self.mark is None:
            return
        recent_t = self.mark.t - _REPLAY_STEP_S
        if before is None or before.t < recent_t:
            self.supporters = [name for name, seen in self.heard.items() if seen.t >= recent_t]
            self.late = {}
        if source in self.supporters or len(self.supporters) >= _SOURCES:
            return
        if new.t >= recent_t:
            self.supporters.append(source)
            self.late.pop(source, None)
        elif self.now_t is not None and new.t < self.now_t - _REPLAY_STEP_S:
            # Until a time is in effect, earlier ones may only be another partition's backlog.
            near = {n: seen for n, seen in self.late.items() if abs(seen.t - new.t) <= _TAKEOVER_S}
            self.late = near | {source: new}
            if len(self.late) > max(len(self.supporters), 2):
                mark = sorted(self.late.values())[-2]
                self.switch_to(Timeline(self.late, mark, mark.t, self.age_s), is_back=True)

    def switch_to(self, timeline: Timeline, is_back: bool) -> None:
        for name in Timeline.__struct_fields__:
            setattr(self, name, getattr(timeline, name))
        self.rival, self.supporters, self.late = None, [*timeline.heard], {}
        if is_back:
            self.readings_t, self.has_gone_back = [], True

    def unconfirmed(self, is_over: bool) -> list[Sighting]:
        """While the clock has not started, the times that have long waited for a second source."""
        waiting = () if self.mark else self.heard.values()
        return [seen for seen in waiting if is_over or self.age_s - seen.age_s > _GRACE_S]

    def tick(self, elapsed_s: float) -> None:
        self.age_s += elapsed_s
        if self.mark:
            quiet_s = max(self.age_s - self.mark.age_s - _GRACE_S, 0)
            self.readings_t = [*self.readings_t[-_LAG_TICKS:], self.mark.t + quiet_s]
