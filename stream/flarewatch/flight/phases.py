"""The phases of a flight, followed one second at a time.

    ground --5 s of flight--> air --a sign of contact--> contact --slow again--> ground
                               ^---------20 s of flight------'

`contact` only gathers frames. Whether the wheels really touched is decided afterwards, with all
the cues at hand, in `touchdown.py`.
"""

from typing import Literal

import msgspec

from flarewatch.flight.stance import ROLLING_KT, Stance, altitude_ft, height_ft, speed_kt, stance_of
from flarewatch.records.frames import Glance
from flarewatch.records.status import Phase

Stage = Literal["unknown", "ground", "air", "contact"]

BOUNCE_S = 20
"""Contacts closer together than this are one landing."""
_AIRBORNE_FRAMES = 5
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

    def advance(self, t: int, glance: Glance) -> None:
        """Take the next frame."""
        stance = stance_of(glance, self.runway_alt_ft)
        if stance == self.stance:
            self.stance_frames += 1
        elif stance is not None:
            self.stance, self.stance_t, self.stance_frames = stance, t, 1
        if t - self.trend_t >= _TREND_S:
            self._follow_altitude(t, altitude_ft(glance))
        if stance != "away" or self.stage != "air":
            stage = self._next_stage(t, glance)
            if stage != self.stage:
                self.stage, self.stage_t = stage, t

    @property
    def is_away(self) -> bool:
        """True while no landing can be near, whatever one wild frame says."""
        return self.stance == "away" and self.stance_frames >= _AIRBORNE_FRAMES

    def phase(self, glance: Glance) -> Phase:
        """The name that a person would give to the present phase."""
        if self.stage == "contact":
            return "landing"
        if self.stage == "unknown":
            return "unknown"
        if self.stage == "ground":
            return "takeoff" if speed_kt(glance) > ROLLING_KT else "ground"
        if self.climb_fpm > _LEVEL_FPM or (self.runway_alt_ft and glance.t < self.stage_t + 40):
            return "climb"
        if self.stance != "away" and not height_ft(glance) > _TERMINAL_FT:
            return "approach"
        return "descent" if self.climb_fpm < -_LEVEL_FPM else "cruise"

    def _next_stage(self, t: int, glance: Glance) -> Stage:
        flying = self.stance in ("air", "away")
        if self.stage == "contact":
            return self._after_contact(t, glance, flying)
        if self.stage == "air":
            # A tie that has already been looked into is a stuck sensor, not a new contact.
            is_new = self.stance_t == t
            return "contact" if self.stance == "ground" or (is_new and not flying) else "air"
        if flying and self.stance_frames >= _AIRBORNE_FRAMES:
            return "air"
        return "ground" if self.stance == "ground" else self.stage

    def _after_contact(self, t: int, glance: Glance, flying: bool) -> Stage:
        held_s = t - self.stance_t
        if flying and held_s >= BOUNCE_S:
            return "air"
        if self.stance == "ground" and held_s >= _ROLL_OUT_S and speed_kt(glance) < ROLLING_KT:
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
