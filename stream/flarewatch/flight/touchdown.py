"""The moment of first contact, from whichever cues were recorded.

Levels and switches say roughly when; the accelerometers, searched near that moment, say exactly.
The second earliest cue wins, so that one false cue cannot.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from flarewatch.flight.signals import Series, Signals
from flarewatch.flight.stance import ROLLING_KT

# How long after contact each switch usually moves.
_SWITCH_LAG_S = {
    "main_gear_on_ground": 0.0,
    "on_ground": 2.0,
    "spoilers_out": 2.0,
    "brakes_on": 4.0,
}
_GROUND_SWITCHES = ("main_gear_on_ground", "on_ground")
# The antenna is ahead of the main wheels, so it reads this much more with the nose still up.
_NOSE_UP_FT = 2.0
_PULSE_G = 0.07
_SPIN_UP_G = 0.03
_IMPACT_G = 0.25
_JOLT_S = 0.3


class Touchdown(NamedTuple):
    t: float
    cues: dict[str, float]
    """The time of each cue, by parameter. Empty if contact fell in a gap in the data."""


def find_touchdown(signals: Signals, opened_t: int, ended_on_ground: bool) -> Touchdown | None:
    """First contact, or None if the clip shows only a low pass or a sensor's glitch."""
    stopped = ended_on_ground and _has_slowed(signals)
    cues = _coarse_cues(signals, opened_t)
    if not cues and stopped and (level_t := _levelling_off(signals["pressure_alt_ft"])):
        cues["pressure_alt_ft"] = level_t
    if not cues:
        return (
            Touchdown(opened_t, {}) if ended_on_ground and _follows_gap(signals, opened_t) else None
        )

    rough_t = _second_earliest([t - _SWITCH_LAG_S.get(name, 0) for name, t in cues.items()])
    normal_g = signals["normal_g"].between(rough_t - 2.5, rough_t + 2)
    drag = signals["longitudinal_g"].between(rough_t - 2.5, rough_t + 2)
    jolts = {
        "normal_g": _first_jolt(normal_g, _PULSE_G),
        "longitudinal_g": _first_jolt(Series(drag.t, -drag.values), _SPIN_UP_G),
    }
    if not (stopped or _is_confirmed(signals, cues, normal_g)):
        return None
    cues |= {name: t for name, t in jolts.items() if t is not None}
    if not any(jolts.values()):
        return Touchdown(round(rough_t, 3), cues)
    agreed_t = _second_earliest(cues.values())
    pulse_t = jolts["normal_g"]
    return Touchdown(
        round(pulse_t if pulse_t and abs(pulse_t - agreed_t) < 1 else agreed_t, 3), cues
    )


def _coarse_cues(signals: Signals, opened_t: int) -> dict[str, float]:
    cues = {"radio_alt_ft": _reaching_runway(signals["radio_alt_ft"], opened_t)}
    for name in _SWITCH_LAG_S:
        cues[name] = _closing(signals[name].between(opened_t - 30, np.inf), opened_t - 3)
    return {name: t for name, t in cues.items() if t is not None}


def _is_confirmed(signals: Signals, cues: dict[str, float], normal_g: Series) -> bool:
    """Whether the evidence is more than one sensor's passing word."""
    switches = [name for name in _GROUND_SWITCHES if name in cues]
    struck = _first_jolt(normal_g, _IMPACT_G) is not None
    if switches and (len(cues) > 1 or struck):
        return True
    if "radio_alt_ft" in cues:
        return struck or len(cues) > 1
    held = [signals[name].between(cues[name], cues[name] + 5).values for name in switches]
    return signals["radio_alt_ft"].is_empty and any(len(run) > 3 and run.all() for run in held)


def _second_earliest(times: Collection[float]) -> float:
    return sorted(times)[min(1, len(times) - 1)]


def _closing(switch: Series, after_t: float) -> float | None:
    """When a switch first closes: half-way between the samples on either side."""
    closes = (np.diff(switch.values) > 0) & (np.diff(switch.t) <= 4) & (switch.t[1:] >= after_t)
    return float(switch.t[closes.argmax() :][:2].mean()) if closes.any() else None


def _reaching_runway(height: Series, opened_t: int) -> float | None:
    """When the radio height first comes down to what it reads on the runway."""
    low = height.between(opened_t - 1, np.inf).values
    if len(low) < 3:
        return None
    runway_ft = float(np.sort(low)[max(1, len(low) // 20)])
    if runway_ft > 10:
        return None
    # A large aircraft's height falls further as the nose comes down, from about -2 ft at contact.
    down = height.values <= max(runway_ft, -3) + _NOSE_UP_FT
    arrives = ~down[:-2] & down[1:-1] & down[2:] & (np.diff(height.t)[:-1] <= 4)
    arrives &= height.t[1:-1] >= opened_t - 30
    return float(height.t[arrives.argmax() + 1]) if arrives.any() else None


def _first_jolt(g: Series, least_g: float) -> float | None:
    """The start of the first sharp rise. Pulling up and gusts raise g far more slowly."""
    if len(g.t) < 3:
        return None
    earlier = g.t.searchsorted(g.t - _JOLT_S)
    rise = g.values - g.values[earlier]
    sharp = rise >= max(least_g, 0.3 * rise.max())
    if not sharp.any():
        return None
    index = int(sharp.argmax())
    return float(g.t[index - 1])


def _levelling_off(altitude: Series) -> float | None:
    """When the pressure altitude reaches the runway's: the cue of last resort."""
    if len(altitude.t) < 10:
        return None
    above = altitude.values > np.median(altitude.values[-10:]) + 10
    if not above.any() or above[-1] or altitude.values.max() < altitude.values[-1] + 100:
        return None
    last = int(np.flatnonzero(above)[-1])
    return float(altitude.t[last + 1]) if altitude.t[last + 1] - altitude.t[last] <= 4 else None


def _has_slowed(signals: Signals) -> bool:
    speeds = [signals[name].values[-3:] for name in ("cas_kt", "groundspeed_kt")]
    recorded = np.concatenate(speeds)
    return bool(len(recorded) and recorded.max() < ROLLING_KT + 15)


def _follows_gap(signals: Signals, opened_t: int) -> bool:
    """Whether the aircraft was last seen flying some time before it was seen on the ground."""
    before = signals.seconds[signals.seconds < opened_t]
    return not len(before) or opened_t - before[-1] > 2 or _has_slowed(signals)
