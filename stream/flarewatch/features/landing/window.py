"""The landing window: 40 one-second steps, from 29 s before first contact to 10 s after.

The model is shown the same steps after a lead-in, which together make a landing's history.
"""

from collections.abc import Iterable

import numpy as np

from flarewatch.flight.series import Floats, Series
from flarewatch.flight.signals import Signals
from flarewatch.records.parameters import PARAMETERS, Resampling
from flarewatch_models.landing import history

BEFORE_S = 29
AFTER_S = 10
STEPS = BEFORE_S + 1 + AFTER_S

Window = dict[str, Floats]
"""Steps by parameter. A step with no sample is NaN; a parameter with none at all is absent."""


def resample_history(
    signals: Signals, contact_t: float, names: Iterable[str] = PARAMETERS
) -> Window:
    """Resample the recorded parameters, with the lead-in."""
    found = {name: resample(signals[name], contact_t, PARAMETERS[name].keep) for name in names}
    return {name: steps for name, steps in found.items() if steps is not None}


def window_of(steps: Window) -> Window:
    """A history without its lead-in. Step 29 is the second centred on first contact."""
    window = {name: values[history.WINDOW] for name, values in steps.items()}
    return {name: v for name, v in window.items() if np.count_nonzero(v == v)}


def resample(series: Series, contact_t: float, keep: Resampling) -> Floats | None:
    """Keep one real sample of each step: an impact lasts 0.4 s, and an average would hide it."""
    start_t = contact_t - history.CONTACT - 0.5
    t, values = series.between(start_t, start_t + history.STEPS - 1e-3)
    if not len(t):
        return None
    position = t - start_t
    step = position.astype(np.intp)
    steps = np.full(history.STEPS, np.nan)
    if not np.count_nonzero(step[1:] == step[:-1]):
        steps[step] = values
        return steps
    match keep:
        case "highest":
            merit = values
        case "lowest":
            merit = -values
        case "largest":
            merit = np.abs(values)
        case "nearest":
            merit = -np.abs(position - step - 0.5)
    best_merit = np.full(history.STEPS, -np.inf)
    np.maximum.at(best_merit, step, merit)
    is_best = merit == best_merit[step]
    # Of equal samples, the last is assigned last, and stands.
    steps[step[is_best]] = values[is_best]
    return steps
