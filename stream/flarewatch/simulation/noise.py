"""Random signals that change at a physical pace."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

Array = NDArray[np.float64]


def wander(rng: Generator, count: int, memory: float) -> Array:
    """A smooth signal of unit variance that forgets its past in about `memory` samples."""
    keep = math.exp(-2 / memory)
    run_in = int(3 * memory)
    white = rng.standard_normal(run_in + count)
    gain = math.sqrt((1 - keep**2) ** 3 / (1 + keep**2))
    return np.asarray(lfilter([gain], [1, -2 * keep, keep**2], white)[run_in:])


def ring(drive: Array, cycles_per_sample: float, damping: float) -> Array:
    """The part of `drive` that a resonance passes: all at its frequency, none of a steady load."""
    angle = 2 * math.pi * cycles_per_sample
    keep = math.exp(-damping * angle)
    gain = (1 - keep**2) / 2
    return np.asarray(lfilter([gain, 0, -gain], [1, -2 * keep * math.cos(angle), keep**2], drive))
