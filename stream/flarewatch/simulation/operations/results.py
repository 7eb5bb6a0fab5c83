"""Simulated landing results, made without flying: measurements drawn with lifelike shapes."""

from typing import Any

import numpy as np

from flarewatch.records.outputs import Landing, record_id
from flarewatch_models.arrays import Array

THRESHOLD = 0.34


def draw_measurements(rng: np.random.Generator, count: int) -> dict[str, Array]:
    """Draw a narrow-body's ordinary landings with their `score`: skewed, correlated and coarse."""

    def normal(mean: float = 0, sd: float = 1) -> Array:
        return rng.normal(mean, sd, count)

    def skewed(mean: float) -> Array:
        return rng.gamma(2, mean / 2, count)

    vref_kt, fast_kt, gusts = normal(138, 4), skewed(2.4) - 2.4, skewed(1)
    firmness, tailwind_kt = normal(), normal(-4, 4)
    at_500_kt, at_50_kt = fast_kt + normal(0.9, 1.8), 0.7 * fast_kt + normal(0.1, 1.8)
    at_contact_kt = 0.8 * at_50_kt + normal(-2.2, 1.8)
    sink_fpm = 755 + 5 * tailwind_kt + 65 * rng.standard_t(6, count)
    flare_m = 480 * np.exp(normal(0, 0.16) + 0.02 * at_50_kt - 0.05 * firmness)
    return {
        "over_approach_speed_at_500_kt": at_500_kt.round(),
        "sink_rate_at_500_fpm": (sink_fpm / 16).round() * 16,
        "n1_at_500_pct": (normal(54, 3.2) + 0.4 * (vref_kt - 138)).round(),
        "glideslope_at_500_dots": (0.14 * rng.standard_t(4, count)).round(2),
        "localizer_at_500_dots": (0.06 * rng.standard_t(3, count)).round(2),
        "sink_rate_500_to_50_fpm": (np.maximum(sink_fpm, 740) + 45 * gusts + skewed(40)).round(),
        "tailwind_kt": np.minimum(tailwind_kt, 7.5).round(1),
        "cas_at_50_kt": (vref_kt + 5 + at_50_kt).round(),
        "over_approach_speed_at_50_kt": at_50_kt.round(),
        "flare_distance_m": flare_m.round(),
        "bank_below_50_deg": (0.5 + 0.6 * gusts + skewed(0.6)).round(1),
        "peak_g": (1 + 0.32 * np.exp(0.2 * firmness + normal(0, 0.12))).round(3),
        "peak_lateral_g": (0.03 + 0.02 * gusts + skewed(0.04)).round(3),
        "touchdown_sink_rate_fpm": (120 * np.exp(0.25 * firmness + normal(0, 0.45))).round(),
        "touchdown_pitch_deg": (normal(4.2, 0.58) - 0.12 * at_contact_kt).round(1),
        "touchdown_cas_kt": (vref_kt + at_contact_kt).round(),
        "touchdown_over_vref_kt": at_contact_kt.round(),
        "touchdown_n1_pct": (27 + rng.lognormal(0.9, 0.8, count)).round(),
        "roll_out_m": (normal(1150, 160) + 12 * (at_contact_kt + tailwind_kt)).round(),
        "invalid_samples_pct": (skewed(3) * (rng.random(count) < 0.06)).round(1),
        "score": (1 / (1 + np.exp(normal(5.2, 1) - 0.6 * firmness))).round(4),
    }


def landing_of(tail: str, t: float, values: dict[str, float | None], **fields: Any) -> Landing:
    """Build a full-stop landing with these measurements and this `score`."""
    measurements = dict(values)
    score = measurements.pop("score", None)
    return Landing(
        id=record_id("landing", "simulated", tail, t),
        tail=tail,
        t=t,
        measurements=measurements,
        degraded=[],
        outcome="full_stop",
        bounces=0,
        peak_g=measurements.get("peak_g"),
        score=score,
        threshold=THRESHOLD,
        anomalous=score is not None and score >= THRESHOLD,
        inspection="not_indicated",
        reasons=[],
        cues={},
        model_version="simulated",
        **fields,
    )
