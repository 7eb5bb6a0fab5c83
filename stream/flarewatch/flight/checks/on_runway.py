"""Finds the sensors that have failed, by what they read with the aircraft on its wheels."""

from collections.abc import Callable

import numpy as np

from flarewatch.flight.series import Floats, Series, median, spread

ON_RUNWAY = {
    "gear_down": (0.5, 1.0),
    "roll_deg": (-2.5, 2.5),
    "pitch_deg": (-4.0, 4.0),
    # A sound one that lags can overshoot by 400 ft/min in the roll-out.
    "vertical_speed_fpm": (-550.0, 550.0),
    "radio_alt_ft": (-20.0, 15.0),
}
"""What a sound sensor reads there."""

_SWITCHES = ("main_gear_on_ground", "on_ground")
NOSE_DOWN_KT = 80
_LOW_FT = 20
_LEAST_S = 2


def runway_fault(name: str, recorded: Callable[[str], Series]) -> str | None:
    """What is wrong with a parameter of `ON_RUNWAY`, if anything is.

    It takes a ground switch, so a belly landing is no fault, and a second sensor to bear that out.
    """
    t, values = recorded(name)
    low, high = ON_RUNWAY[name]
    if not len(t) or not any(recorded(switch).values.any() for switch in _SWITCHES):
        return None
    # A ground roll is at the end of a landing's segment, and at the start of a take-off's.
    end = 0 if any(recorded(switch).values[:1].any() for switch in _SWITCHES) else -1
    if low <= values[end] <= high and low <= values[-1] <= high:
        return None

    def higher(*names: str) -> Floats:
        return np.asarray(np.fmax.reduce([recorded(each).held_at(t, 1) for each in names]))

    is_rolling = higher("cas_kt", "groundspeed_kt") < NOSE_DOWN_KT
    if name == "gear_down":
        is_rolling |= higher("radio_alt_ft") < _LOW_FT
    is_rolling &= higher(*_SWITCHES) == 1
    if not is_rolling.any() or spread(t[is_rolling]) < _LEAST_S:
        return None
    reading = median(values[is_rolling])
    words = "up" if name == "gear_down" else f"{reading:.3g}"
    return None if low <= reading <= high else f"{name} has failed: it reads {words} on the runway"
