"""Segmentation of a run of frames into take-offs, approaches and taxiing.

Frames are kept only while they may yet be needed. Each band of an approach is emitted once, as its
gate is passed.
"""

from math import inf

import msgspec
from msgspec.structs import replace

from flarewatch.flight.air_ground import (
    MISSING,
    ROLLING_KT,
    PhaseReadings,
    latest_readings,
    vote_air_ground,
)
from flarewatch.flight.approach import APPROACH_FT, ApproachTracker
from flarewatch.flight.ground import RUN_KT, RUN_OVER_KT, TAXI_KT, GroundTracker, ground_speed_kt
from flarewatch.flight.measurements import FlightPart
from flarewatch.flight.phases import PhaseTracker
from flarewatch.flight.segments import Segment
from flarewatch.records.frames import PhaseInputs, read_peak_g

# With no radio height, the 1,000 ft gate is known only after landing, up to 150 s later.
_MAX_FRAMES = 150
# The window starts 29 s before contact, and the first sign of contact may come 10 s after it.
_WINDOW_FRAMES = 40
_OVERLAP_FRAMES = 8
_HIGH_FT = 1_500
# Far enough over 1,000 ft that the steepest climb has two frames above it.
_CLIMB_OUT_FT = 1_100
_LONGEST_RUN_FRAMES = 120
_STOPPING_KT = 10
_FIRM_G = 1.6
_AFTER_IMPACT_S = 2
_CRUISE_INTERVAL_S = 16
_HIGH_INTERVAL_S = 4
_PARKED_INTERVAL_S = 4


class Segmenter(msgspec.Struct, gc=False, rename={"unsegmented": "uncut"}):
    """The segmenter of one track. A `run` here is a take-off run."""

    phases: PhaseTracker = msgspec.field(default_factory=PhaseTracker)
    approach: ApproachTracker = msgspec.field(default_factory=ApproachTracker)
    ground: GroundTracker = msgspec.field(default_factory=GroundTracker)
    frames: list[bytes] = []
    unsegmented: int = 0
    """How many of the latest frames no gate has taken."""
    run_t: int | None = None
    run_frames: int = 0
    run_alt_ft: float = MISSING
    run_top_kt: float = 0.0
    """The run's highest speed over the ground, and below, through the air."""
    run_top_cas_kt: float = 0.0
    is_after_gap: bool = False
    """The contact under way was first seen after a long gap, so it may be the next take-off."""
    firmest_g: float = _FIRM_G
    impact_t: int | None = None

    @property
    def is_busy(self) -> bool:
        """Whether closing it now could give a segment."""
        is_approaching = self.approach.opened_t is not None and not self.approach.has_touched
        return is_approaching or self.run_t is not None or bool(self.ground.taxi)

    def take(self, t: int, inputs: PhaseInputs, data: bytes, segments: list[Segment]) -> int:
        """Take the next frame. Returns how often, in seconds, the phase now needs checking."""
        now, phases = latest_readings(inputs), self.phases
        stage, stage_t, height_ft = phases.stage, phases.stage_t, phases.height_ft
        phases.advance(t, now)
        self.keep(data)
        if was_in_run := self.run_t is not None:
            self._follow_run(t, now, segments)
        if stage == "contact" or phases.stage == "contact":
            self._follow_contact(t, inputs, now, stage_t if stage == "contact" else t, segments)
        elif self.run_t is not None:
            pass
        elif phases.stage == "ground":
            return self._follow_ground(t, inputs, now, segments)
        elif stage == "ground" and not was_in_run:
            # The speeds showed no run, but the aircraft has flown.
            self._start_run(t, now, len(self.frames), segments)
        else:
            return self._follow_air(t, inputs, now, height_ft, segments)
        return 1

    def keep(self, data: bytes) -> None:
        """Take a frame without checking the phase."""
        self.frames.append(data)
        self.unsegmented += 1

    def close(self, t: int, segments: list[Segment]) -> None:
        """Emit whatever is under way, as no frame follows the one at `t`."""
        if taxi := self.ground.end_taxi():
            segments.append(taxi)
        if self.run_t is not None:
            self._end_run(t, False, segments)
        if self.phases.stage == "contact":
            segments.append(self._contact_segment(t, self.phases.stage_t))
        elif self.approach.opened_t is not None and self.approach.bands_left:
            segments.append(self._approach_segment(t, self.approach.bands_left))

    def resumed(self, t: int, inputs: PhaseInputs, segments: list[Segment]) -> "Segmenter":
        """The segmenter to go on with, when a long gap follows the frame at `t`."""
        is_down = vote_air_ground(latest_readings(inputs), None) == "ground"
        if self.phases.stage == "air" and is_down:
            if self.run_t is not None:
                self._end_run(t, False, segments)
            if self.approach.opened_t is None or self.approach.has_touched:
                self.approach = ApproachTracker(opened_t=t)
            self.is_after_gap = True
            return self
        self.close(t, segments)
        return Segmenter()

    def _follow_ground(
        self, t: int, inputs: PhaseInputs, now: PhaseReadings, segments: list[Segment]
    ) -> int:
        is_down, ground = self.phases.air_ground == "ground", self.ground
        starts_run = ground.starts_run(t, inputs, now)
        # A run may be recognised late: when a sensor has failed, as late as lift-off.
        may_be_run = not is_down or (now.speed_kt >= RUN_KT and ground.is_accelerating)
        self.run_frames = min(self.run_frames + 1, _WINDOW_FRAMES) if may_be_run else 0
        del self.frames[: -max(self.run_frames, 1)]
        if starts_run:
            self._start_run(t, now, max(self.run_frames, 1), segments)
        elif taxi := ground.follow(t, inputs, now.groundspeed_kt):
            segments.append(taxi)
        is_slow = not now.groundspeed_kt >= TAXI_KT / 2 and not now.cas_kt >= RUN_OVER_KT
        return _PARKED_INTERVAL_S if is_slow and is_down else 1

    def _start_run(self, t: int, now: PhaseReadings, frames: int, segments: list[Segment]) -> None:
        if taxi := self.ground.end_taxi(t - frames + 1):
            segments.append(taxi)
        self.run_t, self.run_frames, self.ground = t, frames, GroundTracker()
        self.run_top_kt = self.run_top_cas_kt = 0.0
        self.run_alt_ft = now.altitude_ft

    def _follow_run(self, t: int, now: PhaseReadings, segments: list[Segment]) -> None:
        self.run_frames += 1
        stage = self.phases.stage
        if self.run_alt_ft != self.run_alt_ft and stage == "ground":
            self.run_alt_ft = now.altitude_ft
        speed_kt = ground_speed_kt(now)
        self.run_top_kt = max(self.run_top_kt, speed_kt)
        # Into a strong wind, a run begins slower over the ground than another ends.
        slow_kt = min(RUN_OVER_KT, self.run_top_kt - _STOPPING_KT)
        has_stopped = stage == "ground" and (speed_kt < slow_kt or now.speed_kt < RUN_OVER_KT)
        has_stopped &= not now.cas_kt > min(self.run_top_cas_kt, 2 * RUN_OVER_KT)
        self.run_top_cas_kt = max(self.run_top_cas_kt, now.cas_kt)
        heights_ft = (now.height_ft, now.altitude_ft - self.run_alt_ft)
        lowest_ft = min((each for each in heights_ft if each == each), default=0)
        is_up = stage == "air" and lowest_ft > _CLIMB_OUT_FT
        if has_stopped or is_up or self.run_frames >= _LONGEST_RUN_FRAMES:
            self._end_run(t, has_stopped, segments)

    def _end_run(self, t: int, has_stopped: bool, segments: list[Segment]) -> None:
        opened_t, self.run_t = self.run_t or 0, None
        has_flown = self.phases.stage != "ground" or self.phases.stage_t > opened_t
        frames, self.run_frames = self.frames[-self.run_frames :], 0
        segments.append(
            Segment("takeoff", opened_t, t, ("takeoff",), frames, False, has_stopped, has_flown)
        )

    def _follow_air(
        self,
        t: int,
        inputs: PhaseInputs,
        now: PhaseReadings,
        previous_ft: float,
        segments: list[Segment],
    ) -> int:
        approach = self.approach
        if self.ground.since_t is not None:
            self.ground = GroundTracker()
        if self._follow_approach(t, inputs, now, segments) == "go_around":
            if approach.has_descended:
                segments.append(self._approach_segment(t, (*approach.bands_left, "go_around")))
            self.approach, self.unsegmented = ApproachTracker(), 0
        if self.phases.is_away and approach.opened_t is None and not now.height_ft < APPROACH_FT:
            self.frames.clear()
            return _CRUISE_INTERVAL_S
        is_high = now.height_ft > _HIGH_FT
        if is_high and previous_ft > _HIGH_FT and now.height_ft != previous_ft:
            kept = _OVERLAP_FRAMES
        elif approach.opened_t is None and self.phases.is_climbing:
            kept = _WINDOW_FRAMES
        else:
            kept = min(max(self.unsegmented + _OVERLAP_FRAMES, _WINDOW_FRAMES), _MAX_FRAMES)
        del self.frames[:-kept]
        return _HIGH_INTERVAL_S if is_high and self.phases.air_ground != "doubtful" else 1

    def _follow_approach(
        self, t: int, inputs: PhaseInputs, now: PhaseReadings, segments: list[Segment]
    ) -> str | None:
        """Emit a segment as each gate is passed. Returns what the frame completed."""
        approach = self.approach
        part = approach.follow(t, inputs, now, self.phases.sensors)
        if part == "false_gates":
            # A segment with no frames withdraws whatever was measured in its parts.
            parts: tuple[FlightPart, ...] = ("upper", "middle", "final", "warning")
            segments.append(Segment("approach", approach.opened_t or t, t, parts, is_early=True))
            approach.gates_passed, approach.is_short_final = 0, False
            approach.gates_height_ft, self.unsegmented = inf, 0
        elif part is not None and part != "go_around" and approach.has_descended:
            segments.append(self._approach_segment(t, (part,), is_early=True))
            if part != "warning":
                approach.gates_passed += 1
                self.unsegmented = 0
        return part

    def _follow_contact(
        self,
        t: int,
        inputs: PhaseInputs,
        now: PhaseReadings,
        contact_t: int,
        segments: list[Segment],
    ) -> None:
        phases = self.phases
        if t == contact_t:
            if self.approach.opened_t is None or self.approach.has_touched:
                self.approach = ApproachTracker(opened_t=t, lowest_t=t)
            self.ground = GroundTracker()
        approach = self.approach
        part: str | None
        if phases.is_contact_confirmed:
            part = approach.follow(t, inputs, now, phases.sensors)
        else:
            part = self._follow_approach(t, inputs, now, segments)
        if part == "go_around" and phases.air_ground != "ground" and t > contact_t:
            phases.enter("air", t, now)
        if t == contact_t:
            approach.unconfirmed_ft = approach.level_ft
        is_departing = self.ground.starts_run(t, inputs, now) and phases.air_ground == "ground"
        is_departing &= self.is_after_gap or now.speed_kt < ROLLING_KT
        if is_departing:
            phases.enter("ground", t, now)
        if phases.stage == "contact":
            if self._is_after_impact(t, contact_t):
                segments.append(self._contact_segment(t, contact_t, is_early=True))
            return
        segments.append(self._contact_segment(t, contact_t))
        if phases.is_contact_confirmed or self.firmest_g > _FIRM_G:
            approach.unconfirmed_ft, self.unsegmented = -inf, 0
        self.firmest_g, self.impact_t, self.is_after_gap = _FIRM_G, None, False
        if phases.stage == "air" and approach.has_descended:
            approach.has_touched = True
        else:
            self.approach = ApproachTracker()
        if is_departing and self.run_t is None:
            self._start_run(t, now, 1, segments)

    def _is_after_impact(self, t: int, contact_t: int) -> bool:
        """True just after each harder impact, so that its alert need not wait for the roll-out."""
        for data in self.frames[-4 if t == contact_t else -1 :]:
            if (peak_g := read_peak_g(data)) >= self.firmest_g:
                self.firmest_g, self.impact_t = peak_g + 0.1, t
        if self.impact_t is None or t < self.impact_t + _AFTER_IMPACT_S:
            return False
        self.impact_t = None
        return True

    def _contact_segment(self, t: int, contact_t: int, is_early: bool = False) -> Segment:
        # One sensor's glitch in a climb must not have that measured as an approach.
        is_approach = self.approach.has_descended or self.phases.is_contact_confirmed
        is_down = self.phases.air_ground == "ground"
        bands = self.approach.bands_left if is_approach or is_down else ()
        segment = self._approach_segment(t, (*bands, "landing"), is_early)
        count = max(self.unsegmented + _OVERLAP_FRAMES, t - contact_t + _WINDOW_FRAMES)
        return replace(
            segment, frames=self.frames[-count:], contact_t=contact_t, ends_on_ground=is_down
        )

    def _approach_segment(
        self, t: int, parts: tuple[FlightPart, ...], is_early: bool = False
    ) -> Segment:
        approach = self.approach
        return Segment(
            "approach",
            approach.opened_t or t,
            t,
            parts,
            self.frames[-(self.unsegmented + _OVERLAP_FRAMES) :],
            is_early,
            lowest_t=t if is_early else approach.lowest_t,
            lowest_ft=approach.lowest_height_ft,
        )
