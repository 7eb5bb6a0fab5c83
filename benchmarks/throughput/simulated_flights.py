"""Simulated whole flights, built around the demo's arrivals, for when there are no real ones.

Each phase lasts about as long as it does on average in the four DASHlink flights.
"""

import msgspec
import numpy as np

from flarewatch.recordings import read
from flarewatch.records.inputs import Feed
from flarewatch.simulation import DEMO_FLEET
from flarewatch.topics.replay import templates_of

_RADIO_TOP_FT = 5_450
_BURN_KGH_A_PCT = 35
_NAMES = ("radio_alt_ft", "groundspeed_kt", "cas_kt", "pitch_deg", "n1_pct", "flap_deg")
# The second, then the values of `_NAMES`. Straight lines join the rows.
_OUTBOUND = (
    (0, 0, 0, 0, 0, 22, 0),
    (250, 0, 0, 0, 0, 22, 5),
    (270, 0, 14, 0, 0, 28, 5),
    (600, 0, 14, 0, 0, 28, 5),
    (626, 0, 145, 145, 0, 95, 5),
    (629, 0, 155, 155, 8, 95, 5),
    (660, 1_200, 170, 168, 15, 93, 5),
    (760, 5_000, 270, 250, 7, 90, 0),
    (1_500, 28_000, 440, 290, 3, 90, 0),
    (2_920, 28_000, 440, 290, 2, 82, 0),
    (3_850, 3_000, 200, 190, 1, 40, 5),
)
_JOINS_S = 4_030
_INBOUND = ((25, 0, 14, 0, 0, 25, 0), (260, 0, 14, 0, 0, 25, 0), (280, 0, 0, 0, 0, 22, 0))
_PARKED_S = 400
_SCATTER = {
    "groundspeed_kt": 0.1,
    "cas_kt": 0.3,
    "pitch_deg": 0.03,
    "normal_g": 0.008,
    "n1_pct": 0.05,
    "fuel_flow_kgh": 4,
}

Fields = dict[str, object]


def whole_flights() -> list[bytes]:
    rng, loop = np.random.default_rng(0), []
    for plan in templates_of(read(DEMO_FLEET)):
        arrival = [each.rest for each in plan if each.feed is Feed.FRAMES]
        first, last = (msgspec.json.decode(b"{" + arrival[at][1:]) for at in (0, -1))
        joint = (_JOINS_S, *(_level(first, name) for name in _NAMES))
        before = _follow([*_OUTBOUND, joint], _JOINS_S, first, rng)
        rolling = (0, 0, *(_level(last, name) for name in _NAMES[1:]))
        loop += before + arrival + _follow([rolling, *_INBOUND], _PARKED_S, last, rng)
    return loop


def _follow(
    rows: list[tuple], seconds: int, model: Fields, rng: np.random.Generator
) -> list[bytes]:
    """Frames along some rows, with the parameters and sample rates of a model frame."""
    t, (at, *table) = np.arange(seconds), zip(*rows, strict=True)
    columns = {name: np.interp(t, at, values) for name, values in zip(_NAMES, table, strict=True)}
    height_ft = columns["radio_alt_ft"]
    field_ft = _level(model, "pressure_alt_ft") - _level(model, "radio_alt_ft")
    flow_kgh = _BURN_KGH_A_PCT * columns["n1_pct"]
    burnt_kg = np.cumsum(flow_kgh) / 3600
    to_burn_kg = burnt_kg[-1] - burnt_kg if height_ft.any() else -burnt_kg
    columns |= {
        "radio_alt_ft": np.minimum(height_ft, _RADIO_TOP_FT),
        "pressure_alt_ft": field_ft + height_ft,
        "vertical_speed_fpm": 60 * np.gradient(height_ft),
        "mach": columns["groundspeed_kt"] / 620,
        "sat_c": 15 - height_ft / 500,
        "normal_g": np.ones(seconds),
        "fuel_flow_kgh": flow_kgh,
        "fuel_qty_kg": _level(model, "fuel_qty_kg") + to_burn_kg,
        "gross_weight_kg": _level(model, "gross_weight_kg") + to_burn_kg,
        "on_ground": height_ft == 0,
        "main_gear_on_ground": height_ft == 0,
        "gear_down": height_ft < 2_000,
    }
    samples = {
        name: _sample(column, model[name], _SCATTER.get(name, 0), rng)
        for name, column in columns.items()
        if name in model
    }
    frames = (
        model | dict(zip(samples, row, strict=True)) for row in zip(*samples.values(), strict=True)
    )
    return [b"," + msgspec.json.encode(frame)[1:] for frame in frames]


def _sample(column: np.ndarray, like: object, scatter: float, rng: np.random.Generator) -> list:
    values = np.repeat(column[:, None], len(like), axis=1) if isinstance(like, list) else column
    if values.dtype == bool:
        return values.tolist()
    return (values + (values != 0) * rng.normal(0, scatter, values.shape)).round(2).tolist()


def _level(frame: Fields, name: str) -> float:
    return float(np.nanmean(np.array(frame.get(name) or 0, dtype=float)))
