"""A take-off run, and the climb or the stop that follows it."""

from math import inf

import numpy as np

from flarewatch.flight.airports import airport_ahead, runway_heading_deg
from flarewatch.flight.clips import Cut
from flarewatch.flight.gates import fill_heights
from flarewatch.flight.ground import RUN_KT
from flarewatch.flight.measuring import Scene, Watch, measure
from flarewatch.flight.sections import Section
from flarewatch.flight.series import Series
from flarewatch.flight.signals import Signals

_LEAST_RUN_S = 2
_SCREEN_FT = 35
# Taxiing needs under half of the fan's speed, and even a derated take-off over three quarters.
_TAKEOFF_N1_PCT = 60
_EXPECTED = ("radio_alt_ft", "cas_kt", "pitch_deg", "roll_deg")


def study_takeoff(cut: Cut, watch: Watch) -> Section | None:
    """None if the clip shows neither a lift-off nor a stop from take-off thrust."""
    signals = Signals(cut.frames)
    if not len(signals.seconds):
        return None
    start_t, end_t = float(signals.seconds[0]), float(signals.seconds[-1]) + 1
    fill_heights(signals, start_t, start_t + 5)
    lift_off_t, is_exact = _lift_off(signals) if cut.has_flown else (None, False)
    marks: dict[str, float | None] = {"start": start_t, "end": end_t}
    if lift_off_t is not None:
        t = lift_off_t
        marks |= _climb_marks(signals["height_ft"].between(t, inf), t, end_t)
        # Pitch rises 3 degrees a second here, so it can be read only at an exact time.
        marks["unstick"] = t if is_exact else None
    elif cut.ends_on_ground and (fastest_t := _fastest(signals)) is not None:
        t = fastest_t
        marks |= {"rejected": end_t, "run_end": end_t}
    else:
        return None

    section = measure(signals, Scene("takeoff", t, marks), watch)
    section.outcome = "rejected" if lift_off_t is None else "airborne"
    section.airport = airport_ahead(signals, t)
    section.heading_deg = runway_heading_deg(signals, start_t, t)
    section.degraded = [f"{name} is missing" for name in _EXPECTED if signals[name].is_empty]
    section.degraded += signals.faults
    return section


def _lift_off(signals: Signals) -> tuple[float | None, bool]:
    """When the wheels left the runway, and whether that is known to within a second."""
    clear_t = _climbing_through(signals["height_ft"], 3 * _SCREEN_FT) or inf

    def leaving(name: str, level: float, upwards: int) -> float | None:
        series = signals[name].between(-inf, clear_t)
        down = (upwards * (series.values - level) <= 0).nonzero()[0]
        if not len(down) or down[-1] + 1 == len(series.t):
            return None
        before_t, after_t = series.t[down[-1] : down[-1] + 2].tolist()
        return float(before_t + after_t) / 2 if after_t - before_t <= 4 else None

    if switch_t := leaving("main_gear_on_ground", 0.5, -1):
        return switch_t, True
    # An antenna that reads below zero is far ahead of the wheels, and rises early in the rotation.
    runway_ft = signals["radio_alt_ft"].at(float(signals.seconds[0])) or 0
    radio_t = leaving("radio_alt_ft", 3 + abs(runway_ft) * 0.7, 1)
    times = (radio_t, leaving("on_ground", 0.5, -1), leaving("height_ft", 10, 1))
    return min(filter(None, times), default=None), radio_t is not None


def _climb_marks(height: Series, lift_off_t: float, end_t: float) -> dict[str, float | None]:
    marks: dict[str, float | None] = {"lift_off": lift_off_t, "run_end": lift_off_t}
    # An aircraft that comes straight back is on approach from its highest point on.
    top_t = end_t if height.is_empty else float(height.t[height.values.argmax()])
    for gate_ft in (_SCREEN_FT, 400, 1000):
        marks[str(gate_ft)] = _climbing_through(height, gate_ft)
        marks[f"to_{gate_ft}"] = marks[str(gate_ft)] or top_t
    return marks


def _climbing_through(height: Series, gate_ft: float) -> float | None:
    above = height.values > gate_ft
    stays = (above[:-1] & above[1:]).nonzero()[0]
    return float(height.t[stays[0]]) if len(stays) else None


def _fastest(signals: Signals) -> float | None:
    """When a run peaked, unless it was a wild sample or a fast taxi along the runway."""
    speed = signals["speed_kt"]
    fast_t = speed.t[speed.values >= RUN_KT - 10]
    n1_pct = signals["n1_pct"].highest()
    if not len(fast_t) or np.ptp(fast_t) < _LEAST_RUN_S or (n1_pct or inf) < _TAKEOFF_N1_PCT:
        return None
    return float(speed.t[speed.values.argmax()])
