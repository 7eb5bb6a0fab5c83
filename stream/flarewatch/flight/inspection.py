"""Does a landing call for a hard-landing inspection? Missing data is never a pass.

The limits are the 737's at 8 Hz, second-hand, and stand in for every type.
"""

from typing import NamedTuple

import numpy as np

from flarewatch.flight.measurements import Measurements
from flarewatch.records.outputs import Inspection

RULE_VERSION = "generic-1"

_BANK_DEG = (2.0, 6.0)
_LIMIT_G = (2.1, 1.55)
_OVERWEIGHT_LIMIT_G = (1.8, 1.4)
_LEAST_RATE_HZ = 7.9
# An impact lasts about 0.4 s, so the samples beside a shorter gap still show most of it.
_SHORT_GAP_S = 0.4
_FAR_BELOW_G = 0.3


class Verdict(NamedTuple):
    inspection: Inspection
    limit_g: float
    reason: str | None


def assess(measurements: Measurements) -> Verdict:
    """Compare the peak with the highest and the lowest limit that could apply."""
    peak_g, bank_deg = measurements["peak_g"], measurements["touchdown_bank_deg"]
    highest_g = round(float(np.interp(bank_deg or 0, _BANK_DEG, _LIMIT_G)), 2)
    worst_bank_deg = _BANK_DEG[1] if bank_deg is None else bank_deg
    lowest_g = round(float(np.interp(worst_bank_deg, _BANK_DEG, _OVERWEIGHT_LIMIT_G)), 2)

    if peak_g is not None and peak_g >= highest_g:
        reason = f"peak of {peak_g:.2f} g reaches the inspection limit of {highest_g:.2f} g"
        return Verdict("required", highest_g, reason)
    doubt = _doubt(measurements, lowest_g)
    return Verdict("cannot_assess" if doubt else "not_indicated", highest_g, doubt)


def _doubt(measurements: Measurements, lowest_g: float) -> str | None:
    peak_g, rate_hz = measurements["peak_g"], measurements["g_rate_hz"]
    gap_s = measurements["impact_gap_s"] or 0
    if peak_g is None or rate_hz is None:
        return "normal g was not recorded at contact"
    if rate_hz < _LEAST_RATE_HZ:
        return (
            f"at {rate_hz:.0f} samples a second, the peak of {peak_g:.2f} g is only a lower bound"
        )
    if gap_s > _SHORT_GAP_S or (gap_s > 1 / _LEAST_RATE_HZ and peak_g > lowest_g - _FAR_BELOW_G):
        return f"normal g is missing for {gap_s:.2f} s at contact"
    if (measurements["roll_out_gap_s"] or 0) > 2:
        return "frames are missing just after contact, where a bounce could hide"
    if peak_g >= lowest_g:
        return (
            f"peak of {peak_g:.2f} g is over the limit of {lowest_g:.2f} g if overweight or banked"
        )
    return None
