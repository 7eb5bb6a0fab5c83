"""One continuous feed of an aircraft's frames, from which the landings are clipped."""

import msgspec

from flarewatch.flight.order import Order
from flarewatch.flight.phases import Phases
from flarewatch.records.frames import Glance

# The window starts 29 s before contact. Without a switch or a radio altimeter, the first sure sign
# of the ground is low speed, some 30 s after it.
_LEAD_FRAMES = 60


class Clip(msgspec.Struct, frozen=True):
    """The frames around what may be a landing."""

    tail: str
    upload: str | None
    flight: str | None
    type: str | None
    opened_t: int
    """The second in which a sensor first suggested contact."""
    ended_on_ground: bool
    frames: list[bytes]


class Track(msgspec.Struct):
    """A live feed, or one upload. It keeps frames only while a landing may be near."""

    tail: str
    upload: str | None
    order: Order
    phases: Phases = msgspec.field(default_factory=Phases)
    recent: list[bytes] = []
    latest: bytes = b""
    flight: str | None = None
    type: str | None = None
    run_t: int | None = None
    """Where the present run of frames, with no long gap in it, began."""
    idle_s: float = 0.0
    previewed: bool = False
    """Whether what it holds now has been published, for lack of further frames."""

    def advance(self, t: int, glance: Glance, data: bytes) -> Clip | None:
        """Take the next frame in order. Returns a clip if this frame completes one."""
        phases = self.phases
        stage, stage_t = phases.stage, phases.stage_t
        phases.advance(t, glance)
        self.latest = data
        self.flight = glance.flight or self.flight
        self.type = glance.type or self.type

        if stage == "contact":
            self.recent.append(data)
            return None if phases.stage == "contact" else self._cut(stage_t)
        if phases.is_away or phases.stance == phases.stage == "ground":
            self.recent.clear()
        else:
            self.recent.append(data)
            del self.recent[:-_LEAD_FRAMES]
        return None

    def close(self) -> Clip | None:
        """No more frames will come. Returns the landing under way, if there is one."""
        return self._cut(self.phases.stage_t) if self.phases.stage == "contact" else None

    @property
    def is_unfinished(self) -> bool:
        """Whether closing the track now might show something not yet published."""
        return not self.previewed and (self.phases.stage == "contact" or bool(self.order.waiting))

    def _cut(self, opened_t: int) -> Clip:
        on_ground = self.phases.stance == "ground"
        clip = Clip(
            self.tail, self.upload, self.flight, self.type, opened_t, on_ground, self.recent
        )
        self.recent = [] if on_ground else self.recent[-_LEAD_FRAMES:]
        if on_ground:
            self.flight = None
        return clip
