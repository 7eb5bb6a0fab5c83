"""Routing of an aircraft's frames to tracks: its live feed, its uploads, any with another clock.

A frame joins the track that it continues, or starts a new one. So a frame dated years ahead sits
in a track of its own, and makes no other frame late.
"""

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.tracking.clock import (
    LONG_JUMP_S,
    LONGEST_FLIGHT_S,
    has_jumped,
    is_further_down,
    may_follow,
)
from flarewatch.aircraft.tracking.coverage import FeedCoverage, FeedSpan
from flarewatch.aircraft.tracking.events import DoubtfulFrames, EndedInFlight, FeedFault, TrackEvent
from flarewatch.aircraft.tracking.merging import merge, new_parameters
from flarewatch.aircraft.tracking.placement import FramePlacer
from flarewatch.aircraft.tracking.reordering import DISORDER_S, LONGEST_LAG_S, ReorderBuffer
from flarewatch.aircraft.tracking.track import NOTICE_S, Track
from flarewatch.errors import LateFrameError
from flarewatch.records.frames import FrameHeader, read_peak_g

QUIET_S = 10
"""After this much silence, what a track holds is published, to be revised if more follows."""
LONGEST_PAUSE_S = 150
"""A feed that comes in bursts, as over a satellite, can be silent this long and lose nothing."""
SILENT_S = 3600
"""After this much silence, a track is closed and evicted."""
_HOLE_S = 30
# A landing is not cleared without the seconds in which it could have bounced.
_IMPACT_S = 12
_MAX_TRACKS = 4
# Less than this in the air may be only stray frames.
_SHORTEST_FLIGHT_S = 30
# The year 2100. Early dates are no fault, as a recording with no clock is dated 1970.
_LATEST_T = 4_102_444_800
_YEAR_S = 365 * 24 * 3600
# A run of this many old frames is a replay, and not a few that a producer has sent again.
_REPLAY_FRAMES = 30
_LATE_SOURCE = "late source"
"""The upload id given to a recorder whose frames come long after another source's."""
_ADVICE = "to revise results, send the whole recording with an upload id"


class FrameTimeouts(msgspec.Struct, frozen=True, gc=False):
    """The conditions that prolong the wait for frames, for all aircraft alike."""

    is_outage: bool
    touchdown_s: float
    """How long frames that stop just after a gentle touchdown are waited for."""


class AircraftFeeds(msgspec.Struct, gc=False):
    """An aircraft's open tracks, the one last used coming last."""

    tracks: list[Track] = []
    coverage: FeedCoverage = msgspec.field(default_factory=FeedCoverage)

    def take(self, t: int, header: FrameHeader, data: bytes, events: list[TrackEvent]) -> bool:
        """Take a frame, adding any events that it completes. Returns False for a duplicate."""
        upload = _LATE_SOURCE if self._continues_late_source(t, header, data) else header.upload
        if (track := self._track_near(t, upload, data)) is not None:
            return self._take_near(track, t, header, data, events)
        self._refuse_if_late(header.tail, upload, t, events)
        if self._is_covered(upload, t):
            if upload is None and self.coverage.fingerprint.is_new_peak(t, data):
                raise _late_peak_error(DoubtfulFrames(header.tail, upload, t, t), events)
            if upload is not None or self.coverage.fingerprint.agrees_with(t, data) is not False:
                return False
            events.append(FeedFault(header.tail, header.flight, header.type, "clock", t, 0.0))
            self.coverage.forget_from(t)
        return self._add(t, header, upload, data, events)

    def tick(
        self, elapsed_s: float, events: list[TrackEvent], pause_s: float, timeouts: FrameTimeouts
    ) -> bool:
        """Let time pass. Returns True if that closed or previewed a track.

        `pause_s` is the silence to expect between this aircraft's bursts.
        """
        acted = False
        for track in self.tracks[:]:
            track.idle_s += elapsed_s
            if track.idle_s < QUIET_S:
                continue
            track.is_in_step = False
            is_missed = (
                track.idle_s >= NOTICE_S and track.silent_t is None and not timeouts.is_outage
            )
            if is_missed and self._is_live_in_flight(track):
                track.silent_t = max(track.order.waiting, default=track.latest_t)
                events.append(track.report("silence", track.silent_t, float(NOTICE_S)))
                acted = True
            if track.idle_s >= SILENT_S:
                self._retire(track, events)
                acted = True
            elif track.idle_s < _preview_after_s(track, pause_s, timeouts.touchdown_s):
                continue
            elif track.is_unfinished and track.previews < (due := 1 + (track.idle_s >= _HOLE_S)):
                _preview(track, events, skips_holes=due == 2)
                acted = True
        return acted

    def finish(self, events: list[TrackEvent]) -> None:
        while self.tracks:
            self._retire(self.tracks[0], events)

    def live(self) -> Track | None:
        """The live track last heard from, strays apart."""
        return next((t for t in reversed(self.tracks) if t.upload is None and t.latest), None)

    def has_conflicting_landings(self, start_t: int, end_t: int) -> bool:
        """Whether the live feed has given landings with different peaks for the same seconds."""
        fingerprints = [t.fingerprint for t in self.tracks if t.upload is None]
        fingerprints.append(self.coverage.fingerprint)
        seconds = range(start_t, end_t + 1, DISORDER_S // 2)
        return any(len({g for each in fingerprints for g in each.peaks_at(t)}) > 1 for t in seconds)

    def _is_live_in_flight(self, track: Track) -> bool:
        """Whether a track is in flight, and the aircraft has not gone on in another."""
        return track.is_flying and track is self.live()

    def _track_near(self, t: int, upload: str | None, data: bytes) -> Track | None:
        """The track that a frame is to be compared with: one at its time, or else the last used."""
        own = [track for track in reversed(self.tracks) if track.upload == upload]
        last = next((track for track in own if track.latest), None)
        for track in own:
            if abs(t + track.clock.offset_s - track.newest()[0]) <= LONGEST_LAG_S:
                if last is None or track.latest:
                    return track
                # The frames that began it may have shown too little to be known for a step.
                return last if last.clock.is_faulty or _has_restarted(last, t, data) else track
        return last

    def _take_near(
        self, track: Track, clock_t: int, header: FrameHeader, data: bytes, events: list[TrackEvent]
    ) -> bool:
        """Take a frame that may be the next in a track, or a copy or part of one that it holds."""
        placer, clock = FramePlacer(track, self.coverage, events), track.clock
        placer.review_offset(clock_t)
        t, (newest_t, newest) = clock_t + clock.offset_s, track.newest()
        is_suspect = clock.continues_suspects(clock_t)
        is_replay = (is_suspect and clock.suspect_count >= _REPLAY_FRAMES) or not (
            -DISORDER_S <= t - newest_t <= NOTICE_S
        )
        if clock.offset_s and is_replay and self._is_covered(track.upload, clock_t):
            # The clock has read this before it stepped, so the offset may not apply.
            return self._take_distant(placer, clock_t, clock_t, header, data)
        is_misdated = False
        if (held := track.frame_at(t)) is not None:
            merged, is_conflict = merge(held, data)
            if not is_conflict and not clock.is_faulty:
                clock.take_suspects()
            if merged is held and not is_conflict:
                return False
            is_misdated = is_conflict and (
                (is_suspect and clock.is_faulty)
                or may_follow(newest, data)
                or _has_restarted(track, t, data)
            )
        elif not track.order.next_t <= t <= newest_t + DISORDER_S:
            return self._take_distant(placer, clock_t, t, header, data)
        elif t > newest_t:
            placer.settle(t)
        self._mark_active(track, t, events)
        if is_misdated:
            placer.suspect(clock_t, data, is_faulty=True)
        else:
            placer.add(clock_t, data)
        return True

    def _take_distant(
        self, placer: FramePlacer, clock_t: int, t: int, header: FrameHeader, data: bytes
    ) -> bool:
        """Take a frame from well before a track's last, or well after."""
        track, clock, events = placer.track, placer.track.clock, placer.events
        newest_t, is_covered = track.newest()[0], self._is_covered(track.upload, t)
        is_suspect = clock.continues_suspects(clock_t)
        is_step = clock.is_faulty if is_suspect else _shows_step(track, t, data, is_covered)
        if not is_step:
            self._refuse_if_late(track.tail, track.upload, t, events)
        if is_step or (not is_suspect and _has_restarted(track, t, data)):
            self._mark_active(track, newest_t, events)
            placer.suspect(clock_t, data, is_faulty=True)
            return True
        if not is_covered:
            placer.settle()
            if not (clock.offset_s and t > newest_t):
                return self._add(clock_t, header, track.upload, data, events)
            self._mark_active(track, t, events)
            placer.add(clock_t, data)
            return True
        if added := new_parameters(track.latest or track.newest()[1], data):
            return self._take_late_source(placer, t, header, data, added)
        if track.fingerprint.is_new_peak(t, data):
            raise _late_peak_error(DoubtfulFrames(track.tail, track.upload, t, t), events)
        placer.suspect(clock_t, data, track.fingerprint.agrees_with(clock_t, data) is False)
        return not clock.suspects or clock.is_faulty

    def _take_late_source(
        self, placer: FramePlacer, t: int, header: FrameHeader, data: bytes, added: set[str]
    ) -> bool:
        """Take another source's frame for a second that has gone."""
        track, events = placer.track, placer.events
        lag_s = track.newest()[0] - t
        if not 0 <= lag_s <= LONGEST_LAG_S:
            if "normal_g" in added and track.upload is None:
                return self.take(t, replace(header, upload=_LATE_SOURCE), data, events)
        else:
            track.order.wait_for_source(t, lag_s)
            track.is_in_step = False
        if "normal_g" in added:
            events.append(DoubtfulFrames(track.tail, track.upload, t, t))
        raise LateFrameError(f"late: {lag_s:,} s behind the frames of another source; {_ADVICE}")

    def _continues_late_source(self, t: int, header: FrameHeader, data: bytes) -> bool:
        return header.upload is None and any(
            track.upload == _LATE_SOURCE
            and abs(t - track.newest()[0]) <= LONGEST_LAG_S
            and read_peak_g(data) > 0
            for track in self.tracks
        )

    def _refuse_if_late(
        self, tail: str, upload: str | None, t: int, events: list[TrackEvent]
    ) -> None:
        if any(hole.holds(upload, t) for hole in self.coverage.holes):
            events.append(DoubtfulFrames(tail, upload, t, t))
            raise LateFrameError(f"late: more than {DISORDER_S} s behind later frames; {_ADVICE}")

    def _runs(self, upload: str | None) -> list[FeedSpan]:
        runs = [*self.coverage.runs, *filter(None, map(_open_run, self.tracks))]
        return [run for run in runs if run.upload == upload]

    def _is_covered(self, upload: str | None, t: int) -> bool:
        return any(run.holds(upload, t) for run in self._runs(upload))

    def _add(
        self, t: int, header: FrameHeader, upload: str | None, data: bytes, events: list[TrackEvent]
    ) -> bool:
        """Put a frame for a new second in the track that it continues, or in a new one."""
        own = [track for track in self.tracks if track.upload == upload]
        if continued := [track for track in own if 0 <= t - track.order.next_t < SILENT_S]:
            track = max(continued, key=lambda track: track.order.next_t)
        else:
            events += filter(None, [_clock_fault(self.live(), t, header, data)])
            self._make_room(upload, events)
            # The first frame to arrive need not be the earliest, so a track starts with a hole.
            track = Track(header.tail, upload, ReorderBuffer(next_t=t - DISORDER_S))
            track.later_runs = tuple(run.start_t for run in self._runs(upload) if run.start_t > t)
        self._mark_active(track, t, events)
        FramePlacer(track, self.coverage, events).add(t - track.clock.offset_s, data)
        return True

    def _mark_active(self, track: Track, t: int, events: list[TrackEvent]) -> None:
        """End a track's silence, and make it the one last used."""
        self.tracks[:] = [*(other for other in self.tracks if other is not track), track]
        if track.silent_t is not None and t - track.silent_t <= NOTICE_S:
            # The link was down, but the frames were not lost.
            events.append(track.report("silence", track.silent_t, None))
        track.idle_s, track.previews, track.silent_t = 0.0, 0, None

    def _make_room(self, upload: str | None, events: list[TrackEvent]) -> None:
        # An upload revises what came before it, so that is published first, silent yet or not.
        for track in self.tracks:
            if upload is not None and track.upload != upload and track.is_unfinished:
                _preview(track, events, skips_holes=True)
        if len(self.tracks) >= _MAX_TRACKS:
            strays = [track for track in self.tracks if track.run_t is None]
            self._retire((strays or self.tracks)[0], events)

    def _retire(self, track: Track, events: list[TrackEvent]) -> None:
        self.tracks[:] = [other for other in self.tracks if other is not track]
        track.is_in_step = False
        is_stray = track.run_t is None and len(track.order.waiting) == 1
        FramePlacer(track, self.coverage, events).close()
        airborne_t = track.segmenter.phases.stage_t + _SHORTEST_FLIGHT_S
        if track.is_flying and airborne_t <= track.latest_t:
            events.append(EndedInFlight(track.tail, track.flight, track.type, airborne_t))
        if (run := _open_run(track)) and not is_stray:
            self.coverage.add_run(run)
        if track.upload is None:
            self.coverage.fingerprint.extend(track.fingerprint)


def _open_run(track: Track) -> FeedSpan | None:
    return None if track.run_t is None else FeedSpan(track.upload, track.run_t, track.order.next_t)


def _shows_step(track: Track, t: int, data: bytes, may_be_copy: bool) -> bool:
    """Whether the aircraft's motion shows a step in its clock that the track should bridge."""
    newest_t, newest = track.newest()
    jump_s = t - newest_t
    # Between episodes a step forwards is only a gap, and a reset of the date starts a new track.
    is_worth_bridging = track.segmenter.is_busy or (
        track.is_flying and 0 < -jump_s < LONGEST_FLIGHT_S
    )
    is_step = is_worth_bridging and has_jumped(newest, data, jump_s, may_be_copy)
    return is_step and not _may_be_departure(track, t, data)


def _has_restarted(track: Track, t: int, data: bytes) -> bool:
    """Whether frames were lost in an approach, and it goes on under another clock."""
    newest_t, newest = track.newest()
    return (
        track.segmenter.approach.opened_t is not None
        and not 0 < t - newest_t < SILENT_S
        and not track.fingerprint.is_near_landing(t)
        # The newest frame may hold only one source's parameters.
        and is_further_down(track.latest if track.order.hold_s else newest, data)
        and not _may_be_departure(track, t, data)
    )


def _may_be_departure(track: Track, t: int, data: bytes) -> bool:
    """Whether a frame may be a copy from the take-off, which looks like the landing under way."""
    opened_t = track.segmenter.approach.opened_t
    return opened_t is not None and t < opened_t and track.fingerprint.may_be_copy(t, data)


def _clock_fault(live: Track | None, t: int, header: FrameHeader, data: bytes) -> FeedFault | None:
    """Judge a frame that does not continue the live track, if there is one."""
    if live is not None and live.is_flying and header.upload is None:
        jump_s = t - live.latest_t
        if abs(jump_s) >= LONG_JUMP_S and has_jumped(live.latest, data, jump_s):
            # Dated by the run that it broke, so that many stray frames make one alert.
            return live.report("clock", live.run_t or 0, float(jump_s))
    if t >= _LATEST_T:
        known_t = live.run_t if live and live.run_t else t - t % _YEAR_S
        return FeedFault(header.tail, header.flight, header.type, "clock", known_t, None)
    return None


def _late_peak_error(doubt: DoubtfulFrames, events: list[TrackEvent]) -> LateFrameError:
    events.append(doubt)
    return LateFrameError(f"late: its landing has been judged on a lower normal g; {_ADVICE}")


def _preview_after_s(track: Track, pause_s: float, touchdown_s: float) -> float:
    """The silence before a preview. A burst that ends in a gentle touchdown must not alert."""
    if track.upload is not None:
        return QUIET_S
    phases = track.segmenter.phases
    is_touching = phases.stage == "contact" and track.latest_t - phases.stage_t < _IMPACT_S
    is_gentle = is_touching and track.segmenter.impact_t is None
    return max(pause_s + QUIET_S, touchdown_s if is_gentle else 0)


def _preview(track: Track, events: list[TrackEvent], skips_holes: bool) -> None:
    """Publish by closing a copy. The track stays open, so final results never depend on timing."""
    copy = msgspec.msgpack.decode(msgspec.msgpack.encode(track), type=Track)
    # An episode's id comes from its first second, which a frame still on its way could change.
    if not skips_holes and not track.segmenter.is_busy:
        copy.order.waiting.clear()
    FramePlacer(copy, FeedCoverage(), events).close()
    track.previews = 1 + skips_holes
