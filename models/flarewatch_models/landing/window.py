"""A landing's window, and a batch of windows as one array."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Window = Mapping[str, Array]
"""Forty one-second steps of each recorded parameter. NaN is a missing step."""

STEPS = 40
CONTACT = 29
"""The step that is centred on first contact."""

CHANNELS = (
    "radio_alt_ft",
    "pressure_alt_ft",
    "vertical_speed_fpm",
    "cas_kt",
    "groundspeed_kt",
    "vref_kt",
    "normal_g",
    "lateral_g",
    "pitch_deg",
    "roll_deg",
    "flap_deg",
    "glideslope_dots",
    "n1_pct",
    "main_gear_on_ground",
)
"""The parameters that the model reads."""


def stack(windows: Sequence[Window]) -> dict[str, Array]:
    """For each channel, one row a landing. Whatever is absent or infinite becomes NaN."""
    batch = np.full((len(CHANNELS), len(windows), STEPS), np.nan)
    for row, window in enumerate(windows):
        for channel, name in enumerate(CHANNELS):
            if name not in window:
                continue
            if len(window[name]) != STEPS:
                raise ValueError(f"{name} has {len(window[name])} steps; a window has {STEPS}")
            batch[channel, row] = window[name]
    batch[np.isinf(batch)] = np.nan
    return dict(zip(CHANNELS, batch, strict=True))
