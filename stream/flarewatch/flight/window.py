"""The landing window: 40 one-second steps, from 29 s before first contact to 10 s after."""

import numpy as np

from flarewatch.flight.series import Floats, Series
from flarewatch.flight.signals import Signals
from flarewatch.records.parameters import PARAMETERS, Keep

BEFORE_S = 29
AFTER_S = 10
STEPS = BEFORE_S + 1 + AFTER_S

Window = dict[str, Floats]
"""Steps by parameter. A step with no sample is NaN; a parameter with none at all is absent."""


def cut_window(signals: Signals, contact_t: float) -> Window:
    """Resample every recorded parameter. Step 29 is the second centred on `contact_t`."""
    start_t = contact_t - BEFORE_S - 0.5
    window = {}
    for name, parameter in PARAMETERS.items():
        series = signals[name].between(start_t, start_t + STEPS - 1e-3)
        if not series.is_empty:
            window[name] = _resample(series, start_t, parameter.keep)
    return window


def _resample(series: Series, start_t: float, keep: Keep) -> Floats:
    """Keep one real sample of each step: an impact lasts 0.4 s, and an average would hide it."""
    position = series.t - start_t
    step = position.astype(np.intp)
    match keep:
        case "highest":
            merit = series.values
        case "lowest":
            merit = -series.values
        case "largest":
            merit = np.abs(series.values)
        case "nearest":
            merit = -np.abs(position - step - 0.5)
    by_merit = np.lexsort((merit, step))
    best = by_merit[np.append(np.diff(step[by_merit]) > 0, True)]
    steps = np.full(STEPS, np.nan)
    steps[step[best]] = series.values[best]
    return steps
