"""The airport at a position."""

from functools import cache
from math import cos, radians, sin
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flarewatch.flight.series import Floats
from flarewatch.flight.signals import Signals

_KM_PER_DEG = 111.2
# The far end of a large airport's runways is this far from its reference point.
_RADIUS_KM = 7.0
# Airliners seldom use a field with no IATA code, so such a strip must be this much nearer to win.
_MINOR_FACTOR = 4.0
_KM_PER_FT_ON_PATH = 0.0058


class _Airports(NamedTuple):
    """In order of latitude."""

    codes: NDArray[np.str_]
    lat_deg: Floats
    lon_deg: Floats
    factor: Floats


@cache
def load_airports() -> _Airports:
    """Loaded on first use, as that takes 0.1 s and many recordings have no position."""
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
    lat_deg, lon_deg = signals["lat_deg"].at(t, 4), signals["lon_deg"].at(t, 4)
    if lat_deg is None or lon_deg is None:
        return None
    if height_ft > 0 and (heading_deg := signals["heading_deg"].at(t)) is not None:
        ahead_deg = height_ft * _KM_PER_FT_ON_PATH / _KM_PER_DEG
        lon_deg += ahead_deg * sin(radians(heading_deg)) / max(cos(radians(lat_deg)), 0.01)
        lat_deg += ahead_deg * cos(radians(heading_deg))
    return airport_at(lat_deg, lon_deg)


def runway_heading_deg(signals: Signals, start_t: float, end_t: float) -> float | None:
    """The mean direction of a ground roll. Unit vectors are summed, so north is no seam."""
    angles = np.radians(signals["heading_deg"].between(start_t, end_t).values)
    if not len(angles):
        return None
    return float(round(np.degrees(np.arctan2(np.sin(angles).sum(), np.cos(angles).sum()))) % 360)
