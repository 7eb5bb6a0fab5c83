"""The wind model: a boundary layer, a shear layer and gusts."""

import math

from numpy.random import Generator

from flarewatch.simulation.noise import smooth_noise
from flarewatch.simulation.scenario import ApproachWeather
from flarewatch.simulation.units import FPS_PER_KT

SHEAR_HALF_DEPTH_FT = 25.0


class Wind:
    """The wind at each tick of one flight."""

    def __init__(self, weather: ApproachWeather, rng: Generator, ticks: int, tick_hz: int) -> None:
        self._weather = weather
        gust_fps = weather.gust_kt * FPS_PER_KT
        self._along_fps, self._across_fps, self._down_fps = (
            (smooth_noise(rng, ticks, memory_s * tick_hz) * gust_fps * share).tolist()
            for memory_s, share in ((2.5, 1.0), (2.0, 1.0), (0.6, 0.6))
        )

    def at(self, tick: int, height_ft: float) -> tuple[float, float, float]:
        """Return the air's velocity in ft/s: along the runway, to its right, and down."""
        weather = self._weather
        height_ft = max(height_ft, 0.0)
        # The one-seventh power law of a boundary layer, at the height of the wing.
        growth = ((height_ft + 10) / 30) ** (1 / 7)
        layer = math.tanh((height_ft - weather.shear_ft) / SHEAR_HALF_DEPTH_FT)
        headwind_kt = weather.headwind_kt * growth + weather.shear_loss_kt * (1 + layer) / 2
        # The ground stops vertical motion.
        freedom = min(1.0, 0.3 + height_ft / 100)
        return (
            self._along_fps[tick] - headwind_kt * FPS_PER_KT,
            self._across_fps[tick] - weather.crosswind_kt * growth * FPS_PER_KT,
            self._down_fps[tick] * freedom + weather.downdraft_fps * (1 - layer**2),
        )
