"""Is the aircraft flying in this second? Each sensor votes, so that no single one decides."""

from typing import Literal

from flarewatch.records.frames import Flags, Glance, Numbers
from flarewatch.records.parameters import PARAMETERS

Stance = Literal["away", "air", "doubtful", "ground"]
"""`away` is too fast or too high to land soon. `doubtful` is a tie, as just after contact."""

CLEAR_FT = 50.0
"""No radio altimeter's offset or wobble reaches this height on a runway."""
ROLLING_KT = 60.0
"""No airliner flies this slowly."""
_WHEELS_FT = 5.0
_AWAY_CAS_KT = 230.0
_AWAY_GROUNDSPEED_KT = 280.0
_ABOVE_ANY_AIRPORT_FT = 16_000.0

_HEIGHT = PARAMETERS["radio_alt_ft"][2:4]
_ALTITUDE = PARAMETERS["pressure_alt_ft"][2:4]
_CAS = PARAMETERS["cas_kt"][2:4]
_GROUNDSPEED = PARAMETERS["groundspeed_kt"][2:4]
_FLAG = PARAMETERS["on_ground"][2:4]
MISSING = float("nan")
"""Fails every comparison, so a sensor that is missing casts no vote."""


def latest(samples: Numbers | Flags, valid: tuple[float, float]) -> float:
    """The last valid sample of a second, or `MISSING`."""
    low, high = valid
    if isinstance(samples, list):
        for sample in reversed(samples):
            if sample is not None and low <= sample <= high:
                return sample
    elif samples is not None and low <= samples <= high:
        return samples
    return MISSING


def altitude_ft(glance: Glance) -> float:
    return latest(glance.pressure_alt_ft, _ALTITUDE)


def height_ft(glance: Glance) -> float:
    return latest(glance.radio_alt_ft, _HEIGHT)


def speed_kt(glance: Glance) -> float:
    """The higher of airspeed and ground speed: a blocked pitot must not look like a stop."""
    cas, groundspeed = latest(glance.cas_kt, _CAS), latest(glance.groundspeed_kt, _GROUNDSPEED)
    return cas if cas > groundspeed or groundspeed != groundspeed else groundspeed


def stance_of(glance: Glance, runway_alt_ft: float | None) -> Stance | None:
    """The sensors' verdict, or None if none of them has a view."""
    flag = latest(glance.on_ground, _FLAG)
    height = latest(glance.radio_alt_ft, _HEIGHT)
    fast = latest(glance.cas_kt, _CAS) > _AWAY_CAS_KT
    if fast and flag == 0 and not height <= CLEAR_FT:
        return "away"  # Most frames end here.

    altitude = altitude_ft(glance)
    fast = fast or latest(glance.groundspeed_kt, _GROUNDSPEED) > _AWAY_GROUNDSPEED_KT
    remote = fast + (altitude > _ABOVE_ANY_AIRPORT_FT)
    switch = flag == 1 or latest(glance.main_gear_on_ground, _FLAG) == 1
    air = remote + (flag == 0) + (height > CLEAR_FT)
    ground = switch + (height <= _WHEELS_FT) + (speed_kt(glance) < ROLLING_KT)
    if air > ground:
        return "away" if remote and not ground else "air"
    if ground:
        return "ground" if ground > air else "doubtful"
    if height > _WHEELS_FT:
        return "air"
    # Speed alone cannot tell a take-off run from flight; a change of altitude can.
    if speed_kt(glance) > ROLLING_KT and (runway_alt_ft is None or altitude > runway_alt_ft + 200):
        return "air"
    return None
