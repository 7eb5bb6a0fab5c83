"""Departures, one by one and as columns."""

import re
from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from math import atan2, cos, degrees, hypot, nan, radians

import msgspec
import numpy as np

from flarewatch.features.delay.airports import find_airport
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.flight.series import Floats
from flarewatch_models.arrays import Indices

NEVER_T = 2.0**34
"""The time given to what has not happened. It is later than any record's."""
_USUAL_TAXI_S = 15 * 60
_DESIGNATOR = re.compile(r"[A-Z]{3}|[A-Z][A-Z\d]|\d[A-Z]|")
_KM_PER_DEG = 111.2


class Departure(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A scheduled flight, and what became of it. Times are whole seconds; airports are ICAO."""

    origin: str
    scheduled_t: int
    flight: str | None = None
    carrier: str | None = None
    tail: str | None = None
    destination: str | None = None
    arrival_t: int | None = None
    """When it is due on blocks."""
    off_block_t: int | None = None
    take_off_t: int | None = None
    on_block_t: int | None = None

    def left(self, settings: DelaySettings) -> tuple[int, int] | None:
        """When its delay became known, and that delay in seconds."""
        if settings.rule == "gate" and self.off_block_t is not None:
            return self.off_block_t, self.off_block_t - self.scheduled_t
        if self.take_off_t is None:
            return None
        taxi_s = _USUAL_TAXI_S if settings.rule == "gate" else settings.allowance_s
        return self.take_off_t, self.take_off_t - taxi_s - self.scheduled_t


class Timetable:
    """Departures as columns. It holds the future too: `features` decides what was known."""

    def __init__(self, departures: Sequence[Departure], settings: DelaySettings) -> None:
        self.origins = [each.origin for each in departures]
        self.destinations = [each.destination or "" for each in departures]
        self.carriers = [each.carrier or _designator(each.flight) for each in departures]
        self.origin, self.carrier = codes(self.origins), codes(self.carriers)
        self.destination = codes(each or row for row, each in enumerate(self.destinations))
        self.flight = codes(each.flight or row for row, each in enumerate(departures))
        self.tail = codes(each.tail or row for row, each in enumerate(departures))

        self.scheduled_t = np.array([each.scheduled_t for each in departures], float)
        self.due_t = self.scheduled_t + settings.allowance_s
        left = [each.left(settings) or (NEVER_T, nan) for each in departures]
        self.left_t, self.delay_s = np.array(left, float).reshape(-1, 2).T
        self.arrival_t = np.array([each.arrival_t for each in departures], float)
        self.on_block_t = np.array([each.on_block_t or NEVER_T for each in departures], float)

        routes = map(_route, self.origins, self.destinations)
        self.distance_km, self.bearing_deg = np.array([*routes], float).reshape(-1, 2).T
        offsets_s = map(_utc_offset_s, self.origins, (self.scheduled_t // 900).tolist())
        self.local_t: Floats = self.scheduled_t + np.array([*offsets_s], float)


def codes(names: Iterable[Hashable]) -> Indices:
    """An integer code for each name, equal for equal names."""
    found: dict[Hashable, int] = {}
    return np.array([found.setdefault(name, len(found)) for name in names], np.intp)


def _designator(flight: str | None) -> str:
    return match[0] if (match := _DESIGNATOR.match((flight or "").upper())) else ""


@lru_cache(maxsize=2**14)
def _route(origin: str, destination: str) -> tuple[float, float]:
    """Distance and bearing along the rhumb line, which is near enough to tell routes apart."""
    start, end = find_airport(origin), find_airport(destination)
    if start is None or end is None:
        return nan, nan
    north_deg = end.lat_deg - start.lat_deg
    east_deg = (end.lon_deg - start.lon_deg + 180) % 360 - 180
    east_deg *= cos(radians(start.lat_deg + north_deg / 2))
    bearing_deg = round(degrees(atan2(east_deg, north_deg))) % 360
    return round(hypot(north_deg, east_deg) * _KM_PER_DEG), bearing_deg


@lru_cache(maxsize=2**14)
def _utc_offset_s(airport: str, quarter_hour: float) -> float:
    """Clocks change only on the quarter hour."""
    info = find_airport(airport)
    offset = datetime.fromtimestamp(quarter_hour * 900, info.zone).utcoffset() if info else None
    return offset.total_seconds() if offset else 0.0
