"""Tracks an aircraft on the ground: its taxiing, and the start of a take-off run."""

from math import inf

import msgspec

from flarewatch.flight.air_ground import MISSING, PhaseReadings, latest_of
from flarewatch.flight.rate_of_change import RateOfChange
from flarewatch.flight.segments import Segment, TaxiSample
from flarewatch.records.frames import PhaseInputs

RUN_KT = 45.0
"""A take-off run is tracked from this speed, through the air or over the ground."""
RUN_OVER_KT = 35.0
TAXI_KT = 10.0
"""Nothing slower is looked at."""
FASTEST_TAXI_KT = 80.0
_TAKEOFF_KT = 100.0
"""An aircraft that is still gaining speed here is taking off, whatever its engines read."""
USUAL_HEADWIND_KT = 10.0
_CLEAR_KT = 15.0
_CLEAR_S = 60
# A rapid exit leaves the runway at no more than this angle.
_EXIT_DEG = 45
_TURN_SAMPLES = 4
_JUMP_DPS = 25
_JUMP_KT_PER_S = 12
_MAX_SAMPLES = 600
# Taxiing needs under half of the fan's speed, and even a derated take-off over three quarters.
_TAKEOFF_N1_PCT = 70
# Take-off thrust gains 3 to 5 kt a second; a brisk backtrack, up to 2; idle thrust, well under 1.
_TAKEOFF_GAIN_KT = 1.0
_GAIN_WITHOUT_N1_KT = 2.3
_WIND_KT = 25


class GroundTracker(msgspec.Struct, gc=False):
    """The state of taxiing. It is made anew after each roll-out, which is not taxiing."""

    since_t: int | None = None
    is_clear: bool = False
    """Off the runway and its rapid exits."""
    taxi: list[TaxiSample] = []
    airspeed: RateOfChange = msgspec.field(default_factory=RateOfChange)
    groundspeed: RateOfChange = msgspec.field(default_factory=RateOfChange)
    is_groundspeed_suspect: bool = False
    """It has jumped up without the airspeed, and not come down again."""
    heading_deg: float = MISSING
    turned_deg: float = 0.0
    """Since the roll-out."""

    def starts_run(self, t: int, inputs: PhaseInputs, readings: PhaseReadings) -> bool:
        """Take a frame, and return whether it accelerates as a take-off run, not a fast taxi."""
        air, ground = self.airspeed, self.groundspeed
        before_kt = ground.reading
        air.follow(t, readings.cas_kt, _JUMP_KT_PER_S)
        ground.follow(t, readings.groundspeed_kt, _JUMP_KT_PER_S)
        if ground.has_jumped:
            is_alone = not readings.cas_kt > ground.reading - _WIND_KT
            self.is_groundspeed_suspect = is_alone and ground.reading > before_kt
            # Some ground speeds read zero until 50 kt.
            ground.per_s = ground.per_s if before_kt else air.per_s
        self.is_groundspeed_suspect &= not ground.reading < TAXI_KT
        if not readings.speed_kt >= RUN_KT:
            return False
        # Gusts and turns into wind change the airspeed alone.
        is_over_ground = ground.reading > 0 and t - ground.t < 4 and not self.is_groundspeed_suspect
        gain_kt = ground.per_s if is_over_ground else air.per_s
        if readings.speed_kt >= _TAKEOFF_KT:
            is_slowing = min(air.per_s, ground.per_s) < -_TAKEOFF_GAIN_KT / 2
            return not is_slowing and max(air.per_s, ground.per_s) >= _TAKEOFF_GAIN_KT
        n1_pct = latest_of(inputs, "n1_pct")
        if n1_pct != n1_pct:
            return gain_kt >= _GAIN_WITHOUT_N1_KT or (
                gain_kt >= _TAKEOFF_GAIN_KT and readings.speed_kt >= FASTEST_TAXI_KT
            )
        return n1_pct >= _TAKEOFF_N1_PCT and gain_kt >= _TAKEOFF_GAIN_KT

    @property
    def is_accelerating(self) -> bool:
        return max(self.airspeed.per_s, self.groundspeed.per_s) >= _TAKEOFF_GAIN_KT / 2

    def follow(self, t: int, inputs: PhaseInputs, speed_kt: float) -> Segment | None:
        """Take the next frame. Returns a segment of taxiing when that ends."""
        self.since_t = self.since_t or t
        heading_deg = latest_of(inputs, "heading_deg") if speed_kt >= TAXI_KT else MISSING
        if not self.is_clear:
            del self.taxi[:-_TURN_SAMPLES]
            self._leave_runway(t - self.since_t, speed_kt, heading_deg)
        if TAXI_KT <= speed_kt < _TAKEOFF_KT and not self.is_groundspeed_suspect:
            self.taxi.append((t, speed_kt, heading_deg))
        is_over = speed_kt < TAXI_KT or len(self.taxi) >= _MAX_SAMPLES
        return self.end_taxi() if is_over and self.taxi else None

    def _leave_runway(self, rolled_s: int, speed_kt: float, heading_deg: float) -> None:
        turn_deg = (heading_deg - self.heading_deg + 180) % 360 - 180
        self.turned_deg += turn_deg if abs(turn_deg) < _JUMP_DPS else 0
        self.heading_deg = heading_deg if heading_deg == heading_deg else self.heading_deg
        # A speed that froze in the roll-out says nothing of the taxiing after it.
        is_moving = abs(self.groundspeed.change) > 0
        if is_moving and abs(self.turned_deg) > _EXIT_DEG:
            self.is_clear = True
        elif speed_kt < _CLEAR_KT or (is_moving and rolled_s > _CLEAR_S):
            self.is_clear, self.taxi = True, []

    def end_taxi(self, run_t: float = inf) -> Segment | None:
        """The taxiing before `run_t`, less any final acceleration, which is a take-off's."""
        samples, self.taxi = [sample for sample in self.taxi if sample[0] < run_t], []
        while len(samples) > 1 and samples[-1][1] - samples[-2][1] >= _TAKEOFF_GAIN_KT:
            samples.pop()
        if len(samples) < 2 or not self.is_clear:
            return None
        return Segment("taxi", samples[0][0], samples[-1][0], ("taxi",), taxi=samples)


def ground_speed_kt(readings: PhaseReadings) -> float:
    """The ground speed, or else an estimate from airspeed, which counts a headwind as speed."""
    if readings.groundspeed_kt == readings.groundspeed_kt:
        return readings.groundspeed_kt
    return readings.cas_kt - USUAL_HEADWIND_KT
