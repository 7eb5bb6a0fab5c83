"""Finds the airport and the runway heading, from the recorded position and heading."""

from functools import cache
from math import cos, radians, sin
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flarewatch.flight.checks.samples import has_real_noise
from flarewatch.flight.series import Floats, Series
from flarewatch.flight.signals import Signals

_KM_PER_DEG = 111.2
# The far end of a large airport's runways is this far from its reference point.
_RADIUS_KM = 7.0
# Airliners seldom use a field with no IATA code, so such a strip must be this much nearer to win.
_MINOR_FACTOR = 4.0
_KM_PER_FT_ON_PATH = 0.0058
_KM_PER_KT_S = 1.852 / 3600
_POSITION = ("lat_deg", "lon_deg")
_FROZEN_S = 10
# A position with two decimals moves in steps of 1.1 km.
_COARSEST_KM = 1.3
# Wind, and a heading that is magnetic, put the track up to about 20 degrees off the heading.
_DRIFT = 0.35


class _Airports(NamedTuple):
    """The table of airports, in order of latitude."""

    codes: NDArray[np.str_]
    lat_deg: Floats
    lon_deg: Floats
    factor: Floats


@cache
def load_airports() -> _Airports:
    """Load the table on first use, as that takes 0.1 s and many recordings have no position."""
    import airportsdata

    rows = sorted(
        (row["lat"], row["lon"], 1.0 if row["iata"] else _MINOR_FACTOR, code)
        for code, row in airportsdata.load().items()
    )
    lat_deg, lon_deg, factor, codes = map(np.array, zip(*rows, strict=True))
    return _Airports(codes, lat_deg, lon_deg, factor)


def airport_at(lat_deg: float, lon_deg: float) -> str | None:
    """The ICAO code of the airport at a position, if there is one."""
    airports, reach_deg = load_airports(), _RADIUS_KM / _KM_PER_DEG
    band = slice(*airports.lat_deg.searchsorted((lat_deg - reach_deg, lat_deg + reach_deg)))
    east_deg = ((airports.lon_deg[band] - lon_deg + 180) % 360 - 180) * cos(radians(lat_deg))
    away_deg = np.hypot(airports.lat_deg[band] - lat_deg, east_deg)
    near = (away_deg <= reach_deg).nonzero()[0]
    if not len(near):
        return None
    return str(airports.codes[band][near[(away_deg * airports.factor[band])[near].argmin()]])


def airport_ahead(signals: Signals, t: float, height_ft: float = 0.0) -> str | None:
    """The airport at the foot of a 3 degree path from where the aircraft is at `t`."""
    near = [np.sort(signals[name].between(t - 4, t + 4).values) for name in _POSITION]
    if not all(map(len, near)):
        return None
    if _is_position_frozen(signals, t):
        signals.note_fault("the position was frozen")
        return None
    lat_deg, lon_deg = (float(values[len(values) // 2]) for values in near)
    if height_ft > 0 and (heading_deg := signals["heading_deg"].at(t)) is not None:
        ahead_deg = height_ft * _KM_PER_FT_ON_PATH / _KM_PER_DEG
        lon_deg += ahead_deg * sin(radians(heading_deg)) / max(cos(radians(lat_deg)), 0.01)
        lat_deg += ahead_deg * cos(radians(heading_deg))
    return airport_at(lat_deg, lon_deg)


def _is_position_frozen(signals: Signals, t: float) -> bool:
    """Whether latitude or longitude stood still at `t`, while the aircraft travelled along it."""
    spans = [_unchanged_around(signals[name], t) for name in _POSITION]
    if all(end_t - start_t < _FROZEN_S for start_t, end_t in spans):
        return False
    # A computed flight may be given its airport's position throughout.
    if not has_real_noise(signals.in_range):
        return False
    seconds = signals.seconds
    km = np.nan_to_num(signals["speed_kt"].held_at(seconds)) * _KM_PER_KT_S
    heading = np.radians(signals["heading_deg"].held_at(seconds))
    in_lat, in_lon = ((seconds >= start_t) & (seconds < end_t) for start_t, end_t in spans)
    travelled_km = [km[in_lat & in_lon].sum()]
    for during, share in ((in_lat, np.cos(heading)), (in_lon, np.sin(heading))):
        travelled_km.append(abs(np.nansum((km * share)[during])) - _DRIFT * km[during].sum())
    return bool(max(travelled_km) > _COARSEST_KM)


def _unchanged_around(series: Series, t: float) -> tuple[float, float]:
    others_t = series.t[series.values != series.at(t, 4)]
    return others_t[others_t < t].max(initial=-np.inf), others_t[others_t >= t].min(initial=np.inf)


def runway_heading_deg(signals: Signals, start_t: float, end_t: float) -> float | None:
    """The mean direction of a ground roll. Unit vectors are summed, so north is no seam."""
    angles = np.radians(signals["heading_deg"].between(start_t, end_t).values)
    if not len(angles):
        return None
    return float(round(np.degrees(np.arctan2(np.sin(angles).sum(), np.cos(angles).sum()))) % 360)
