"""Airports by their ICAO or IATA codes."""

from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo


class Place(NamedTuple):
    icao: str
    zone_name: str
    lat_deg: float
    lon_deg: float

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.zone_name)


def find_airport(code: str | None) -> Place | None:
    return _places().get(code.strip().upper()) if code else None


def icao_of(code: str) -> str:
    """One spelling for each airport. A code that is not known stands for itself."""
    place = find_airport(code)
    return place.icao if place else code.strip().upper()


@cache
def _places() -> dict[str, Place]:
    import airportsdata

    rows = [row for row in airportsdata.load().values() if row["tz"]]
    return {
        row[kind]: Place(row["icao"], row["tz"], row["lat"], row["lon"])
        for kind in ("icao", "iata")
        for row in rows
        if row[kind]
    }
