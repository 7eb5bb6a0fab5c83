"""Checks that the normal accelerometer really recorded a landing's impact."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flarewatch.flight.series import Floats, Series, runs_of
from flarewatch.flight.signals import Signals

FULL_RATE_HZ = 7.9
"""An impact lasts under 0.4 s, so a slower recorder may miss its peak."""

_FROZEN = "normal_g was frozen"
_STILL_SAMPLES = 24
# A sound accelerometer is this far out, and a sloping runway adds to it.
_TOLERATED_BIAS_G = 0.03
_FAILED_BIAS_G = 0.5
_BIAS_DRIFT_G = 0.06
_LEAST_BIAS_S = 5
_CHANCE = 1e-5
# A runway shakes an airframe at over 1 Hz. Samples a second apart, however joined, cannot show it.
_LEAST_SHAKING = 0.72
_FEW_CHANGES = 6
# The gentlest landing, or the runway after it, gives twice this.
_FELT_G = 0.05
_SPIKE_G = 0.55
_SPIKE_SHOULDER = 0.25
_CLIPPED_G = 1.5
_DROPOUT_G = (0.5, 0.9)
_IMPACT_S = 0.4
# Gear and tyres together give far less than this, so the load to stop a descent is a lower bound.
_LONGEST_STROKE_FT = 4.0
_GRAVITY_FPS2 = 32.17


class Bias(NamedTuple):
    """What the accelerometer reads over 1 g when the aircraft does not accelerate vertically."""

    measured_g: float
    removed_g: float
    lowest_g: float
    """The lower of that on the approach and on the runway, if it changed in between."""

    def highest_peak_g(self, corrected_g: float) -> float:
        """The most that a reading can stand for, as the error may be an offset or a gain."""
        read_g = corrected_g + self.removed_g
        gain_g = read_g / (1 + self.lowest_g) if self.removed_g else 0.0
        return round(max(corrected_g, read_g - self.lowest_g, gain_g), 3)


def least_peak_g(sink_fpm: float) -> float:
    """The least load that can stop a descent."""
    return 1 + (max(sink_fpm, 0) / 60) ** 2 / (2 * _GRAVITY_FPS2 * _LONGEST_STROKE_FT)


def is_noisy(g: Series) -> bool:
    """Whether it differs from sample to sample, as a computed one may not."""
    return bool(2 * np.count_nonzero(np.diff(g.values)) > len(g.t))


def take_out_spikes(signals: Signals) -> Series:
    """Remove and return the single high samples. A true impact spans several at the full rate."""
    t, values = g = signals["normal_g"]
    is_spike = np.zeros(len(t), bool)
    rate_hz = g.rate_hz() or 0
    if (g.highest() or 0) >= 1 + _SPIKE_G and rate_hz >= FULL_RATE_HZ and is_noisy(g):
        load_g = values - np.median(values)
        is_alone = np.maximum(load_g[:-2], load_g[2:]) < _SPIKE_SHOULDER * load_g[1:-1]
        is_spike[1:-1] = is_alone & (load_g[1:-1] >= _SPIKE_G) & (t[2:] - t[:-2] < 2.5 / rate_hz)
        signals["normal_g"] = g.where(~is_spike)
    return g.where(is_spike)


def mask_stuck(signals: Signals, start_t: float, end_t: float) -> None:
    """Remove what is too steady for a landing: all of it, or a run that noise would not give."""
    t, values = g = signals["normal_g"]
    during = (t >= start_t) & (t <= end_t)
    stuck = np.zeros(len(t), bool)
    if np.count_nonzero(during) >= _STILL_SAMPLES and not np.ptp(values[during]):
        stuck = during
    elif is_noisy(g):
        is_same = np.diff(values) == 0
        least = max(np.log(_CHANCE) / np.log(max(float(is_same.mean()), 0.05)), 4)
        for first, last in runs_of(is_same & during[1:]):
            stuck[first + 1 : last + 1] = last - first >= least
    if stuck.any():
        signals["normal_g"] = g.where(~stuck)
        signals.note_fault(_FROZEN)


def remove_bias(signals: Signals, contact_t: float, roll: tuple[float, float]) -> Bias | None:
    """Measure the bias while the aircraft rolls on the ground, or else on its steady approach."""
    g = signals["normal_g"]
    t, approach_g = g.between(contact_t - 35, contact_t - 5)
    bank = np.radians(np.nan_to_num(signals["roll_deg"].held_at(t)))
    # A turn loads the wing, but a failed roll sensor must not pass for one.
    level = Series(t, approach_g * np.maximum(np.cos(bank), 0.96))
    stretches = (each for each in (g.between(*roll), level) if len(each.t) > _LEAST_BIAS_S)
    found = [float(np.median(s.values)) - 1 for s in stretches if np.ptp(s.t) >= _LEAST_BIAS_S]
    if not found:
        return None
    bias_g, worst_g = round(found[0], 3), max(found, key=abs)
    if abs(worst_g) > _FAILED_BIAS_G:
        signals["normal_g"] = g.between(np.inf, np.inf)
        signals.note_fault(f"normal_g has failed: it reads {1 + worst_g:.2f} g when steady")
        return None
    lowest_g = min(found) if np.ptp(found) > _BIAS_DRIFT_G else bias_g
    if abs(bias_g) < _TOLERATED_BIAS_G:
        return Bias(bias_g, 0.0, lowest_g)
    signals["normal_g"] = Series(g.t, (g.values - bias_g).round(4))
    signals.note_fault(f"normal_g has a bias of {bias_g:+.2f} g, which was removed")
    return Bias(bias_g, bias_g, lowest_g)


def true_rate_hz(g: Series) -> float | None:
    """The rate at which it was sampled, before any export repeated or interpolated its samples."""
    rate_hz = g.rate_hz()
    if rate_hz is None or rate_hz < FULL_RATE_HZ or not np.ptp(g.values):
        return rate_hz
    steps = np.diff(g.values)
    # Rounding bends a straight line by up to two counts.
    rounding_g = 2.01 * min(float(np.diff(np.unique(g.values.round(6))).min(initial=1)), 0.01)
    is_even = np.diff(g.t) < 1.5 / rate_hz
    is_bent = (np.abs(np.diff(steps)) > rounding_g) & is_even[1:] & is_even[:-1]
    rates_hz = [rate_hz, _rate_of_hz(g.t[1:][steps != 0]), _rate_of_hz(g.t[1:-1][is_bent])]
    return min(*rates_hz, 1.0 if _is_smooth(g) else rate_hz)


def _rate_of_hz(changes_t: Floats) -> float:
    """The sample rate that the quickest changes show. A computed pulse has too few to tell."""
    intervals_s = np.sort(np.diff(changes_t))
    if not len(intervals_s) or (len(intervals_s) < _FEW_CHANGES and intervals_s[0] < 0.9):
        return np.inf
    return 1 / float(intervals_s[len(intervals_s) // 4])


def _is_smooth(g: Series) -> bool:
    """Whether it has no quick motion, either at its peak or in the rest of the roll."""
    t = np.arange(g.t[0], g.t[-1], 1 / 8)
    steps = np.diff(g.held_at(t + 1e-3, 0.13))
    bends = np.diff(steps)
    is_known = bends == bends
    is_away = is_known & (np.abs(t[1:-1] - g.t[g.values.argmax()]) > 1)
    return all(
        np.sum(bends[part] ** 2) < _LEAST_SHAKING**2 * np.sum(steps[1:][part] ** 2)
        for part in (is_known, is_away)
    )


def distortion(g: Series, contacts_t: Sequence[float]) -> str | None:
    """How the shape of a landing's samples shows that its peak was lost, if it does."""
    if not is_noisy(g) or (g.rate_hz() or 0) < FULL_RATE_HZ:
        return None
    peak_g = float(g.values.max())
    if peak_g - np.median(g.values) < _FELT_G:
        return "normal g shows nothing of the landing but its own noise"
    if np.count_nonzero(g.values == peak_g) >= (2 if peak_g >= _CLIPPED_G else 4):
        return f"normal g is clipped at {peak_g:.2f} g"
    # A word that overflows reads low just where the load is highest.
    shallow_g, deep_g = _DROPOUT_G
    for t, low_g in zip(*g.where(g.values < min(peak_g - deep_g + 1e-9, 1)), strict=True):
        sides = (g.between(t - _IMPACT_S, t), g.between(t, t + _IMPACT_S))
        lower_g, higher_g = sorted(float(side.values.max()) - low_g for side in sides)
        is_near = any(-1 <= t - contact_t <= 1.5 for contact_t in contacts_t)
        if is_near and lower_g >= shallow_g and higher_g >= deep_g:
            return f"normal g drops to {low_g:.2f} g within the impact"
    return None
