"""Finds the top of climb in operating points a minute apart.

It is the first level held for five minutes at 10,000 ft or more above the field, or else the
highest level of the flight. So a short level-off is part of the climb, and a later step is not.
"""

import msgspec

from flarewatch.features.fuel.in_flight.points import OperatingPoint
from flarewatch.features.fuel.in_flight.summaries import ClimbMeasurement

_HELD_S = 300
_CRUISE_FT = 10_000
_LEAST_FT = 3_000
_LEVEL_FT = 200
_DESCENT_FT = 1_500
_STEEPEST_FT_S = 200
_LONGEST_BREAK_S = 130
_KM_PER_KT_S = 1.852 / 3600
_LIFT_OFF_KT = 140.0


class _ClimbPoint(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A moment of the climb, with the distance and the fuel so far."""

    t: float
    altitude_ft: float
    distance_km: float
    measured_kg: float


class ClimbTracker(msgspec.Struct, gc=False):
    """The state of a climb under way."""

    start: _ClimbPoint
    last: _ClimbPoint
    top: _ClimbPoint
    speed_kt: float
    rate_ft_s: float = 0.0
    """Over the step before the last."""
    blind_s: float = 0.0
    """Time with no ground speed."""
    warmth_k: float = 0.0
    """Summed over the climbing points that had a temperature, and below, their number."""
    warm_points: int = 0

    @classmethod
    def lifting_off(cls, t: int, field_ft: float, measured_kg: float) -> "ClimbTracker":
        start = _ClimbPoint(float(t), field_ft, 0.0, measured_kg)
        return cls(start, start, start, _LIFT_OFF_KT)

    def follow(self, point: OperatingPoint, measured_kg: float) -> bool:
        """Take the next point. Returns True once the climb is over, or its frames are lost."""
        last, seconds = self.last, point.t - self.last.t
        gained_ft = point.altitude_ft - last.altitude_ft
        if seconds > _LONGEST_BREAK_S:
            if last.t - self.top.t < _LONGEST_BREAK_S:
                self.top = self.start
            return True
        if seconds <= 0 or not abs(gained_ft) < _STEEPEST_FT_S * seconds:
            return False
        speed_kt = point.groundspeed_kt
        if speed_kt != speed_kt:
            speed_kt, self.blind_s = self.speed_kt, self.blind_s + seconds
        distance_km = last.distance_km + (speed_kt + self.speed_kt) / 2 * seconds * _KM_PER_KT_S
        current = _ClimbPoint(float(point.t), point.altitude_ft, distance_km, measured_kg)
        if current.altitude_ft > self.top.altitude_ft + _LEVEL_FT:
            # It levelled off when, at the rate it had, it would have come this high.
            share = min(gained_ft / seconds / self.rate_ft_s, 1) if self.rate_ft_s > 0 else 1
            self.top = _between(last, current, max(share, 0))
            self.warmth_k += point.isa_c
            self.warm_points += point.has_sat
        self.last, self.speed_kt, self.rate_ft_s = current, speed_kt, gained_ft / seconds
        if self._gained_ft >= _CRUISE_FT and current.t - self.top.t >= _HELD_S:
            return True
        return (
            self._gained_ft >= _LEAST_FT
            and current.altitude_ft < self.top.altitude_ft - _DESCENT_FT
        )

    def ascent(self) -> ClimbMeasurement | None:
        """The climb as measured, or None unless it has been seen to end."""
        start, top = self.start, self.top
        has_ended = self.last.t - top.t >= _LONGEST_BREAK_S or self.rate_ft_s < -_LEVEL_FT / 30
        if self._gained_ft < _LEAST_FT or not has_ended or top.t < start.t + 1:
            return None
        has_distance = self.blind_s < (self.last.t - start.t) / 4
        return ClimbMeasurement(
            round(start.t),
            round(top.t),
            round(self._gained_ft),
            round(top.distance_km, 1) if has_distance else None,
            round(top.measured_kg - start.measured_kg, 1),
            round(start.altitude_ft),
            round(self.warmth_k / self.warm_points, 1) if self.warm_points else None,
        )

    @property
    def _gained_ft(self) -> float:
        return self.top.altitude_ft - self.start.altitude_ft


def _between(before: _ClimbPoint, after: _ClimbPoint, share: float) -> _ClimbPoint:
    return _ClimbPoint(
        before.t + share * (after.t - before.t),
        after.altitude_ft,
        before.distance_km + share * (after.distance_km - before.distance_km),
        before.measured_kg + share * (after.measured_kg - before.measured_kg),
    )
