"""One continuous feed of an aircraft's frames."""

from bisect import bisect_left
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.tracking.clock import TrackClock
from flarewatch.aircraft.tracking.events import (
    FaultCause,
    FeedFault,
    FuelUpdate,
    TrackEvent,
    TrackSegment,
)
from flarewatch.aircraft.tracking.fingerprints import SAMPLE_S, FeedFingerprint
from flarewatch.aircraft.tracking.reordering import ReorderBuffer
from flarewatch.aircraft.tracking.segmenter import Segmenter
from flarewatch.features.fuel.in_flight.tracker import FuelTracker
from flarewatch.flight.air_ground import MISSING, latest_readings
from flarewatch.flight.segments import Segment
from flarewatch.records.frames import (
    FrameHeader,
    PhaseInputs,
    read_header,
    read_if_valid,
    read_phase_inputs,
    second_of,
)

NOTICE_S = 600
"""An aircraft in flight that sends no frame for this long raises an alert."""
# A circuit takes longer than this, so what comes after such a gap may be another approach.
_LONG_GAP_S = 120
# An aircraft can strike this long before any sensor but the accelerometer shows it.
_EARLY_IMPACT_S = 5
# The longest time from an approach's first gate to the end of its roll-out.
_APPROACH_S = 600
_STORED_NAMES = {
    "segmenter": "cutter",
    "fuel": "meter",
    "next_check_t": "look_t",
    "fingerprint": "history",
}


class Track(msgspec.Struct, gc=False, rename=_STORED_NAMES):
    """The per-frame state of a live feed, or of one upload."""

    tail: str
    upload: str | None
    order: ReorderBuffer
    segmenter: Segmenter = msgspec.field(default_factory=Segmenter)
    fuel: FuelTracker = msgspec.field(default_factory=FuelTracker)
    latest: bytes = b""
    latest_t: int = 0
    next_check_t: int = 0
    """Frames before this second need no phase check: high up, or parked, little can change."""
    flight: str | None = None
    type: str | None = None
    run_t: int | None = None
    """Where the present run of frames, with no long gap in it, began."""
    held: list[Segment] = []
    """Early segments that wait, as only a whole episode can be matched with another track's."""
    later_runs: tuple[int, ...] = ()
    """The starts of the live runs that it began before, and so may be a replay of."""
    is_in_step: bool = False
    """It is open, not silent, has one source and a sound clock, and has no frames waiting."""
    idle_s: float = 0.0
    previews: int = 0
    """How often what it holds now has been published, for lack of further frames."""
    silent_t: int | None = None
    """The frame after which it has been reported silent."""
    clock: TrackClock = msgspec.field(default_factory=TrackClock)
    fingerprint: FeedFingerprint = msgspec.field(default_factory=FeedFingerprint)

    def follow(
        self, header: FrameHeader, data: bytes, events: list[TrackEvent], is_next: bool = False
    ) -> bool:
        """Take a frame if it is simply the next, as nearly all are. Every step here counts."""
        t = self.latest_t + 1
        if not is_next:
            if not (
                self.is_in_step and -0.5 <= header.t - t < 0.5 and header.upload == self.upload
            ):
                return False
            self.order.next_t = t + 1
            if self.idle_s or self.previews:
                self.idle_s, self.previews = 0.0, 0
        self.latest, self.latest_t = data, t
        if header.flight is not None:
            self.flight = header.flight
        if header.type is not None:
            self.type = header.type
        if t >= self.next_check_t:
            inputs = header if type(header) is PhaseInputs else read_phase_inputs(data)
            self._check_phase(t, inputs, data, events)
        elif (segmenter := self.segmenter).frames:
            segmenter.keep(data)
        if self.fuel.take(t, header, data):
            self._emit_fuel(events)
        return True

    def follow_all(self, frames: Iterable[bytes], events: list[TrackEvent]) -> None:
        """Take frames for as long as each is the next. One that is due a check is decoded once."""
        tail, follow = self.tail, self.follow
        for data in frames:
            header = read_if_valid(data, self.latest_t + 1 >= self.next_check_t)
            if header is None or header.tail != tail or not follow(header, data, events):
                return

    def advance(self, t: int, header: FrameHeader, data: bytes, events: list[TrackEvent]) -> None:
        """Take the next frame in order, which may follow a hole."""
        if t - self.latest_t > 1 and self.latest:
            self._skip_gap(t, data, events)
        self.latest_t = t - 1
        self.follow(header, data, events, is_next=True)

    def newest(self) -> tuple[int, bytes]:
        """The last frame to have come, strays apart, and its second."""
        waiting = self.order.waiting
        if (t := self.order.newest_t) is None:
            t = None if self.latest else min(waiting, default=None)
        return (self.latest_t, self.latest) if t is None else (t, waiting[t])

    def frame_at(self, t: int) -> bytes | None:
        """The frame of a second, if it is still held."""
        if t >= self.order.next_t:
            return self.order.waiting.get(t)
        if t == self.latest_t:
            return self.latest or None
        index = self._index_of(t)
        return None if index is None else self.segmenter.frames[index]

    def amend(self, t: int, data: bytes) -> None:
        """Replace a frame that is still held."""
        if t >= self.order.next_t:
            self.order.waiting[t] = data
            return
        if (index := self._index_of(t)) is not None:
            self.segmenter.frames[index] = data
        if t == self.latest_t:
            self.latest = data

    def close(self, events: list[TrackEvent]) -> None:
        """Emit whatever is under way, as no more frames will come."""
        segments: list[Segment] = []
        self.segmenter.close(self.latest_t, segments)
        self._emit_segments(segments, events)
        self.fuel.close(self.latest_t + 1)
        self._emit_fuel(events)

    def report(self, cause: FaultCause, t: int, seconds: float | None) -> FeedFault:
        return FeedFault(self.tail, self.flight, self.type, cause, t, seconds)

    @property
    def is_flying(self) -> bool:
        return self.segmenter.phases.stage == "air"

    @property
    def is_unfinished(self) -> bool:
        """Whether closing the track now might show something not yet published."""
        if self.clock.is_faulty and not self.previews:
            return True
        if self.order.waiting:
            return self.previews < 2
        return not self.previews and (self.fuel.has_unpublished or self.segmenter.is_busy)

    def _index_of(self, t: int) -> int | None:
        def second(data: bytes) -> int:
            return second_of(read_header(data))

        frames = self.segmenter.frames
        index = bisect_left(frames, t, key=second)
        return index if index < len(frames) and second(frames[index]) == t else None

    def _check_phase(
        self, t: int, inputs: PhaseInputs, data: bytes, events: list[TrackEvent]
    ) -> None:
        segments: list[Segment] = []
        segmenter = self.segmenter
        interval_s = segmenter.take(t, inputs, data, segments)
        if not t % SAMPLE_S and not self.clock.offset_s:
            self.fingerprint.add_sample(t, latest_readings(inputs))
        if inputs.gross_weight_kg:
            self.fuel.weight_kg = inputs.gross_weight_kg
        if segmenter.phases.stage_t == t or segmenter.run_t == t:
            self.fuel.enter(t, segmenter.phases)
        # On a fixed grid, so that one odd frame does not move every later check, and so an id.
        self.next_check_t = t - t % interval_s + interval_s
        if segments:
            self._emit_segments(segments, events)

    def _skip_gap(self, t: int, data: bytes, events: list[TrackEvent]) -> None:
        gap_s = t - self.latest_t - 1
        self.segmenter.phases.height_ft = MISSING
        self.fuel.skip(self.latest_t + 1, t)
        self._emit_fuel(events)
        if gap_s >= NOTICE_S and self.is_flying and self.upload is None:
            events.append(self.report("gap", self.latest_t, gap_s))
        if gap_s > _LONG_GAP_S:
            segments: list[Segment] = []
            self.segmenter = self.segmenter.resumed(
                self.latest_t, read_phase_inputs(data), segments
            )
            self._emit_segments(segments, events)

    def _emit_segments(self, segments: list[Segment], events: list[TrackEvent]) -> None:
        for segment in segments:
            if segment.contact_t is not None and not segment.is_early:
                first_t = segment.contact_t - _EARLY_IMPACT_S
                self.fingerprint.add_landing(
                    first_t, segment.end_t, segment.frames[first_t - segment.end_t - 1 :]
                )
            if segment.is_early and (self.upload is not None or self._may_repeat(segment)):
                self.held += [segment] if segment.contact_t is None else []
                continue
            earlier = [replace(each, end_t=segment.end_t) for each in self.held]
            self.held = []
            for each in (*earlier, segment):
                events.append(TrackSegment(self.tail, self.upload, self.flight, self.type, each))
            if segment.contact_t is not None and self.segmenter.phases.stage == "ground":
                self.flight = None

    def _may_repeat(self, segment: Segment) -> bool:
        """Whether the live feed may have begun within this approach, and given its end already."""
        return any(segment.opened_t <= t <= segment.end_t + _APPROACH_S for t in self.later_runs)

    def _emit_fuel(self, events: list[TrackEvent]) -> None:
        summaries, self.fuel.summaries = self.fuel.summaries, []
        for summary in summaries:
            labelled = replace(summary, upload=self.upload, flight=self.flight, type=self.type)
            events.append(FuelUpdate(self.tail, labelled))
