"""What is measured on every landing. A value is None if its inputs were not recorded."""

from flarewatch.flight.contacts import Contacts
from flarewatch.flight.signals import Series, Signals
from flarewatch.flight.window import AFTER_S, BEFORE_S

Measurements = dict[str, float | None]


def measure_landing(signals: Signals, contacts: Contacts) -> Measurements:
    """Measure from the samples as recorded, not from the resampled window."""
    first_t, last_t = contacts.times[0], contacts.times[-1]
    end_t = min(last_t + AFTER_S, contacts.lift_off_t or last_t + AFTER_S)
    normal_g = signals["normal_g"]
    impact_g = normal_g.between(first_t - 2, end_t)
    sink = signals["vertical_speed_fpm"]
    frames = Series(signals.seconds, signals.seconds)
    values = {
        "peak_g": impact_g.highest(),
        "g_rate_hz": impact_g.rate_hz(),
        "impact_gap_s": max(normal_g.longest_gap_s(t - 1, t + 2) for t in contacts.times),
        "roll_out_gap_s": frames.longest_gap_s(first_t, end_t),
        "peak_lateral_g": signals["lateral_g"].between(first_t - 2, end_t).largest(),
        "touchdown_sink_rate_fpm": _negated(sink.between(first_t - 0.5, first_t).lowest()),
        "final_sink_rate_fpm": _negated(sink.between(first_t - BEFORE_S, first_t).lowest()),
        "touchdown_pitch_deg": signals["pitch_deg"].between(first_t - 1, last_t + 2).highest(),
        "touchdown_bank_deg": signals["roll_deg"].between(first_t - 1, last_t + 1).largest(),
        "touchdown_cas_kt": signals["cas_kt"].at(first_t),
        "touchdown_groundspeed_kt": signals["groundspeed_kt"].at(first_t),
        "landing_weight_kg": signals["gross_weight_kg"].at(first_t, within_s=64),
    }
    return {name: None if value is None else round(value, 3) for name, value in values.items()}


def _negated(value: float | None) -> float | None:
    return None if value is None else 0.0 - value
