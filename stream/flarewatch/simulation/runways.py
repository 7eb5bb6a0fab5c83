"""The runways of simulated flights. Positions are good to about a mile: not for navigation."""

from typing import NamedTuple


class Runway(NamedTuple):
    """A level runway at a real airport."""

    airport: str
    lat_deg: float
    lon_deg: float
    elevation_ft: float
    heading_deg: float


RUNWAYS = (
    Runway("KMSP", 44.872, -93.202, 820, 301),
    Runway("KDTW", 42.226, -83.348, 640, 209),
    Runway("KMEM", 35.024, -89.973, 330, 359),
    Runway("KORD", 41.984, -87.889, 650, 270),
    Runway("KATL", 33.635, -84.448, 1_020, 90),
    Runway("KDEN", 39.828, -104.661, 5_370, 1),
    Runway("KBOS", 42.354, -71.010, 15, 20),
    Runway("KSEA", 47.464, -122.308, 430, 180),
)
