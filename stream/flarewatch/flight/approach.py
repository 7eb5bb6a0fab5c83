"""Follows an aircraft in the air: the start of an approach, its gates, and a go-around.

Climbs and descents are judged by pressure altitude, as the ground rises and falls under a radio
altimeter. Each needs two frames in a row, so that one wild sample decides nothing.
"""

from math import inf

import msgspec

from flarewatch.flight.measurements import Part
from flarewatch.flight.stance import ABOVE_ANY_AIRPORT_FT, MISSING, Look

APPROACH_FT = 3_000
_DESCENT_FT = 200
_GO_AROUND_FT = 500
_BANDS: tuple[Part, ...] = ("upper", "middle", "final")
# A little under each gate, so that the frames on both sides of it are in.
_CUT_FT = (975, 475)
_WARNING_FT = 100
_ALTITUDE_LOST_FRAMES = 10


class Approach(msgspec.Struct, gc=False):
    """The approach under way, or the watch for the next one."""

    opened_t: int | None = None
    has_descended: bool = False
    gates_passed: int = 0
    is_short_final: bool = False
    has_touched: bool = False
    """Its bands have been cut along with a possible contact; only a go-around can follow."""
    top_ft: float = -inf
    bottom_ft: float = inf
    lowest_t: int = 0
    lowest_height_ft: float | None = None
    level_ft: float = MISSING
    height_ft: float = MISSING
    frames_without_altitude: int = 0

    @property
    def bands_left(self) -> tuple[Part, ...]:
        return () if self.has_touched else _BANDS[self.gates_passed :]

    def follow(self, t: int, look: Look) -> Part | None:
        """Take the next frame. Returns the part that it completes, if any."""
        height_ft, previous_height_ft = look.height_ft, self.height_ft
        previous_ft, level_ft = self.level_ft, self._level_ft(look)
        self.height_ft = height_ft
        if level_ft != level_ft:
            return None
        self.level_ft = level_ft
        low_ft, high_ft = (
            (level_ft, previous_ft) if level_ft < previous_ft else (previous_ft, level_ft)
        )
        if low_ft > self.top_ft:
            self.top_ft = low_ft
        if self.opened_t is None:
            # A radio altimeter that is saturated, or stuck, does not move.
            is_near = height_ft < APPROACH_FT and 0 < abs(height_ft - previous_height_ft) < 500
            if not (is_near and high_ft < min(self.top_ft - _DESCENT_FT, ABOVE_ANY_AIRPORT_FT)):
                return None
            self.opened_t, self.has_descended = t, True
        if high_ft < self.bottom_ft:
            self.bottom_ft, self.lowest_t = high_ft, t
            self.lowest_height_ft = height_ft if height_ft == height_ft else self.lowest_height_ft
        if low_ft >= self.bottom_ft + _GO_AROUND_FT:
            return "go_around"
        if self.gates_passed < len(_CUT_FT) and not self.has_touched:
            cut_ft = _CUT_FT[self.gates_passed]
            if height_ft < cut_ft and previous_height_ft < cut_ft and height_ft > cut_ft / 4:
                return _BANDS[self.gates_passed]
        # The frame before must be low too, so that one wild sample is not taken for the gate.
        is_at_gate = height_ft < _WARNING_FT and height_ft < previous_height_ft < 2 * _WARNING_FT
        if is_at_gate and not (self.is_short_final or self.has_touched):
            self.is_short_final = True
            return "warning"
        return None

    def _level_ft(self, look: Look) -> float:
        """Pressure altitude, or radio height once that has been missing for a while."""
        was_lost = self.frames_without_altitude >= _ALTITUDE_LOST_FRAMES
        has_altitude = look.altitude_ft == look.altitude_ft
        self.frames_without_altitude = 0 if has_altitude else self.frames_without_altitude + 1
        is_lost = self.frames_without_altitude >= _ALTITUDE_LOST_FRAMES
        if is_lost != was_lost:
            self.top_ft, self.bottom_ft, self.level_ft = -inf, inf, MISSING
            return MISSING
        return look.height_ft if is_lost else look.altitude_ft
