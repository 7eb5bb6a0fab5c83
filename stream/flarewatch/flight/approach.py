"""Tracks an aircraft in the air: the start of an approach, its gates, and a go-around.

Climbs and descents are judged by pressure altitude, as the ground rises and falls under a radio
altimeter, and a go-around needs a second sensor to agree. Each needs two frames in a row, so that
one wild sample decides nothing.
"""

from math import inf
from typing import Literal

import msgspec

from flarewatch.flight.air_ground import (
    ABOVE_ANY_AIRPORT_FT,
    CLEAR_FT,
    MISSING,
    PhaseReadings,
    latest_of,
)
from flarewatch.flight.crosscheck import CrossCheck
from flarewatch.flight.measurements import FlightPart
from flarewatch.records.frames import PhaseInputs

APPROACH_FT = 3_000
_DESCENT_FT = 200
_GO_AROUND_FT = 500
_BANDS: tuple[FlightPart, ...] = ("upper", "middle", "final")
# A little under each gate, so that the frames on both sides of it are in.
_BAND_END_FT = (975, 475)
_WARNING_FT = 100
_ABOVE_GATES_FT = 1_500
_WRAP_FT = 400
_LOST_FRAMES = 10
_LONGEST_STEP_S = 16
_GO_AROUND_N1_PCT = 70
# With no radio height, an approach is a descent this slow: with the gear down, or not recorded.
_GEAR_DOWN_KT, _FINAL_KT = 200, 165


class ApproachTracker(msgspec.Struct, gc=False):
    """The state of the approach under way, or of the descent that may become one."""

    opened_t: int | None = None
    has_descended: bool = False
    gates_passed: int = 0
    is_short_final: bool = False
    has_touched: bool = False
    """Its bands were segmented along with a possible contact; only a go-around can follow."""
    top_ft: float = -inf
    bottom_ft: float = inf
    lowest_t: int = 0
    lowest_height_ft: float | None = None
    level_ft: float = MISSING
    height_ft: float = MISSING
    frames_without_altitude: int = 0
    frames_without_height: int = 0
    t: int = 0
    climbed_ft: float = MISSING
    """Since the lowest point, by vertical speed."""
    highest_n1_pct: float = MISSING
    """Since the lowest point."""
    unconfirmed_ft: float = -inf
    """The level of a contact that only one sensor showed. To fly on below it disproves it."""
    gates_height_ft: float = inf
    """The lowest radio height since a gate was passed."""

    @property
    def bands_left(self) -> tuple[FlightPart, ...]:
        return () if self.has_touched else _BANDS[self.gates_passed :]

    def follow(
        self, t: int, inputs: PhaseInputs, readings: PhaseReadings, sensors: CrossCheck
    ) -> FlightPart | Literal["false_gates"] | None:
        """Take the next frame. Returns the part that it completes, if any."""
        height_ft, previous_height_ft = readings.height_ft, self.height_ft
        self.frames_without_height = 0 if height_ft == height_ft else self.frames_without_height + 1
        climb_ft = readings.vertical_fpm / 60 * min(t - self.t, _LONGEST_STEP_S)
        level_ft = self._level_ft(readings, sensors, climb_ft)
        previous_ft, self.height_ft, self.t = self.level_ft, height_ft, t
        if level_ft != level_ft:
            return None
        self.level_ft = level_ft
        low_ft, high_ft = (
            (level_ft, previous_ft) if level_ft < previous_ft else (previous_ft, level_ft)
        )
        if low_ft > self.top_ft:
            self.top_ft = low_ft
        if self.opened_t is None:
            has_descended = high_ft < min(self.top_ft - _DESCENT_FT, ABOVE_ANY_AIRPORT_FT)
            if not (has_descended and self._is_nearing(inputs, readings, previous_height_ft)):
                return None
            self.opened_t, self.has_descended = t, True
        if high_ft < self.bottom_ft:
            self._set_lowest(t, high_ft, height_ft)
        else:
            self._follow_climb(climb_ft, latest_of(inputs, "n1_pct"))
        if low_ft >= self.bottom_ft + _GO_AROUND_FT:
            if self._is_climb_confirmed(readings):
                return "go_around"
            if low_ft >= self.bottom_ft + 2 * _GO_AROUND_FT or readings.vertical_fpm < 0:
                self._set_lowest(t, high_ft, height_ft)
        if self.has_touched and self.bottom_ft < self.unconfirmed_ft - CLEAR_FT:
            self.has_touched, self.unconfirmed_ft = False, -inf
        if self.has_touched:
            return None
        if self.lowest_t == t and sensors.is_height_moving and self._are_gates_false(height_ft):
            return "false_gates"
        return self._gate(height_ft, previous_height_ft)

    def _gate(self, height_ft: float, previous_height_ft: float) -> FlightPart | None:
        if self.gates_passed and height_ft < self.gates_height_ft:
            self.gates_height_ft = height_ft
        if self.gates_passed < len(_BAND_END_FT):
            end_ft = _BAND_END_FT[self.gates_passed]
            if height_ft < end_ft and previous_height_ft < end_ft and height_ft > end_ft / 4:
                return _BANDS[self.gates_passed]
        # The frame before must be low too, so that one wild sample is not taken for the gate.
        is_at_gate = height_ft < _WARNING_FT and height_ft < previous_height_ft < 2 * _WARNING_FT
        if is_at_gate and not self.is_short_final:
            self.is_short_final = True
            return "warning"
        return None

    def _are_gates_false(self, height_ft: float) -> bool:
        """Whether a descending aircraft is back above its gates: a ridge, or a wrapped reading."""
        has_wrapped = self.gates_height_ft < CLEAR_FT and height_ft > _WRAP_FT
        return self.gates_passed > 0 and (has_wrapped or height_ft > _ABOVE_GATES_FT)

    def _is_nearing(
        self, inputs: PhaseInputs, readings: PhaseReadings, previous_height_ft: float
    ) -> bool:
        if self.frames_without_height < _LOST_FRAMES:
            # A radio altimeter that is saturated, or stuck, does not move.
            change_ft = readings.height_ft - previous_height_ft
            is_sinking = change_ft < 0 or not readings.vertical_fpm > 0
            return readings.height_ft < APPROACH_FT and 0 < abs(change_ft) < 500 and is_sinking
        speed_kt = (
            readings.cas_kt if readings.cas_kt == readings.cas_kt else readings.groundspeed_kt
        )
        if not speed_kt < _GEAR_DOWN_KT or readings.vertical_fpm > 0:
            return False
        gear = latest_of(inputs, "gear_down")
        return gear == 1 or (gear != gear and speed_kt < _FINAL_KT)

    def _set_lowest(self, t: int, level_ft: float, height_ft: float) -> None:
        self.bottom_ft, self.lowest_t = level_ft, t
        self.climbed_ft = self.highest_n1_pct = MISSING
        if height_ft == height_ft or self.frames_without_height >= _LOST_FRAMES:
            self.lowest_height_ft = height_ft if height_ft == height_ft else None

    def _follow_climb(self, climb_ft: float, n1_pct: float) -> None:
        if climb_ft == climb_ft:
            so_far_ft = self.climbed_ft if self.climbed_ft > 0 else 0.0
            self.climbed_ft = so_far_ft + climb_ft
        if n1_pct == n1_pct and not n1_pct < self.highest_n1_pct:
            self.highest_n1_pct = n1_pct

    def _is_climb_confirmed(self, readings: PhaseReadings) -> bool:
        """Whether a second sensor shows the climb, if there is any that could."""
        has_altitude = self.frames_without_altitude < _LOST_FRAMES
        climbs_ft = [self.climbed_ft] if has_altitude else []
        if self.lowest_height_ft is not None and (has_altitude or self.climbed_ft > 0):
            climbs_ft.append(readings.height_ft - self.lowest_height_ft)
        if recorded_ft := [each for each in climbs_ft if each == each]:
            return max(recorded_ft) >= _DESCENT_FT
        return not self.highest_n1_pct < _GO_AROUND_N1_PCT

    def _level_ft(self, readings: PhaseReadings, sensors: CrossCheck, climb_ft: float) -> float:
        """The level: pressure altitude, or once that is lost, summed vertical speed or height."""
        was_lost = self.frames_without_altitude >= _LOST_FRAMES
        has_altitude = readings.altitude_ft == readings.altitude_ft
        self.frames_without_altitude = 0 if has_altitude else self.frames_without_altitude + 1
        is_lost = self.frames_without_altitude >= _LOST_FRAMES
        if is_lost:
            change_ft = climb_ft if climb_ft == climb_ft else sensors.height.change
            return (self.level_ft if self.level_ft == self.level_ft else 0.0) + change_ft
        # A step in the reading, or a change of sensor, is no climb: shift the saved levels too.
        step_ft = readings.altitude_ft - self.level_ft
        if (was_lost or sensors.altitude.has_jumped) and step_ft == step_ft:
            self.top_ft, self.bottom_ft = self.top_ft + step_ft, self.bottom_ft + step_ft
            self.level_ft, self.unconfirmed_ft = readings.altitude_ft, self.unconfirmed_ft + step_ft
        return readings.altitude_ft
