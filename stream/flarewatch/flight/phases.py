"""The phases of a flight, followed one second at a time.

    ground --5 s of flight--> air --a sign of contact--> contact --slow again--> ground
                               ^---------20 s of flight------'

`contact` only gathers frames. Whether the wheels really touched is decided afterwards, with all
the cues at hand, in `touchdown.py`.
"""

from typing import Literal

import msgspec

from flarewatch.flight.air_ground import (
    CLEAR_FT,
    MISSING,
    ROLLING_KT,
    WHEELS_FT,
    AirGroundState,
    PhaseReadings,
    vote_air_ground,
)
from flarewatch.flight.crosscheck import CrossCheck
from flarewatch.records.status import Phase

FlightStage = Literal["unknown", "ground", "air", "contact"]

BOUNCE_S = 20
"""Contacts closer together than this are one landing."""
_AIRBORNE_FRAMES = 5
# No aircraft falls this far in a second.
_OUT_OF_REACH_FT = 200
# Any airliner is slower than this a minute after it has landed.
_ROLLED_OUT_KT = 100
_ROLL_OUT_S = 12
_STEADY_S = 60
_LONGEST_CONTACT_S = 120
_TREND_S = 20
_LEVEL_FPM = 300
_TERMINAL_FT = 2_500


class PhaseTracker(msgspec.Struct, gc=False):
    """The state machine of one aircraft's flight phase."""

    stage: FlightStage = "unknown"
    stage_t: int = 0
    air_ground: AirGroundState | None = msgspec.field(name="stance", default=None)
    air_ground_t: int = msgspec.field(name="stance_t", default=0)
    air_ground_frames: int = msgspec.field(name="stance_frames", default=0)
    runway_alt_ft: float | None = None
    trend_t: int = 0
    trend_alt_ft: float | None = None
    climb_fpm: float = 0.0
    height_ft: float = MISSING
    """The radio height in the frame before, unless that was long ago."""
    flag: float = MISSING
    """The last that the air/ground flag read, and below, the main-gear switch."""
    gear_switch: float = MISSING
    sensors: CrossCheck = msgspec.field(default_factory=CrossCheck)
    is_contact_confirmed: bool = True
    """Whether two kinds of sensor have shown the latest contact at once."""

    def advance(self, t: int, readings: PhaseReadings) -> None:
        """Take the next frame. Readings that cannot be believed are blanked in `readings`."""
        self.sensors.apply(t, readings)
        air_ground = vote_air_ground(
            readings, self.runway_alt_ft, self.sensors.is_changing_altitude
        )
        if self.stage == "contact" and air_ground == "air" and self._is_at_runway_level(readings):
            air_ground = "doubtful"
        if air_ground == self.air_ground:
            self.air_ground_frames += 1
        elif air_ground is not None:
            self.air_ground, self.air_ground_t, self.air_ground_frames = air_ground, t, 1
        if t - self.trend_t >= _TREND_S:
            self._follow_altitude(t, readings.altitude_ft)
        if air_ground != "away" or self.stage != "air":
            self.enter(self._next_stage(t, readings), t, readings)
        self.height_ft = readings.height_ft
        if readings.flag == readings.flag:
            self.flag = float(readings.flag)
        if readings.gear_switch == readings.gear_switch:
            self.gear_switch = float(readings.gear_switch)

    def enter(self, stage: FlightStage, t: int, readings: PhaseReadings) -> None:
        """Be in this stage at the frame of second `t`."""
        if stage != self.stage:
            self.stage, self.stage_t = stage, t
            if stage == "contact":
                self.is_contact_confirmed, self.air_ground_t = False, t
                self.runway_alt_ft = (
                    readings.altitude_ft if readings.altitude_ft == readings.altitude_ft else None
                )
        if stage == "contact":
            is_closed = readings.flag == 1 or readings.gear_switch == 1
            signs = is_closed + (readings.height_ft <= WHEELS_FT) + (readings.speed_kt < ROLLING_KT)
            self.is_contact_confirmed |= signs > 1

    @property
    def is_away(self) -> bool:
        """True while no landing can be near, whatever one wild frame says."""
        return self.air_ground == "away" and self.air_ground_frames >= _AIRBORNE_FRAMES

    @property
    def is_climbing(self) -> bool:
        return self.climb_fpm > _LEVEL_FPM

    def phase(self, t: float, readings: PhaseReadings) -> Phase:
        """The present phase, as the fleet status names it."""
        if self.stage == "contact":
            return "landing"
        if self.stage == "unknown":
            return "unknown"
        if self.stage == "ground":
            return "takeoff" if readings.speed_kt > ROLLING_KT else "ground"
        if self.is_climbing or (self.runway_alt_ft and t < self.stage_t + 40):
            return "climb"
        if self.air_ground != "away" and not readings.height_ft > _TERMINAL_FT:
            return "approach"
        return "descent" if self.climb_fpm < -_LEVEL_FPM else "cruise"

    def _is_at_runway_level(self, readings: PhaseReadings) -> bool:
        """Whether pressure altitude denies a lift-off that no radio height bears out."""
        if readings.height_ft > CLEAR_FT or self.runway_alt_ft is None:
            return False
        return (
            not self.sensors.is_height_moving
            and abs(readings.altitude_ft - self.runway_alt_ft) < CLEAR_FT
        )

    def _next_stage(self, t: int, readings: PhaseReadings) -> FlightStage:
        flying = self.air_ground in ("air", "away")
        if self.stage == "contact":
            return self._after_contact(t, readings, flying)
        if self.stage == "air":
            return "contact" if self._may_have_touched(t, readings) else "air"
        if flying and self.air_ground_frames >= (_AIRBORNE_FRAMES if self.stage == "ground" else 2):
            return "air"
        return "ground" if self.air_ground == "ground" else self.stage

    def _may_have_touched(self, t: int, readings: PhaseReadings) -> bool:
        """Whether any sensor suggests contact. One is enough, as the others may have failed."""
        if self.air_ground == "ground":
            return True
        if readings.height_ft > _OUT_OF_REACH_FT and self.sensors.is_height_moving:
            return False
        # Only a change counts: a sign that has already been looked into is a stuck sensor.
        has_closed = readings.flag > self.flag or readings.gear_switch > self.gear_switch
        has_arrived = readings.height_ft <= WHEELS_FT < self.height_ft
        if self.air_ground == "doubtful":
            return has_closed or has_arrived or self.air_ground_t == t
        return (has_closed or has_arrived) and not readings.signs_of_cruise

    def _after_contact(self, t: int, readings: PhaseReadings, flying: bool) -> FlightStage:
        held_s = t - self.air_ground_t
        if flying and held_s >= BOUNCE_S:
            return "air"
        if self.air_ground == "ground" and held_s >= _ROLL_OUT_S and readings.speed_kt < ROLLING_KT:
            return "ground"
        if held_s < _STEADY_S and t - self.stage_t < _LONGEST_CONTACT_S:
            return "contact"
        if self.air_ground != "ground":
            return "air"
        has_slowed = readings.cas_kt < _ROLLED_OUT_KT or readings.groundspeed_kt < _ROLLED_OUT_KT
        if self.is_contact_confirmed or has_slowed or readings.speed_kt != readings.speed_kt:
            return "ground"
        self.sensors.fail_ground_signs(readings)
        self.air_ground, self.runway_alt_ft = "air", None
        return "air"

    def _follow_altitude(self, t: int, altitude: float) -> None:
        if altitude != altitude:
            return
        if self.trend_alt_ft is not None:
            self.climb_fpm = 60 * (altitude - self.trend_alt_ft) / (t - self.trend_t)
        self.trend_t, self.trend_alt_ft = t, altitude
        if self.stage == "ground" and self.air_ground == "ground":
            self.runway_alt_ft = altitude
        elif self.air_ground == "away":
            self.runway_alt_ft = None
