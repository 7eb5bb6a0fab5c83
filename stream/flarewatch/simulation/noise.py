"""Filters that give noise and vibration a physical spectrum."""

import math

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from flarewatch_models.arrays import Array


def smooth_noise(rng: Generator, count: int, memory: float) -> Array:
    """Return low-pass noise of unit variance, with a correlation time of `memory` samples."""
    keep = math.exp(-2 / memory)
    run_in = int(3 * memory)
    white = rng.standard_normal(run_in + count)
    gain = math.sqrt((1 - keep**2) ** 3 / (1 + keep**2))
    return np.asarray(lfilter([gain], [1, -2 * keep, keep**2], white)[run_in:])


def band_pass(drive: Array, cycles_per_sample: float, damping: float) -> Array:
    """Filter `drive` through a resonance, which passes its own frequency and no steady load."""
    angle = 2 * math.pi * cycles_per_sample
    keep = math.exp(-damping * angle)
    gain = (1 - keep**2) / 2
    return np.asarray(lfilter([gain, 0, -gain], [1, -2 * keep * math.cos(angle), keep**2], drive))
