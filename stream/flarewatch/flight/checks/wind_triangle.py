"""Checks that true airspeed and tailwind add up to the ground speed."""

import numpy as np

from flarewatch.flight.series import known, median
from flarewatch.flight.signals import Signals

_SEA_LEVEL_K = 288.15
_LAPSE_K_PER_FT = 0.001981
_PRESSURE_EXPONENT = 5.256
# Gusts, and wind that weakens near the ground, seldom leave more than this.
_TOLERATED_KT = 6
_STRETCHES_S = ((-15, -2), (2, 10))


def speed_error_kt(signals: Signals, contact_t: float) -> float:
    """By how much the three fail to add up, both before contact and on the runway, or zero.

    It cannot say which of the three is wrong.
    """
    start_s, end_s = _STRETCHES_S[0]
    tailwind = signals["tailwind_kt"].between(contact_t + start_s, contact_t + end_s)
    altitude_ft = signals["pressure_alt_ft"].at(contact_t, 5)
    if tailwind.is_empty or altitude_ft is None:
        return 0.0
    standard_k = _SEA_LEVEL_K - _LAPSE_K_PER_FT * altitude_ft
    air_c = signals["sat_c"].at(contact_t, 64)
    air_k = standard_k if air_c is None else air_c + 273.15
    density = (standard_k / _SEA_LEVEL_K) ** _PRESSURE_EXPONENT * _SEA_LEVEL_K / air_k

    t, cas_kt = signals["cas_kt"]
    expected_kt = cas_kt / np.sqrt(density) + median(tailwind.values)
    error = known(t - contact_t, expected_kt - signals["groundspeed_kt"].held_at(t))
    stretches = [error.between(*stretch_s).values for stretch_s in _STRETCHES_S]
    if not all(map(len, stretches)):
        return 0.0
    low_kt, high_kt = sorted(median(each) for each in stretches)
    if low_kt < _TOLERATED_KT and high_kt > -_TOLERATED_KT:
        return 0.0
    error_kt = round(abs(median(stretches[0])), 1)
    signals.note_fault(f"cas_kt, groundspeed_kt and the wind disagree by {error_kt:.0f} kt")
    return error_kt
