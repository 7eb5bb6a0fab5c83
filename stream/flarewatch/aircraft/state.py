"""The flight monitor's state for one aircraft."""

from collections.abc import Mapping
from math import inf
from typing import Self

import msgspec
from msgspec.structs import astuple

from flarewatch.aircraft.history.aircraft_history import AircraftHistory, HistorySummary
from flarewatch.aircraft.history.arrivals import GRACE_S
from flarewatch.aircraft.statuses import LastHeard, StatusReporter
from flarewatch.aircraft.tracking.events import TrackEvent
from flarewatch.aircraft.tracking.feeds import LONGEST_PAUSE_S, AircraftFeeds, FrameTimeouts
from flarewatch.aircraft.tracking.track import Track

LIVE = "live"
"""The part of a snapshot that changes every second."""

_HOUR_S = 3600
# A record further behind than this is taken to show that a clock was wrong.
_BACKLOG_S = 7 * 24 * _HOUR_S
# An outage must not hide a missing landing for longer than a short turnaround.
_OUTAGE_WAIT_S = 1800
# A clock that has leapt ahead is believed when it has run for this long.
_STEADY_CLOCK_S = 300
_SHORTEST_PAUSE_S = 20

_encode = msgspec.msgpack.Encoder().encode


class _LiveState(msgspec.Struct, array_like=True, gc=False):
    """The saved form of what changes every second. State version 1 ends at `present`."""

    feeds: AircraftFeeds
    age_s: float
    heard_s: float
    present: tuple[float, float]
    pause_s: float = 0.0
    silence_s: float = 0.0
    last_heard: LastHeard = (0, None)


class AircraftState(msgspec.Struct, gc=False):
    """One aircraft's tracks, history and timers.

    Its age, `age_s`, is the sum of the monitor's ticks, so a wrong `t` cannot expire anything.
    """

    history: AircraftHistory | HistorySummary
    """Only the summary while the history is paged out."""
    feeds: AircraftFeeds = msgspec.field(default_factory=AircraftFeeds)
    age_s: float = 0.0
    heard_s: float = 0.0
    present: tuple[float, float] = (0.0, 0.0)
    """The time of its latest live frame, and `age_s` when that came. No event moves it."""
    pause_s: float = 0.0
    """The longest recent silence between two bursts of frames. It decays on a steady feed."""
    silence_s: float = 0.0
    """How long its frames had been silent at the last tick."""
    reporter: StatusReporter = msgspec.field(default_factory=StatusReporter)
    next_due_s: float = 0.0
    """No timer of its history is due before this age. Any use of the history resets it."""

    @property
    def summary(self) -> HistorySummary:
        return self.history.summary if isinstance(self.history, AircraftHistory) else self.history

    @property
    def may_be_paged_out(self) -> bool:
        """False in an approach or a wait for a landing, when the history is in constant use."""
        return not self._awaited and not any(
            track.segmenter.is_busy and not track.previews for track in self.feeds.tracks
        )

    def tick(self, elapsed_s: float, events: list[TrackEvent], timeouts: FrameTimeouts) -> bool:
        """Let time pass. Returns True if there is a change worth saving, as when a timer runs."""
        before_s, feeds = self.age_s, self.feeds
        age_s = before_s + elapsed_s
        is_timing = False
        if feeds.tracks:
            self.heard_s, track = age_s, feeds.tracks[-1]
            if not track.idle_s and track.upload is None and track.latest:
                self._set_clock(track)
                if self.pause_s or self.silence_s >= _SHORTEST_PAUSE_S:
                    self._note_pause(elapsed_s)
            self.silence_s = track.idle_s + elapsed_s
            is_timing = track.idle_s < 2 * LONGEST_PAUSE_S or any(
                each.is_flying and each.silent_t is None for each in feeds.tracks
            )
        self.age_s = age_s
        has_acted = feeds.tick(elapsed_s, events, self.pause_s, timeouts)
        return has_acted or is_timing or age_s // _HOUR_S != before_s // _HOUR_S

    def _set_clock(self, track: Track) -> None:
        t, (known_t, known_s) = track.latest_t, self.present
        is_leap = known_t and t - known_t > self.age_s - known_s + _HOUR_S
        if not is_leap or t - (track.run_t or t) >= _STEADY_CLOCK_S:
            self.present = (float(t), self.age_s)

    def _note_pause(self, elapsed_s: float) -> None:
        is_burst = _SHORTEST_PAUSE_S <= self.silence_s < LONGEST_PAUSE_S
        self.pause_s = max(self.pause_s - elapsed_s, self.silence_s if is_burst else 0.0)

    @property
    def now_t(self) -> float:
        return self.present[0] + self.age_s - self.present[1]

    @property
    def has_deadline(self) -> bool:
        """Whether an on-block waits for its landing, or an inspection is yet to escalate."""
        return self.summary.due_t < inf or bool(self._awaited)

    def overdue_arrivals(self, is_outage: bool) -> list[float]:
        """The on-blocks that have waited long enough. Frames still catching up extend the wait."""
        if not self._awaited:
            return []
        arriving = [t for t in self.feeds.tracks if t.idle_s < LONGEST_PAUSE_S and t.latest]
        behind_t = min((track.latest_t for track in arriving), default=inf)
        wait_s = _OUTAGE_WAIT_S if is_outage else GRACE_S
        return [
            t
            for t, since_s in self._awaited.items()
            if self.age_s - since_s >= wait_s and not t - _BACKLOG_S < behind_t < t + GRACE_S
        ]

    def forgotten_s(self, horizon_s: float) -> float:
        """The age after which it is forgotten, unless it is heard again."""
        return inf if self.has_deadline else self.heard_s + horizon_s + self.summary.remembered_s

    def plan_next_due(self, horizon_s: float) -> None:
        """Set `next_due_s`. With a deadline it stays 0, as any frame can bring that due."""
        if not self.has_deadline:
            self.next_due_s = min(self.summary.oldest_s + horizon_s, self.forgotten_s(horizon_s))

    @property
    def _awaited(self) -> Mapping[float, float]:
        return self.history.episodes.awaited if isinstance(self.history, AircraftHistory) else {}

    def snapshot_live(self) -> dict[str, bytes]:
        clock = (self.age_s, self.heard_s, self.present, self.pause_s, self.silence_s)
        return {LIVE: _encode(_LiveState(self.feeds, *clock, self.reporter.last_heard))}

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> Self:
        *fields, last_heard = astuple(msgspec.msgpack.decode(parts[LIVE], type=_LiveState))
        aircraft = cls(AircraftHistory.restore(parts), *fields)
        aircraft.reporter.last_heard = last_heard
        return aircraft
