"""Restores the order of a table that was saved newest first, or sorted by another column."""

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.tables.columns import Floats, Ints

# A loose clock may step back a little, or have a glitch, but not at this share of its readings.
_MOST_STEPS_BACK = 0.1
_STEP_BACK_S = 10


def restored_order(readings_s: Floats, tolerance_s: float) -> Ints | None:
    """The rows as they were recorded, or None if they may be read as they stand.

    An exact clock places each row wherever it stands. A loose one relies on the rows' order.
    """
    steps_s = np.diff(readings_s[~np.isnan(readings_s)])
    if (steps_s < 0).sum() > (1 - _MOST_STEPS_BACK) * np.count_nonzero(steps_s) > 1:
        return np.arange(len(readings_s))[::-1]
    steps_back = (steps_s < -min(tolerance_s, _STEP_BACK_S)).sum()
    if not tolerance_s or steps_back <= max(1, _MOST_STEPS_BACK * len(steps_s)):
        return None
    order = np.argsort(readings_s)
    if not (np.diff(readings_s[order]) > 0).all():
        raise FlarewatchError(
            f"its clock steps back {steps_back:,} times, so its rows are out of order, and the "
            "clock is too coarse to sort them by; export it again in the order recorded"
        )
    return order
