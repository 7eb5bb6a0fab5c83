"""One continuous feed of an aircraft's frames."""

from bisect import bisect_left
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.tracking.clock import Clock
from flarewatch.aircraft.tracking.events import Break, Cause, Clip, FuelNews, News
from flarewatch.aircraft.tracking.fingerprints import SAMPLE_S, History
from flarewatch.aircraft.tracking.reordering import Order
from flarewatch.aircraft.tracking.segmenter import Cutter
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
"""An aircraft in flight that is not heard for this long is worth a notice."""
# A circuit takes longer than this, so what comes after such a gap may be another approach.
_LONG_GAP_S = 120
# An aircraft can strike this long before any sensor but the accelerometer shows it.
_EARLY_IMPACT_S = 5


class Track(msgspec.Struct, gc=False):
    """A live feed, or one upload."""

    tail: str
    upload: str | None
    order: Order
    cutter: Cutter = msgspec.field(default_factory=Cutter)
    meter: FuelTracker = msgspec.field(default_factory=FuelTracker)
    latest: bytes = b""
    latest_t: int = 0
    look_t: int = 0
    """Frames before this second need no look: high up, or parked, little can change."""
    flight: str | None = None
    type: str | None = None
    run_t: int | None = None
    """Where the present run of frames, with no long gap in it, began."""
    held: list[Segment] = []
    """An upload's early cuts. Only a whole episode can be matched with what the live feed gave."""
    is_in_step: bool = False
    """It is open, not silent, has one source and a sound clock, and has no frames waiting."""
    idle_s: float = 0.0
    previews: int = 0
    """How often what it holds now has been published, for lack of further frames."""
    silent_t: int | None = None
    """The frame after which it has been reported silent."""
    clock: Clock = msgspec.field(default_factory=Clock)
    history: History = msgspec.field(default_factory=History)

    def follow(
        self, header: FrameHeader, data: bytes, news: list[News], is_next: bool = False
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
        if t >= self.look_t:
            self._look(
                t, header if type(header) is PhaseInputs else read_phase_inputs(data), data, news
            )
        elif (cutter := self.cutter).frames:
            cutter.keep(data)
        if self.meter.take(t, header, data):
            self._hand_on_fuel(news)
        return True

    def follow_all(self, frames: Iterable[bytes], news: list[News]) -> None:
        """Take frames for as long as each is the next. One that is due a look is decoded once."""
        tail, follow = self.tail, self.follow
        for data in frames:
            header = read_if_valid(data, self.latest_t + 1 >= self.look_t)
            if header is None or header.tail != tail or not follow(header, data, news):
                return

    def advance(self, t: int, header: FrameHeader, data: bytes, news: list[News]) -> None:
        """Take the next frame in order, which may follow a hole."""
        if t - self.latest_t > 1 and self.latest:
            self._bridge(t, data, news)
        self.latest_t = t - 1
        self.follow(header, data, news, is_next=True)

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
        place = self._place_of(t)
        return None if place is None else self.cutter.frames[place]

    def amend(self, t: int, data: bytes) -> None:
        """Replace a frame that is still held."""
        if t >= self.order.next_t:
            self.order.waiting[t] = data
            return
        if (place := self._place_of(t)) is not None:
            self.cutter.frames[place] = data
        if t == self.latest_t:
            self.latest = data

    def close(self, news: list[News]) -> None:
        """No more frames will come."""
        cuts: list[Segment] = []
        self.cutter.close(self.latest_t, cuts)
        self._hand_on(cuts, news)
        self.meter.close(self.latest_t + 1)
        self._hand_on_fuel(news)

    def report(self, cause: Cause, t: int, seconds: float | None) -> Break:
        return Break(self.tail, self.flight, self.type, cause, t, seconds)

    @property
    def is_flying(self) -> bool:
        return self.cutter.phases.stage == "air"

    @property
    def is_unfinished(self) -> bool:
        """Whether closing the track now might show something not yet published."""
        if self.clock.is_faulty and not self.previews:
            return True
        if self.order.waiting:
            return self.previews < 2
        return not self.previews and (self.meter.has_unpublished or self.cutter.is_busy)

    def _place_of(self, t: int) -> int | None:
        def second(data: bytes) -> int:
            return second_of(read_header(data))

        frames = self.cutter.frames
        place = bisect_left(frames, t, key=second)
        return place if place < len(frames) and second(frames[place]) == t else None

    def _look(self, t: int, glance: PhaseInputs, data: bytes, news: list[News]) -> None:
        cuts: list[Segment] = []
        cutter = self.cutter
        rest_s = cutter.take(t, glance, data, cuts)
        if not t % SAMPLE_S and not self.clock.offset_s:
            self.history.add_sample(t, latest_readings(glance))
        if glance.gross_weight_kg:
            self.meter.weight_kg = glance.gross_weight_kg
        if cutter.phases.stage_t == t or cutter.run_t == t:
            self.meter.enter(t, cutter.phases)
        # On a fixed grid, so that one odd frame does not move every later look, and so an id.
        self.look_t = t - t % rest_s + rest_s
        if cuts:
            self._hand_on(cuts, news)

    def _bridge(self, t: int, data: bytes, news: list[News]) -> None:
        gap_s = t - self.latest_t - 1
        self.cutter.phases.height_ft = MISSING
        self.meter.skip(self.latest_t + 1, t)
        self._hand_on_fuel(news)
        if gap_s >= NOTICE_S and self.is_flying and self.upload is None:
            news.append(self.report("gap", self.latest_t, gap_s))
        if gap_s > _LONG_GAP_S:
            cuts: list[Segment] = []
            self.cutter = self.cutter.resumed(self.latest_t, read_phase_inputs(data), cuts)
            self._hand_on(cuts, news)

    def _hand_on(self, cuts: list[Segment], news: list[News]) -> None:
        for cut in cuts:
            if cut.contact_t is not None and not cut.is_early:
                first_t = cut.contact_t - _EARLY_IMPACT_S
                self.history.add_landing(first_t, cut.end_t, cut.frames[first_t - cut.end_t - 1 :])
            if self.upload is not None and cut.is_early:
                self.held += [cut] if cut.contact_t is None else []
                continue
            earlier = [replace(each, end_t=cut.end_t) for each in self.held]
            self.held = []
            for each in (*earlier, cut):
                news.append(Clip(self.tail, self.upload, self.flight, self.type, each))
            if cut.contact_t is not None and self.cutter.phases.stage == "ground":
                self.flight = None

    def _hand_on_fuel(self, news: list[News]) -> None:
        accounts, self.meter.accounts = self.meter.accounts, []
        for account in accounts:
            labelled = replace(account, upload=self.upload, flight=self.flight, type=self.type)
            news.append(FuelNews(self.tail, labelled))
