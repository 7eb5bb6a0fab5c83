"""Cross-checks between the sensors that tell air from ground, one frame at a time.

A radio altimeter or a ground switch that the motion of the aircraft contradicts is taken out of the
frame, so that it has no vote until it reads sensibly again.
"""

import msgspec

from flarewatch.flight.stance import MISSING, ROLLING_KT, Look
from flarewatch.flight.trend import Trend

JUMP_FPS = 150
"""Near the ground, no aircraft climbs or descends this fast."""
# Reverse thrust and rotation upset an altimeter on the runway, but by less than this.
_CLIMB_FPS = 7
_CLIMB_FPM = 200
# Above this, an unchanging radio height may be the top of the altimeter's range.
_SATURATED_FT = 2_000
_STUCK_HEIGHT_FT = 200
# More than any runway's slope.
_STUCK_SWITCH_FT = 300
_RECOVERY_FRAMES = 3


class CrossCheck(msgspec.Struct, gc=False):
    """Which of an aircraft's radio altimeter and ground switches can be believed."""

    height: Trend = msgspec.field(default_factory=Trend)
    altitude: Trend = msgspec.field(default_factory=Trend)
    is_changing_altitude: bool = False
    """Climbing or descending, by both pressure altitude and any vertical speed."""
    sound_height_ft: float = MISSING
    """The last radio height that was believed."""
    suspect_frames: int = 0
    """After a jump, how many more smooth changes the radio height needs to be believed."""
    climb_at_height_ft: float = 0.0
    """How far the aircraft has climbed since the radio height last changed."""
    climb_on_switch_ft: float = 0.0
    """How far it has climbed with the ground switches closed."""
    is_height_stuck: bool = False
    has_switch_failed: bool = False

    def apply(self, t: int, look: Look) -> None:
        """Take the next frame, and blank the readings in it that cannot be believed."""
        altitude = self.altitude
        altitude.follow(t, look.altitude_ft, JUMP_FPS)
        self.is_changing_altitude = (
            abs(altitude.per_s) > _CLIMB_FPS and not abs(look.vertical_fpm) < _CLIMB_FPM
        )
        if look.speed_kt < ROLLING_KT:
            self.climb_at_height_ft = self.climb_on_switch_ft = 0.0
        elif altitude.change == altitude.change:
            self.climb_at_height_ft += altitude.change
            self.climb_on_switch_ft += altitude.change
        self._check_height(t, look)
        self._check_switches(look)

    @property
    def is_height_moving(self) -> bool:
        """Whether the radio height has just changed smoothly, as a failed one does not."""
        return abs(self.height.change) > 0 and not self.suspect_frames

    def _check_height(self, t: int, look: Look) -> None:
        height, height_ft = self.height, look.height_ft
        height.follow(t, height_ft, JUMP_FPS)
        if height_ft != height_ft:
            return
        if height.change != 0:
            self.climb_at_height_ft, self.is_height_stuck = 0.0, False
        if height_ft < _SATURATED_FT and abs(self.climb_at_height_ft) > _STUCK_HEIGHT_FT:
            self.is_height_stuck = True
        if height.has_jumped:
            is_back = self.suspect_frames and abs(height_ft - self.sound_height_ft) < JUMP_FPS
            is_high = height_ft > _SATURATED_FT and self.sound_height_ft > _SATURATED_FT
            self.suspect_frames = 0 if is_back or is_high else _RECOVERY_FRAMES
        elif self.suspect_frames and height.change != 0:
            self.suspect_frames -= 1
        if self.suspect_frames or self.is_height_stuck:
            look.height_ft = MISSING
        else:
            self.sound_height_ft = height_ft

    def _check_switches(self, look: Look) -> None:
        if look.flag == 1 or look.gear_switch == 1:
            is_opposed = look.flag == 0 or look.gear_switch == 0
            if abs(self.climb_on_switch_ft) > _STUCK_SWITCH_FT and not is_opposed:
                self.has_switch_failed = True
        elif look.flag == 0 or look.gear_switch == 0:
            self.climb_on_switch_ft = 0.0
            # An inverted switch opens on the runway, so only opening in flight shows a recovery.
            self.has_switch_failed &= not self.is_changing_altitude
        if self.has_switch_failed:
            look.flag = look.gear_switch = MISSING
