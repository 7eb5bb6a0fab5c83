"""Arithmetic along the steps of each history. NaN is skipped, and no row affects another."""

import numpy as np

from flarewatch_models.arrays import Array, Flags
from flarewatch_models.landing.history import CONTACT, STEPS

SECONDS = np.arange(STEPS) - CONTACT
"""Each step's time from contact."""


def during(first_s: int, last_s: int) -> Flags:
    return (first_s <= SECONDS) & (last_s >= SECONDS)


def only(kept: Flags, series: Array) -> Array:
    return np.where(kept, series, np.nan)


def at(second: int, series: Array) -> Array:
    """Keep one step of a series, or place a column of single values at that step."""
    return only(during(second, second), series)


def coalesce(first: Array, second: Array) -> Array:
    return np.where(np.isnan(first), second, first)


def highest(series: Array) -> Array:
    return np.asarray(np.fmax.reduce(series, axis=1, keepdims=True))


def mean(series: Array) -> Array:
    known = ~np.isnan(series)
    # A running sum adds in one order, whatever the shape of the batch.
    total = np.where(known, series, 0.0).cumsum(axis=1)[:, -1:]
    return np.asarray(total / known.sum(axis=1, keepdims=True))


def ago(seconds: int, series: Array) -> Array:
    earlier = np.full_like(series, np.nan)
    earlier[:, seconds:] = series[:, :-seconds]
    return earlier


def latest(series: Array) -> Array:
    """Return the last known value."""
    last = STEPS - 1 - np.isnan(series[:, ::-1]).argmin(axis=1, keepdims=True)
    return np.take_along_axis(series, last, axis=1)
