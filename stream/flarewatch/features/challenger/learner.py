"""The challenger: River's logistic regression, on the frozen score and on ramps of measurements.

It starts as a copy of the frozen model, so it has only the difference to learn. A limit that
analysts apply is a step in one measurement, which a few ramps can draw.
"""

from array import array
from collections.abc import Mapping
from math import isfinite, log
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from river.linear_model import LogisticRegression

# A round centre and spread for jet transports. They only place the ramps, and being fixed they keep
# a weight's meaning for ever. Waiting landings are stored in this order: add rows at the end.
SCALES = {
    "over_approach_speed_at_1000_kt": (0, 5),
    "over_approach_speed_at_500_kt": (0, 4),
    "over_approach_speed_at_50_kt": (0, 4),
    "touchdown_over_vref_kt": (-6, 4),
    "sink_rate_1000_to_500_fpm": (850, 120),
    "sink_rate_500_to_50_fpm": (850, 120),
    "bank_1000_to_500_deg": (4, 3),
    "bank_500_to_50_deg": (4, 2),
    "bank_below_50_deg": (2, 1.1),
    "glideslope_deviation_dots": (0.7, 0.4),
    "localizer_deviation_dots": (0.2, 0.2),
    "gear_down_height_ft": (1200, 200),
    "flap_set_height_ft": (1200, 200),
    "tailwind_kt": (-4, 4.5),
    "crosswind_kt": (4, 4),
    "flare_distance_m": (580, 120),
    "peak_g": (1.27, 0.1),
    "peak_lateral_g": (0.1, 0.05),
    "touchdown_sink_rate_fpm": (150, 80),
    "touchdown_pitch_deg": (4.5, 1.2),
    "bounces": (0, 0.4),
}
_STEPS_PER_SPREAD = 16
_KNOTS = (1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 6)
_RAMP = 0.5
_RATE = 0.25
"""A power of two, so that `_model_with` is exact."""
_LEAST_CHANCE = 0.02
"""The frozen model is never taken as surer than this, so that it can be overruled."""
_LOGIT_SCALE = 3.0
FIRST_WEIGHTS = {"frozen": _LOGIT_SCALE}


def quantise(measurements: Mapping[str, float | None]) -> bytes:
    """The measurements in one byte each. A missing one is the centre, where no ramp has begun."""
    codes = array("b")
    for name, (centre, spread) in SCALES.items():
        value = measurements.get(name)
        steps = 0 if value is None else (value - centre) / spread * _STEPS_PER_SPREAD
        codes.append(round(max(-127, min(steps, 127))) if isfinite(steps) else 0)
    return codes.tobytes()


def features_of(score: float, quantised: bytes) -> dict[str, float]:
    score = max(_LEAST_CHANCE, min(score, 1 - _LEAST_CHANCE))
    features = {"frozen": log(score / (1 - score)) / _LOGIT_SCALE, "bias": 0.5}
    for name, code in zip(SCALES, array("b", quantised), strict=False):
        away, side = abs(code) / _STEPS_PER_SPREAD, "+" if code > 0 else "-"
        for knot in _KNOTS:
            if away <= knot:
                break
            features[f"{name}{side}{knot}"] = min((away - knot) / _RAMP, 1.0)
    return features


class Learner:
    """The online model. Its whole state is `weights`, which any release of River can take up."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._model = _model_with(weights)

    @property
    def weights(self) -> dict[str, float]:
        return {str(name): float(weight) for name, weight in self._model.weights.items()}

    def learn(self, features: Mapping[str, float], is_abnormal: bool) -> float:
        """Returns the chance that it gave the landing before it learned the answer."""
        chance = float(self._model.predict_proba_one(dict(features.items()))[True])
        self._model.learn_one(dict(features.items()), is_abnormal)
        return chance

    def unlearn(self, features: Mapping[str, float], is_abnormal: bool, chance: float) -> None:
        """Take back the step that `learn` made when it returned `chance`."""
        weights = self.weights
        for name, value in features.items():
            weights[name] = weights.get(name, 0.0) - _RATE * (is_abnormal - chance) * value
        self._model = _model_with(weights)


def _model_with(weights: Mapping[str, float]) -> "LogisticRegression":
    """A regression with these weights. River has no setter, but one step from zero sets them."""
    # Importing River takes most of a second, which only a verdict should cost.
    from river import linear_model, optim

    model = linear_model.LogisticRegression(optim.SGD(_RATE), intercept_lr=0.0)
    model.learn_one(dict(weights.items()), True, w=2 / _RATE)
    return model
