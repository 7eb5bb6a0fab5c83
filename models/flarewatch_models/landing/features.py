"""What the model sees of a window. A new feature is one row of `FEATURES`.

Features must mean the same on any aircraft. So heights are above the reading at contact, and
speeds are relative to Vref or to the approach itself. Every operation stays within a row, so a
landing's features never depend on its batch. A feature with nothing to go on is NaN.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from flarewatch_models.landing.window import CONTACT, STEPS, Array, Window, stack

M_PER_S_PER_KT = 0.514444
THRESHOLD_HEIGHT_FT = 50.0

# On an ordinary approach these start at about 330 ft, 130 ft, 40 ft and 3 ft.
APPROACH = slice(0, 16)
SHORT_FINAL = slice(16, 23)
FLARE = slice(23, CONTACT)
IMPACT = slice(CONTACT - 1, CONTACT + 3)
THRESHOLD = slice(20, 23)
BEFORE_FLARE = slice(0, FLARE.start)
AIRBORNE = slice(0, CONTACT)
ON_RUNWAY = slice(CONTACT - 2, STEPS)
AFTER_IMPACT = slice(CONTACT + 2, STEPS)


def _highest(steps: Array) -> Array:
    return np.asarray(np.fmax.reduce(steps, axis=1))


def _lowest(steps: Array) -> Array:
    return np.asarray(np.fmin.reduce(steps, axis=1))


def _spread(steps: Array) -> Array:
    return _highest(steps) - _lowest(steps)


def _mean(steps: Array) -> Array:
    known = ~np.isnan(steps)
    # A running sum adds in one order, whatever the shape of the batch.
    return np.asarray(np.where(known, steps, 0.0).cumsum(axis=1)[:, -1] / known.sum(axis=1))


def _either(first: Array, second: Array) -> Array:
    return np.where(np.isnan(first), second, first)


def _above_contact(altitude_ft: Array) -> Array:
    at_contact_ft = _either(altitude_ft[:, CONTACT], altitude_ft[:, CONTACT + 1])
    return altitude_ft - at_contact_ft[:, None]


def _loss_fpm(height_ft: Array) -> Array:
    """The descent rate over each four seconds."""
    return np.asarray((height_ft[:, :-4] - height_ft[:, 4:]) * 15)


class Signals:
    """The series that several features share, one row a landing."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self.recorded = recorded = stack(windows)
        self.g = recorded["normal_g"]
        self.cas_kt = recorded["cas_kt"]
        self.pitch_deg = recorded["pitch_deg"]
        self.bank_deg = np.abs(recorded["roll_deg"])
        self.sink_fpm = -recorded["vertical_speed_fpm"]
        self.over_vref_kt = self.cas_kt - _highest(recorded["vref_kt"])[:, None]
        self.speed_kt = _either(recorded["groundspeed_kt"], self.cas_kt)
        self.radio_ft = _above_contact(recorded["radio_alt_ft"])
        pressure_ft = _above_contact(recorded["pressure_alt_ft"])
        self.height_ft = _either(self.radio_ft, pressure_ft)
        # Uneven ground under the approach moves the radio height by 100 ft or more.
        self.height_loss_fpm = _either(_loss_fpm(pressure_ft), _loss_fpm(self.radio_ft))
        self.entry_ft = _either(_mean(pressure_ft[:, :3]), _mean(self.radio_ft[:, :3]))
        self.approach_pitch_deg = _mean(self.pitch_deg[:, APPROACH])
        self.approach_cas_kt = _mean(self.cas_kt[:, APPROACH])
        self.peak_g = _highest(self.g[:, ON_RUNWAY])
        self.peak_pitch_deg = _highest(self.pitch_deg[:, ON_RUNWAY])
        self.float_s = self._time_from_threshold_s()

    def _time_from_threshold_s(self) -> Array:
        """From the last step above 50 ft, less the time taken to sink to 50 ft, to contact."""
        height_ft = self.height_ft[:, AIRBORNE]
        steps = np.arange(CONTACT)
        last = np.where(height_ft >= THRESHOLD_HEIGHT_FT, steps, 0).max(axis=1, initial=0)
        rows = np.arange(len(last))
        above_ft, below_ft = height_ft[rows, last], self.height_ft[rows, last + 1]
        share = (above_ft - THRESHOLD_HEIGHT_FT) / (above_ft - below_ft)
        return np.asarray(CONTACT - last - np.clip(share, 0, 1))


class Feature(NamedTuple):
    """One input of the model."""

    name: str
    unit: str
    compute: Callable[[Signals], Array]
    worse: int = 1
    """1 if more can only be worse, -1 if less can only be worse, 0 if either can."""


def _float_distance_m(s: Signals) -> Array:
    distance_m: Array = s.float_s * _mean(s.speed_kt[:, FLARE]) * M_PER_S_PER_KT
    return distance_m


def _gear_unloaded_s(s: Signals) -> Array:
    switch = s.recorded["main_gear_on_ground"][:, CONTACT : CONTACT + 7]
    return np.asarray(_mean(np.fmax.accumulate(switch, axis=1) - switch) * switch.shape[1])


def _rebound_ft(s: Signals) -> Array:
    """The highest point after contact from which the aircraft came down again."""
    height_ft = s.radio_ft[:, CONTACT:]
    lowest_later_ft = np.fmin.accumulate(height_ft[:, ::-1], axis=1)[:, ::-1]
    return _highest(height_ft - np.maximum(lowest_later_ft, 0))


FEATURES = (
    Feature("peak_g", "g", lambda s: s.peak_g),
    Feature("peak_over_approach_g", "g", lambda s: s.peak_g - _mean(s.g[:, APPROACH])),
    Feature("later_peak_g", "g", lambda s: _highest(s.g[:, AFTER_IMPACT])),
    Feature("lateral_g", "g", lambda s: _highest(np.abs(s.recorded["lateral_g"][:, IMPACT]))),
    Feature("approach_sink", "ft/min", lambda s: _highest(s.sink_fpm[:, APPROACH])),
    Feature("peak_sink", "ft/min", lambda s: _highest(s.sink_fpm[:, AIRBORNE])),
    Feature("contact_sink", "ft/min", lambda s: _mean(s.sink_fpm[:, CONTACT - 1 : CONTACT + 1])),
    Feature("peak_height_loss", "ft/min", lambda s: _highest(s.height_loss_fpm[:, BEFORE_FLARE])),
    Feature("final_sink", "ft/min", lambda s: _mean(s.sink_fpm[:, BEFORE_FLARE])),
    Feature("entry_height", "ft", lambda s: s.entry_ft, 0),
    Feature("height_1s_before", "ft", lambda s: s.radio_ft[:, CONTACT - 1]),
    Feature("height_2s_before", "ft", lambda s: s.radio_ft[:, CONTACT - 2]),
    Feature("float_time", "s", lambda s: s.float_s),
    Feature("float_distance", "m", _float_distance_m),
    Feature("rebound", "ft", _rebound_ft),
    Feature("gear_unloaded", "s", _gear_unloaded_s),
    Feature("peak_pitch", "deg", lambda s: s.peak_pitch_deg, 0),
    Feature("pitch_rise", "deg", lambda s: s.peak_pitch_deg - s.approach_pitch_deg, 0),
    Feature("approach_pitch", "deg", lambda s: s.approach_pitch_deg, 0),
    Feature("pitch_spread", "deg", lambda s: _spread(s.pitch_deg[:, BEFORE_FLARE])),
    Feature("short_final_bank", "deg", lambda s: _highest(s.bank_deg[:, SHORT_FINAL])),
    Feature("low_bank", "deg", lambda s: _highest(s.bank_deg[:, FLARE.start : IMPACT.stop])),
    Feature("contact_bank", "deg", lambda s: _highest(s.bank_deg[:, IMPACT])),
    Feature("most_over_vref", "kt", lambda s: _highest(s.over_vref_kt[:, BEFORE_FLARE])),
    Feature("least_over_vref", "kt", lambda s: _lowest(s.over_vref_kt[:, BEFORE_FLARE]), -1),
    Feature("threshold_over_vref", "kt", lambda s: _mean(s.over_vref_kt[:, THRESHOLD]), 0),
    Feature("speed_spread", "kt", lambda s: _spread(s.cas_kt[:, BEFORE_FLARE])),
    Feature("speed_gain", "kt", lambda s: _mean(s.cas_kt[:, THRESHOLD]) - s.approach_cas_kt, 0),
    Feature("flap_travel", "deg", lambda s: _spread(s.recorded["flap_deg"][:, AIRBORNE])),
    Feature("n1_spread", "%", lambda s: _spread(s.recorded["n1_pct"][:, BEFORE_FLARE])),
    Feature(
        "glideslope",
        "dots",
        lambda s: _highest(np.abs(s.recorded["glideslope_dots"][:, : APPROACH.stop - 4])),
    ),
)

DIRECT = frozenset(
    (
        "peak_g",
        "peak_sink",
        "float_distance",
        "rebound",
        "peak_pitch",
        "low_bank",
        "most_over_vref",
        "least_over_vref",
        "flap_travel",
    )
)
"""The features that measure a fault itself."""

UNITS = {feature.name: feature.unit for feature in FEATURES}


def feature_table(windows: Sequence[Window]) -> Array:
    """One row a window, one column a feature."""
    table = np.empty((len(windows), len(FEATURES)))
    with np.errstate(invalid="ignore", divide="ignore"):
        signals = Signals(windows)
        for column, feature in enumerate(FEATURES):
            table[:, column] = feature.compute(signals)
    return table
