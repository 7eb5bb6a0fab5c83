"""Sorts one aircraft's frames into tracks: its live feed, its uploads, and any with another clock.

A frame joins the track that it continues, or starts a new one. So a frame dated years ahead sits
in a track of its own, and makes no other frame late.
"""

from math import inf

import msgspec

from flarewatch.errors import LateFrameError
from flarewatch.flight.clips import News
from flarewatch.flight.clock import clock_fault
from flarewatch.flight.order import DISORDER_S, Order
from flarewatch.flight.track import NOTICE_S, Track
from flarewatch.monitors.coverage import Coverage, Span
from flarewatch.records.frames import Header, read_header

QUIET_S = 10
"""After this much silence, what a track holds is published, to be revised if more follows."""
LONGEST_PAUSE_S = 150
"""A feed that comes in bursts, as over a satellite, can be silent this long and lose nothing."""
SILENT_S = 3600
"""After this much silence, a track is closed and evicted."""
_HOLE_S = 30
_IMPACT_S = 4
_MAX_TRACKS = 4
# Frames that come late for a longer gap than this are worth a track of their own.
_SHORT_HOLE_S = 60


class Feeds(msgspec.Struct, gc=False):
    """An aircraft's open tracks, the one last used coming last."""

    tracks: list[Track] = []
    coverage: Coverage = msgspec.field(default_factory=Coverage)

    def take(self, t: int, header: Header, data: bytes, news: list[News]) -> bool:
        """Take a frame, adding any news that it completes. Returns False for a duplicate."""
        upload = header.upload
        if any(hole.holds(upload, t) for hole in self.coverage.holes):
            raise LateFrameError(
                f"late: more than {DISORDER_S} s behind later frames; "
                "to revise results, send the whole recording with an upload id"
            )
        own = [track for track in self.tracks if track.upload == upload]
        runs = [*self.coverage.runs, *filter(None, map(_open_run, own))]
        if any(run.holds(upload, t) for run in runs) or any(t in tr.order.waiting for tr in own):
            return False

        continued = [track for track in own if 0 <= t - track.order.next_t < SILENT_S]
        if continued:
            track = max(continued, key=lambda track: track.order.next_t)
            self.tracks[:] = [other for other in self.tracks if other is not track]
        else:
            news += filter(None, [clock_fault(self.live(), t, header, data)])
            self._make_room(upload, news)
            # The first frame to arrive need not be the earliest, so a track starts with a hole.
            track = Track(header.tail, upload, Order(next_t=t - DISORDER_S))
        self.tracks.append(track)
        if track.silent_t is not None and t - track.silent_t <= NOTICE_S:
            # The link was down, but the frames were not lost.
            news.append(track.report("silence", track.silent_t, None))
        track.idle_s, track.previews, track.silent_t = 0.0, 0, None
        track.order.waiting[t] = data
        _release(track, t, self.coverage, news)
        track.is_in_step = not track.order.waiting
        return True

    def tick(self, elapsed_s: float, news: list[News], pause_s: float, is_outage: bool) -> bool:
        """Let time pass. Returns True if that closed or previewed a track.

        `pause_s` is the silence to expect between this aircraft's bursts.
        """
        acted = False
        for track in self.tracks[:]:
            track.idle_s += elapsed_s
            if track.idle_s < QUIET_S:
                continue
            track.is_in_step = False
            is_missed = track.idle_s >= NOTICE_S and track.silent_t is None and not is_outage
            if is_missed and self._is_the_feed(track):
                track.silent_t = max(track.order.waiting, default=track.latest_t)
                news.append(track.report("silence", track.silent_t, float(NOTICE_S)))
                acted = True
            if track.idle_s >= SILENT_S:
                self._retire(track, news)
                acted = True
            elif track.idle_s < _preview_after_s(track, pause_s):
                continue
            elif track.is_unfinished and track.previews < (due := 1 + (track.idle_s >= _HOLE_S)):
                _preview(track, news, skips_holes=due == 2)
                acted = True
        return acted

    def finish(self, news: list[News]) -> None:
        while self.tracks:
            self._retire(self.tracks[0], news)

    def live(self) -> Track | None:
        """The live track last heard from, strays apart."""
        return next((t for t in reversed(self.tracks) if t.upload is None and t.latest), None)

    def _is_the_feed(self, track: Track) -> bool:
        """A track is not missed if the aircraft has gone on in another."""
        return track.is_flying and track is self.live()

    def _make_room(self, upload: str | None, news: list[News]) -> None:
        # An upload revises what came before it, so that is published first, silent yet or not.
        for track in self.tracks:
            if upload is not None and track.upload != upload and track.is_unfinished:
                _preview(track, news, skips_holes=True)
        if len(self.tracks) >= _MAX_TRACKS:
            strays = [track for track in self.tracks if track.run_t is None]
            self._retire((strays or self.tracks)[0], news)

    def _retire(self, track: Track, news: list[News]) -> None:
        self.tracks[:] = [other for other in self.tracks if other is not track]
        track.is_in_step = False
        is_stray = track.run_t is None and len(track.order.waiting) == 1
        _close(track, self.coverage, news)
        if (run := _open_run(track)) and not is_stray:
            self.coverage.add_run(run)


def _open_run(track: Track) -> Span | None:
    return None if track.run_t is None else Span(track.upload, track.run_t, track.order.next_t)


def _release(track: Track, now_t: float, coverage: Coverage, news: list[News]) -> None:
    expected_t = track.order.next_t
    for t, data in track.order.release(now_t):
        if track.run_t is None:
            track.run_t = t
        elif t - expected_t > _SHORT_HOLE_S:
            coverage.add_run(Span(track.upload, track.run_t, expected_t))
            track.run_t = t
        elif t > expected_t:
            coverage.add_hole(Span(track.upload, expected_t, t))
        expected_t = t + 1
        track.advance(t, read_header(data), data, news)


def _close(track: Track, coverage: Coverage, news: list[News]) -> None:
    _release(track, inf, coverage, news)
    track.close(news)


def _preview_after_s(track: Track, pause_s: float) -> float:
    """A burst that ends in a gentle touchdown would otherwise page as an impact not recorded."""
    if track.upload is not None:
        return QUIET_S
    phases = track.cutter.phases
    is_touching = phases.stage == "contact" and track.latest_t - phases.stage_t < _IMPACT_S
    return LONGEST_PAUSE_S if is_touching and track.cutter.impact_t is None else pause_s + QUIET_S


def _preview(track: Track, news: list[News], skips_holes: bool) -> None:
    """Close a copy. The track itself stays open, so final results never depend on timing."""
    copy = msgspec.msgpack.decode(msgspec.msgpack.encode(track), type=Track)
    # An episode is named by its first second, which a frame still on its way could change.
    if not skips_holes and not track.cutter.is_busy:
        copy.order.waiting.clear()
    _close(copy, Coverage(), news)
    track.previews = 1 + skips_holes
