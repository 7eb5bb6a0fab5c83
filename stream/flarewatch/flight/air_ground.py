"""The air/ground vote: whether the aircraft is flying in one second, by all of its sensors."""

from typing import Literal

import msgspec

from flarewatch.records.frames import DiscreteSamples, NumericSamples, PhaseInputs
from flarewatch.records.parameters import PARAMETERS

AirGroundState = Literal["away", "air", "doubtful", "ground"]
"""`away` is too fast or too high to land soon. `doubtful` is a tie, as just after contact."""

CLEAR_FT = 50.0
"""No radio altimeter's offset or wobble reaches this height on a runway."""
ROLLING_KT = 60.0
"""No airliner flies this slowly."""
WHEELS_FT = 5.0
_AWAY_CAS_KT = 230.0
_AWAY_GROUNDSPEED_KT = 280.0
ABOVE_ANY_AIRPORT_FT = 16_000.0

_HEIGHT = PARAMETERS["radio_alt_ft"].valid_range
_ALTITUDE = PARAMETERS["pressure_alt_ft"].valid_range
_CAS = PARAMETERS["cas_kt"].valid_range
_GROUNDSPEED = PARAMETERS["groundspeed_kt"].valid_range
_VERTICAL_SPEED = PARAMETERS["vertical_speed_fpm"].valid_range
_FLAG = PARAMETERS["on_ground"].valid_range
MISSING = float("nan")
"""Fails every comparison, so a sensor that is missing casts no vote."""


def latest(samples: NumericSamples | DiscreteSamples, valid: tuple[float, float]) -> float:
    """The last valid sample of a second, or `MISSING`."""
    low, high = valid
    if isinstance(samples, list):
        if samples and (last := samples[-1]) is not None and low <= last <= high:
            return last
        for sample in reversed(samples):
            if sample is not None and low <= sample <= high:
                return sample
    elif samples is not None and low <= samples <= high:
        return samples
    return MISSING


def latest_of(inputs: PhaseInputs, name: str) -> float:
    """The last valid sample of a parameter that is too seldom needed to be in a `PhaseReadings`."""
    return latest(getattr(inputs, name), PARAMETERS[name].valid_range)


class PhaseReadings(msgspec.Struct, gc=False):
    """The last valid sample, in one frame, of each parameter that decides the phase."""

    height_ft: float
    altitude_ft: float
    cas_kt: float
    groundspeed_kt: float
    flag: float
    gear_switch: float
    vertical_fpm: float

    @property
    def speed_kt(self) -> float:
        """The higher of airspeed and ground speed: a blocked pitot must not look like a stop."""
        cas, groundspeed = self.cas_kt, self.groundspeed_kt
        return cas if cas > groundspeed or groundspeed != groundspeed else groundspeed

    @property
    def signs_of_cruise(self) -> int:
        """How many of speed and altitude are too high for a landing."""
        is_fast = self.cas_kt > _AWAY_CAS_KT or self.groundspeed_kt > _AWAY_GROUNDSPEED_KT
        return is_fast + (self.altitude_ft > ABOVE_ANY_AIRPORT_FT)


def latest_readings(inputs: PhaseInputs) -> PhaseReadings:
    return PhaseReadings(
        latest(inputs.radio_alt_ft, _HEIGHT),
        latest(inputs.pressure_alt_ft, _ALTITUDE),
        latest(inputs.cas_kt, _CAS),
        latest(inputs.groundspeed_kt, _GROUNDSPEED),
        latest(inputs.on_ground, _FLAG),
        latest(inputs.main_gear_on_ground, _FLAG),
        latest(inputs.vertical_speed_fpm, _VERTICAL_SPEED),
    )


def vote_air_ground(
    readings: PhaseReadings, runway_alt_ft: float | None, is_changing_altitude: bool = False
) -> AirGroundState | None:
    """The state that most sensors show, or None if none of them votes.

    The two ground switches share one vote, as they often share their wiring. A speed too slow to
    fly at has two, so that a stop is never in doubt.
    """
    height, speed = readings.height_ft, readings.speed_kt
    is_closed = readings.flag == 1 or readings.gear_switch == 1
    is_open = readings.flag == 0 or readings.gear_switch == 0
    remote = readings.signs_of_cruise
    air = remote + (is_open and not is_closed) + (height > CLEAR_FT) + is_changing_altitude
    ground = (is_closed and not is_open) + (height <= WHEELS_FT)
    ground += 2 * (speed < ROLLING_KT)
    if air > ground:
        return "away" if remote and not ground else "air"
    if ground or is_closed:
        return "ground" if ground > air else "doubtful"
    if height > WHEELS_FT:
        return "air"
    # Speed alone cannot tell a take-off run from flight; a change of altitude can.
    if speed > ROLLING_KT and (runway_alt_ft is None or readings.altitude_ft > runway_alt_ft + 200):
        return "air"
    return None
