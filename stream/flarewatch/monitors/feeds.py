"""Sorts one aircraft's frames into tracks: its live feed, its uploads, and any with another clock.

A frame joins the track that it continues, or starts a new one. So a frame dated years ahead sits
in a track of its own, and makes no other frame late.
"""

from copy import deepcopy
from math import inf

import msgspec

from flarewatch.errors import LateFrameError
from flarewatch.flight.order import DISORDER_S, Order
from flarewatch.flight.track import Clip, Track
from flarewatch.monitors.coverage import Coverage, Span
from flarewatch.records.frames import Glance, read_glance

QUIET_S = 10
"""After this much silence, what a track holds is published, to be revised if more follows."""
SILENT_S = 3600
"""After this much silence, a track is closed and evicted."""
_MAX_TRACKS = 4
# Frames that come late for a longer gap than this are worth a track of their own.
_SHORT_HOLE_S = 60


class Feeds(msgspec.Struct):
    """An aircraft's open tracks, the one last used coming last."""

    tracks: list[Track] = []
    coverage: Coverage = msgspec.field(default_factory=Coverage)

    def take(self, t: int, glance: Glance, data: bytes, clips: list[Clip]) -> bool:
        """Take a frame, adding any clips that it completes. Returns False for a duplicate."""
        if self.tracks:
            track = self.tracks[-1]
            order = track.order
            in_line = t == order.next_t and glance.upload == track.upload
            if in_line and not order.waiting and track.run_t is not None:
                order.next_t = t + 1
                track.idle_s, track.previewed = 0.0, False
                if clip := track.advance(t, glance, data):
                    clips.append(clip)
                return True
        return self._take_out_of_line(t, glance, data, clips)

    def tick(self, elapsed_s: float, clips: list[Clip]) -> bool:
        """Let time pass. Returns True if that closed or previewed a track."""
        acted = False
        for track in self.tracks[:]:
            track.idle_s += elapsed_s
            if track.idle_s >= SILENT_S:
                self._retire(track, clips)
                acted = True
            elif track.idle_s >= QUIET_S and track.is_unfinished:
                _preview(track, clips)
                acted = True
        return acted

    def finish(self, clips: list[Clip]) -> None:
        while self.tracks:
            self._retire(self.tracks[0], clips)

    def _take_out_of_line(self, t: int, glance: Glance, data: bytes, clips: list[Clip]) -> bool:
        upload = glance.upload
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
            self._make_room(upload, clips)
            # The first frame to arrive need not be the earliest, so a track starts with a hole.
            track = Track(glance.tail, upload, Order(next_t=t - DISORDER_S))
        self.tracks.append(track)
        track.idle_s, track.previewed = 0.0, False
        track.order.waiting[t] = data
        _release(track, t, self.coverage, clips)
        return True

    def _make_room(self, upload: str | None, clips: list[Clip]) -> None:
        # An upload revises what came before it, so that is published first, silent yet or not.
        for track in self.tracks:
            if upload is not None and track.upload != upload and track.is_unfinished:
                _preview(track, clips)
        if len(self.tracks) >= _MAX_TRACKS:
            strays = [track for track in self.tracks if track.run_t is None]
            self._retire((strays or self.tracks)[0], clips)

    def _retire(self, track: Track, clips: list[Clip]) -> None:
        self.tracks[:] = [other for other in self.tracks if other is not track]
        is_stray = track.run_t is None and len(track.order.waiting) == 1
        _close(track, self.coverage, clips)
        if (run := _open_run(track)) and not is_stray:
            self.coverage.add_run(run)


def _open_run(track: Track) -> Span | None:
    return None if track.run_t is None else Span(track.upload, track.run_t, track.order.next_t)


def _release(track: Track, now_t: float, coverage: Coverage, clips: list[Clip]) -> None:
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
        if clip := track.advance(t, read_glance(data), data):
            clips.append(clip)


def _close(track: Track, coverage: Coverage, clips: list[Clip]) -> None:
    _release(track, inf, coverage, clips)
    if clip := track.close():
        clips.append(clip)


def _preview(track: Track, clips: list[Clip]) -> None:
    """Close a copy. The track itself stays open, so final results never depend on timing."""
    _close(deepcopy(track), Coverage(), clips)
    track.previewed = True
