"""Arithmetic on a recorded signal, in which NaN is a missing sample."""

import numpy as np

from flarewatch.recordings.layout import Wrap
from flarewatch.tables.columns import Floats


def forward_fill(values: Floats, limit: int | None = None) -> Floats:
    """Carry each sample forward over at most `limit` missing ones."""
    flat = values.ravel()
    places = np.arange(flat.size)
    latest = np.maximum.accumulate(np.where(np.isnan(flat), 0, places))
    held = flat[latest]
    if limit is not None:
        held[places - latest > limit] = np.nan
    return held.reshape(values.shape)


def unwrap(values: Floats, wrap: Wrap) -> Floats:
    """Undo overflow.

    Counting overflows alone would carry one miscount through to the landing. So each run between
    jumps takes the count that keeps it within the true range, and continuity only breaks ties.
    """
    result = values.ravel().copy()
    present = np.flatnonzero(~np.isnan(result))
    jumps = np.flatnonzero(np.abs(np.diff(result[present])) > wrap.period / 2) + 1
    previous = None
    for places in np.split(present, jumps) if present.size else ():
        run = result[places]
        fewest = np.floor((wrap.low - run[0]) / wrap.period)
        counts = fewest + np.arange((wrap.high - wrap.low) // wrap.period + 3)
        options = run + wrap.period * counts[:, None]
        outside = ((options < wrap.low) | (options > wrap.high)).sum(axis=1)
        step = np.abs(options[:, 0] - (run[0] if previous is None else previous))
        result[places] = options[np.lexsort((step, outside))[0]]
        previous = result[places[-1]]
    return result.reshape(values.shape)


def median_high(values: Floats) -> float:
    """The median, as one of the values and never a blend of two that disagree."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
