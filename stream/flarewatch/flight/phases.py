"""The phases of a flight, followed one second at a time.

    ground --5 s of flight--> air --a sign of contact--> contact --slow again--> ground
                               ^---------20 s of flight------'

`contact` only gathers frames. Whether the wheels really touched is decided afterwards, with all
the cues at hand, in `touchdown.py`.
"""

from typing import Literal

import msgspec

from flarewatch.flight.stance import CLEAR_FT, MISSING, ROLLING_KT, Look, Stance, stance_of
from flarewatch.records.status import Phase

Stage = Literal["unknown", "ground", "air", "contact"]

BOUNCE_S = 20
"""Contacts closer together than this are one landing."""
_AIRBORNE_FRAMES = 5
_STUCK_FRAMES = 3
# No aircraft falls this far in a second.
_OUT_OF_REACH_FT = 200
_ROLL_OUT_S = 12
_STEADY_S = 60
_LONGEST_CONTACT_S = 120
_TREND_S = 20
_LEVEL_FPM = 300
_TERMINAL_FT = 2_500


class Phases(msgspec.Struct, gc=False):
    """Where one aircraft is in its flight."""

    stage: Stage = "unknown"
    stage_t: int = 0
    stance: Stance | None = None
    stance_t: int = 0
    stance_frames: int = 0
    runway_alt_ft: float | None = None
    trend_t: int = 0
    trend_alt_ft: float | None = None
    climb_fpm: float = 0.0
    height_ft: float = MISSING
    """The radio height in the frame before, unless that was long ago."""
    steady_ft: float = MISSING
    """The radio altimeter's reading, and below, the pressure altitude when it first gave it."""
    steady_alt_ft: float = MISSING
    is_height_stuck: bool = False

    def advance(self, t: int, look: Look) -> None:
        """Take the next frame."""
        self._discount_stuck_height(look)
        stance = stance_of(look, self.runway_alt_ft)
        if stance == self.stance:
            self.stance_frames += 1
        elif stance is not None:
            self.stance, self.stance_t, self.stance_frames = stance, t, 1
        if t - self.trend_t >= _TREND_S:
            self._follow_altitude(t, look.altitude_ft)
        if stance != "away" or self.stage != "air":
            stage = self._next_stage(t, look)
            if stage != self.stage:
                self.stage, self.stage_t = stage, t
        self.height_ft = look.height_ft

    @property
    def is_away(self) -> bool:
        """True while no landing can be near, whatever one wild frame says."""
        return self.stance == "away" and self.stance_frames >= _AIRBORNE_FRAMES

    @property
    def is_climbing(self) -> bool:
        return self.climb_fpm > _LEVEL_FPM

    def phase(self, t: float, look: Look) -> Phase:
        """The name that a person would give to the present phase."""
        if self.stage == "contact":
            return "landing"
        if self.stage == "unknown":
            return "unknown"
        if self.stage == "ground":
            return "takeoff" if look.speed_kt > ROLLING_KT else "ground"
        if self.is_climbing or (self.runway_alt_ft and t < self.stage_t + 40):
            return "climb"
        if self.stance != "away" and not look.height_ft > _TERMINAL_FT:
            return "approach"
        return "descent" if self.climb_fpm < -_LEVEL_FPM else "cruise"

    def _discount_stuck_height(self, look: Look) -> None:
        """A radio altimeter that stays at the runway as the aircraft climbs has no vote."""
        if look.height_ft != self.steady_ft:
            self.steady_ft, self.steady_alt_ft = look.height_ft, look.altitude_ft
            self.is_height_stuck = False
        elif look.height_ft <= CLEAR_FT:
            self.is_height_stuck |= abs(look.altitude_ft - self.steady_alt_ft) > _OUT_OF_REACH_FT
            look.height_ft = MISSING if self.is_height_stuck else look.height_ft

    def _next_stage(self, t: int, look: Look) -> Stage:
        flying = self.stance in ("air", "away")
        if self.stage == "contact":
            return self._after_contact(t, look, flying)
        if self.stage == "air":
            return "air" if flying or not self._may_have_touched(t, look) else "contact"
        if flying and self.stance_frames >= (_AIRBORNE_FRAMES if self.stage == "ground" else 2):
            return "air"
        return "ground" if self.stance == "ground" else self.stage

    def _may_have_touched(self, t: int, look: Look) -> bool:
        if self.stance == "ground":
            return True
        # A tie that has already been looked into is a stuck sensor, not a new contact.
        if self.stance_t == t:
            return not self.height_ft > _OUT_OF_REACH_FT
        # It is the radio altimeter that is stuck, if a switch keeps saying so.
        return self.stance_frames == _STUCK_FRAMES and 1 in (look.flag, look.gear_switch)

    def _after_contact(self, t: int, look: Look, flying: bool) -> Stage:
        held_s = t - self.stance_t
        if flying and held_s >= BOUNCE_S:
            return "air"
        if self.stance == "ground" and held_s >= _ROLL_OUT_S and look.speed_kt < ROLLING_KT:
            return "ground"
        if held_s >= _STEADY_S or t - self.stage_t >= _LONGEST_CONTACT_S:
            return "ground" if self.stance == "ground" else "air"
        return "contact"

    def _follow_altitude(self, t: int, altitude: float) -> None:
        if altitude != altitude:
            return
        if self.trend_alt_ft is not None:
            self.climb_fpm = 60 * (altitude - self.trend_alt_ft) / (t - self.trend_t)
        self.trend_t, self.trend_alt_ft = t, altitude
        if self.stage == "ground" and self.stance == "ground":
            self.runway_alt_ft = altitude
        elif self.stance == "away":
            self.runway_alt_ft = None
