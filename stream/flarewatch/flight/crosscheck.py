"""Cross-checks between the sensors that tell air from ground, one frame at a time.

A sensor that the motion of the aircraft contradicts is taken out of the frame, so that it has no
vote until it reads sensibly again.
"""

import msgspec

from flarewatch.flight.air_ground import MISSING, ROLLING_KT, WHEELS_FT, PhaseReadings
from flarewatch.flight.rate_of_change import RateOfChange

JUMP_FPS = 150
"""Near the ground, no aircraft climbs or descends this fast."""
# Reverse thrust and rotation upset an altimeter on the runway, but by less than this.
_CLIMB_FPS = 7
_CLIMB_FPM = 200
# Above this, an unchanging radio height may be the top of the altimeter's range.
_SATURATED_FT = 2_000
_STUCK_FT = 200
# More than any runway's slope.
_OFF_RUNWAY_FT = 300
_BRAKING_KT_PER_S = 8
# An altimeter that is warming up, or being set, settles sooner than this.
_SETTLING_S = 20
_RECOVERY_FRAMES = 3


class SwitchCheck(msgspec.Struct, array_like=True, gc=False):
    """The check of one ground switch against the aircraft's climb or descent."""

    climb_ft: float = 0.0
    """How far the aircraft has climbed with it closed."""
    has_failed: bool = False

    def checked(self, reading: float, climb_ft: float, is_flying: bool) -> float:
        """The reading, or `MISSING` if the switch has stayed closed in a climb or a descent."""
        self.climb_ft = self.climb_ft + climb_ft if reading != 0 else 0.0
        if reading == 1 and abs(self.climb_ft) > _OFF_RUNWAY_FT:
            self.has_failed = True
        elif reading == 0 and is_flying:
            # An inverted switch opens on the runway, so only opening in flight shows a recovery.
            self.has_failed = False
        return MISSING if self.has_failed else reading


class CrossCheck(msgspec.Struct, array_like=True, gc=False):
    """The check of an aircraft's altimeters, speeds and ground switches against each other."""

    height: RateOfChange = msgspec.field(default_factory=RateOfChange)
    altitude: RateOfChange = msgspec.field(default_factory=RateOfChange)
    flag: SwitchCheck = msgspec.field(default_factory=SwitchCheck)
    gear_switch: SwitchCheck = msgspec.field(default_factory=SwitchCheck)
    is_changing_altitude: bool = False
    """Climbing or descending, by both pressure altitude and any vertical speed."""
    sound_height_ft: float = MISSING
    """The last radio height that was believed."""
    suspect_frames: int = 0
    """After a jump, how many more smooth changes the radio height needs to be believed."""
    climb_at_height_ft: float = 0.0
    """How far the aircraft has climbed since the radio height last changed."""
    slow_climb_s: int = 0
    """How long it has been climbing or descending at a speed too slow for flight."""
    climb_at_altitude_ft: float = 0.0
    """How far it has climbed, by vertical speed, since the pressure altitude last changed."""
    speed_kt: float = MISSING
    t: int = 0
    is_height_stuck: bool = False
    has_speed_failed: bool = False

    def apply(self, t: int, readings: PhaseReadings) -> None:
        """Take the next frame, and blank the readings in it that cannot be believed."""
        step_s, self.t = t - self.t, t
        climb_ft = self._check_altitude(t, readings, step_s)
        self._check_speed(readings, step_s)
        if readings.speed_kt < ROLLING_KT:
            self.climb_at_height_ft = self.flag.climb_ft = self.gear_switch.climb_ft = climb_ft = (
                0.0
            )
        self.climb_at_height_ft += climb_ft
        self._check_height(t, readings)
        is_flying = self.is_changing_altitude
        readings.flag = self.flag.checked(readings.flag, climb_ft, is_flying)
        readings.gear_switch = self.gear_switch.checked(readings.gear_switch, climb_ft, is_flying)

    def fail_ground_signs(self, readings: PhaseReadings) -> None:
        """Stop believing the sensors that say, in this frame, that the aircraft is down."""
        self.flag.has_failed |= readings.flag == 1
        self.gear_switch.has_failed |= readings.gear_switch == 1
        self.is_height_stuck |= readings.height_ft <= WHEELS_FT

    @property
    def is_height_moving(self) -> bool:
        """Whether the radio height has just changed smoothly, as a failed one does not."""
        return abs(self.height.change) > 0 and not self.suspect_frames

    def _check_altitude(self, t: int, readings: PhaseReadings, step_s: int) -> float:
        """Returns how far the aircraft has climbed since the frame before."""
        altitude, vertical_fpm = self.altitude, abs(readings.vertical_fpm)
        altitude.follow(t, readings.altitude_ft, JUMP_FPS)
        self.is_changing_altitude = (
            abs(altitude.per_s) > _CLIMB_FPS and not vertical_fpm < _CLIMB_FPM
        )
        if altitude.change == 0:
            if vertical_fpm > _CLIMB_FPM and readings.speed_kt > ROLLING_KT:
                self.climb_at_altitude_ft += vertical_fpm / 60 * step_s
            if self.climb_at_altitude_ft > _STUCK_FT:
                readings.altitude_ft = MISSING
        elif readings.altitude_ft == readings.altitude_ft:
            self.climb_at_altitude_ft = 0.0
        return altitude.change if altitude.change == altitude.change else 0.0

    def _check_speed(self, readings: PhaseReadings, step_s: int) -> None:
        """Blank the speeds if they drop at once, or read stopped in a climb or descent."""
        speed_kt = readings.speed_kt
        if speed_kt >= ROLLING_KT:
            self.speed_kt, self.slow_climb_s, self.has_speed_failed = speed_kt, 0, False
        elif speed_kt == speed_kt:
            self.slow_climb_s = self.slow_climb_s + step_s if self.is_changing_altitude else 0
            has_dropped = self.speed_kt - speed_kt > ROLLING_KT + _BRAKING_KT_PER_S * step_s
            self.speed_kt = speed_kt
            if readings.flag == 1 or readings.gear_switch == 1 or readings.height_ft <= WHEELS_FT:
                self.has_speed_failed = False
            elif self.has_speed_failed or has_dropped or self.slow_climb_s > _SETTLING_S:
                self.has_speed_failed = True
                readings.cas_kt = readings.groundspeed_kt = MISSING

    def _check_height(self, t: int, readings: PhaseReadings) -> None:
        height, height_ft = self.height, readings.height_ft
        height.follow(t, height_ft, JUMP_FPS)
        if height_ft != height_ft:
            return
        if height.change != 0:
            self.climb_at_height_ft, self.is_height_stuck = 0.0, False
        if height_ft < _SATURATED_FT and abs(self.climb_at_height_ft) > _STUCK_FT:
            self.is_height_stuck = True
        if height.has_jumped:
            is_back = self.suspect_frames and abs(height_ft - self.sound_height_ft) < JUMP_FPS
            is_high = height_ft > _SATURATED_FT and self.sound_height_ft > _SATURATED_FT
            self.suspect_frames = 0 if is_back or is_high else _RECOVERY_FRAMES
        elif self.suspect_frames and height.change != 0:
            self.suspect_frames -= 1
        if self.suspect_frames or self.is_height_stuck:
            readings.height_ft = MISSING
        else:
            self.sound_height_ft = height_ft
