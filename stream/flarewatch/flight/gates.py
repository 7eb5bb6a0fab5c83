"""The heights of an approach, and the moments at which its gates were passed."""

from math import inf

import numpy as np

from flarewatch.flight.measurements import Part
from flarewatch.flight.measuring import Scene
from flarewatch.flight.series import Series
from flarewatch.flight.signals import Signals

_BANDS_FT: dict[Part, tuple[float, int]] = {
    "upper": (1500, 1000),
    "middle": (1000, 500),
    "final": (500, 50),
}
_LONGEST_STEP_S = 4
_LATE_START_FT = 100


def fill_heights(signals: Signals, start_t: float, end_t: float) -> None:
    """Where radio height is missing, use pressure altitude over that of this ground roll."""
    radio, altitude = signals["radio_alt_ft"], signals["pressure_alt_ft"]
    runway = altitude.between(start_t, end_t).values
    missing = np.isnan(radio.held_at(altitude.t, 2))
    if not len(runway) or not missing.any():
        return
    t = np.concatenate((radio.t, altitude.t[missing]))
    values = np.concatenate((radio.values, altitude.values[missing] - np.median(runway)))
    order = t.argsort()
    signals["height_ft"] = Series(t[order], values[order])


def descent_through(height: Series, gate_ft: float) -> float | None:
    """The last time that the height fell through a gate, unless that was in a gap."""
    above = (height.values > gate_ft).nonzero()[0]
    if not len(above) or above[-1] == len(height.t) - 1:
        return None
    pair = slice(above[-1], above[-1] + 2)
    (before_t, after_t), (high_ft, low_ft) = height.t[pair].tolist(), height.values[pair].tolist()
    if after_t - before_t > _LONGEST_STEP_S:
        return None
    return float(before_t + (after_t - before_t) * (high_ft - gate_ft) / (high_ft - low_ft))


def approach_scene(signals: Signals, part: Part, lowest_t: float) -> Scene | None:
    """One band of an approach that went no further than `lowest_t`, if that reached the band."""
    top_ft, bottom_ft = _BANDS_FT[part]
    height = signals["height_ft"].between(-inf, lowest_t)
    top_t = _reaching(height, top_ft)
    if top_t is None:
        return None
    bottom_t = _reaching(height, bottom_ft) or lowest_t
    marks = {
        "top": top_t,
        "bottom": bottom_t,
        "lowest": lowest_t,
        "to_200": min(_reaching(height, 200) or lowest_t, bottom_t),
        "100": descent_through(height, 100),
        str(bottom_ft): descent_through(height, bottom_ft),
    }
    is_late = part != "upper" and (height.at(top_t) or 0) < top_ft - _LATE_START_FT
    return Scene(part, bottom_t, marks, starts_late=is_late)


def _reaching(height: Series, gate_ft: float) -> float | None:
    """The first sample of those that stay below a gate."""
    above = (height.values > gate_ft).nonzero()[0]
    index = above[-1] + 1 if len(above) else 0
    return float(height.t[index]) if index < len(height.t) else None
