"""Follows an aircraft on the ground: its taxiing, and the start of a take-off run."""

import msgspec

from flarewatch.flight.clips import Cut, TaxiSample
from flarewatch.flight.stance import Look

RUN_KT = 45.0
"""Faster than this, an aircraft is not taxiing unless its engines say so."""
RUN_OVER_KT = 35.0
TAXI_KT = 10.0
"""Nothing slower is looked at."""
_CLEAR_KT = 15.0
_CLEAR_S = 60
_MAX_SAMPLES = 600
# Take-off thrust gains some 4 kt a second; idle thrust, well under 1.
_TAKEOFF_GAIN_KT = 1.0


class Ground(msgspec.Struct, gc=False):
    """It is made anew after each roll-out, which is neither taxiing nor a take-off run."""

    since_t: int | None = None
    has_slowed: bool = False
    is_clear: bool = False
    """Off the runway and its rapid exits."""
    taxi: list[TaxiSample] = []

    def starts_run(self, look: Look) -> bool:
        speed_kt = ground_speed_kt(look)
        self.has_slowed = self.has_slowed or speed_kt < RUN_OVER_KT
        return self.has_slowed and speed_kt >= RUN_KT

    def follow(self, t: int, speed_kt: float, heading_deg: float) -> Cut | None:
        """Returns a stretch of taxiing when that ends."""
        self.since_t = self.since_t or t
        self.is_clear = self.is_clear or speed_kt < _CLEAR_KT or t - self.since_t > _CLEAR_S
        if speed_kt >= TAXI_KT and self.is_clear:
            self.taxi.append((t, speed_kt, heading_deg))
        is_over = speed_kt < TAXI_KT or len(self.taxi) >= _MAX_SAMPLES
        return self.cut() if is_over and self.taxi else None

    def cut(self) -> Cut | None:
        """The stretch so far, less any final acceleration, which belongs to a take-off."""
        samples, self.taxi = self.taxi, []
        while len(samples) > 1 and samples[-1][1] - samples[-2][1] >= _TAKEOFF_GAIN_KT:
            samples.pop()
        if len(samples) < 2:
            return None
        return Cut("taxi", samples[0][0], samples[-1][0], ("taxi",), taxi=samples)


def ground_speed_kt(look: Look) -> float:
    """Airspeed counts a headwind as speed, so it serves only if there is nothing better."""
    if look.groundspeed_kt == look.groundspeed_kt:
        return look.groundspeed_kt
    return look.cas_kt - 10
