"""Takes out of a clip each closing of a ground switch that the aircraft's motion rules out.

The test is lenient, as a switch must still find the landing when it is the height that has failed.
"""

from math import inf

import numpy as np

from flarewatch.flight.crosscheck import JUMP_FPS
from flarewatch.flight.series import Series, runs_of
from flarewatch.flight.signals import Signals

# A radio height may be recorded this late, and a switch may close this long after contact.
_LAG_S = 4
_IMPACT_G = 1.5
# A radio height falls by less than this as the nose comes down.
_ALOFT_FT = 8
_HIGH_FT = 100
_BRAKING_S, _BRAKING_KT = 10, 15
# On a runway, a pressure altitude wanders by less than this in that time.
_WANDER_S, _WANDER_FT = 8, 70
_DESCENT_S, _DESCENT_FT = 30, 40
_SINKING_FPM = -300


def take_out_false_closings(signals: Signals) -> None:
    """A switch that closed in flight says nothing until it opens again."""
    for name in ("main_gear_on_ground", "on_ground"):
        switch = signals[name]
        is_sound = np.ones(len(switch.t), bool)
        for first, end in runs_of(switch.values > 0):
            is_sound[first:end] = not _is_flying(signals, float(switch.t[first]))
        if not is_sound.all():
            signals[name] = switch.where(is_sound)
            signals.faults.append(f"{name} read ground in flight")


def _is_flying(signals: Signals, t: float) -> bool:
    if (signals["normal_g"].between(t - _LAG_S, t + 1).highest() or 0) >= _IMPACT_G:
        return False
    height = signals["radio_alt_ft"]
    near_ft = height.between(t - 1, t + _LAG_S).values
    is_moving = len(near_ft) > 2 and 0 < np.abs(np.diff(near_ft)).max() < JUMP_FPS
    if is_moving and near_ft[0] - near_ft[-1] > _ALOFT_FT:
        lowest_ft = height.between(t, inf).lowest() or 0
        return bool(near_ft.min() > min(lowest_ft + _ALOFT_FT, _HIGH_FT))
    if len(near_ft) and near_ft.min() < _HIGH_FT and (is_moving or near_ft.min() < _ALOFT_FT):
        return False
    if _is_slowing(signals, t):
        return False
    return is_moving or _is_never_down(signals, t)


def _is_slowing(signals: Signals, t: float) -> bool:
    speeds = (signals[name].between(t, t + _BRAKING_S) for name in ("groundspeed_kt", "cas_kt"))
    return any(_fall(speed) >= _BRAKING_KT or (speed.highest() or inf) < 80 for speed in speeds)


def _is_never_down(signals: Signals, t: float) -> bool:
    """Whether no descent ends at `t`: there was none before, or it goes on afterwards."""
    altitude, vertical = signals["pressure_alt_ft"], signals["vertical_speed_fpm"]
    before = altitude.between(t - _DESCENT_S, t)
    if len(before.t) < _DESCENT_S / 2:
        return _fall(altitude.between(t, t + _WANDER_S)) > _WANDER_FT
    was_sinking = (vertical.between(t - _DESCENT_S, t).lowest() or 0) < _SINKING_FPM
    if before.values.max() - before.values[-1] < _DESCENT_FT and not was_sinking:
        return True
    has_levelled = (vertical.between(t, t + _WANDER_S).highest() or -inf) > _SINKING_FPM
    return _fall(altitude.between(t, t + _WANDER_S)) > _WANDER_FT and not has_levelled


def _fall(series: Series) -> float:
    return 0.0 if series.is_empty else float(series.values[0] - series.values[-1])
