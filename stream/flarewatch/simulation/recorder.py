"""The simulated flight recorder, which turns a true trajectory into imperfect samples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from flarewatch.records.parameters import PARAMETERS
from flarewatch.simulation.airframes import Airframe
from flarewatch.simulation.noise import smooth_noise
from flarewatch.simulation.sensors import INSTALLATIONS, SENSORS, Installation
from flarewatch.simulation.trajectory import RATE_HZ, Series, Trajectory
from flarewatch_models.arrays import Array

DIRECTIONS = ("heading_deg", "wind_dir_deg")
CONTACT_PITCH_DEG = 4.5


class RecorderChannel(NamedTuple):
    """The sampling and errors of one parameter on one aircraft."""

    rate_hz: int
    lag_s: float
    noise: float
    offset: float
    step: float


@dataclass(frozen=True)
class Recorder:
    """One aircraft's recorder. It is the same on each of that aircraft's flights."""

    channels: Mapping[str, RecorderChannel]
    installation: Installation
    switch_stroke_ft: float
    """How far a strut closes before its squat switch does."""
    lost_share: float
    """The share of samples that are missing."""

    def without(self, *names: str) -> Self:
        """Return the same recorder, with these parameters not recorded."""
        if unknown := set(names) - PARAMETERS.keys():
            raise ValueError(f"not in the catalogue: {', '.join(sorted(unknown))}")
        return replace(self, channels={n: c for n, c in self.channels.items() if n not in names})

    def at_1hz(self) -> Self:
        """Return the same recorder, keeping one sample a second."""
        return replace(self, channels={n: c._replace(rate_hz=1) for n, c in self.channels.items()})

    def record(self, trajectory: Trajectory, start_s: float, rng: Generator) -> dict[str, Array]:
        """Return each parameter's samples, one row a second from `start_s`. NaN is missing."""
        sensed = trajectory.series | self._sensed(trajectory, rng)
        seconds = int(trajectory.t_s[-1] - start_s)
        # Each parameter has its own stream, so losing one leaves the others as they were.
        streams = dict(zip(SENSORS, rng.spawn(len(SENSORS)), strict=True))
        samples = {}
        for name, channel in self.channels.items():
            t_s = start_s + np.arange(seconds * channel.rate_hz) / channel.rate_hz - channel.lag_s
            values = np.interp(t_s, trajectory.t_s, sensed[name])
            values = _digitise(name, values, channel, streams[name])
            values[streams[name].random(len(values)) < self.lost_share] = np.nan
            samples[name] = values.reshape(seconds, channel.rate_hz)
        return samples

    def _sensed(self, trajectory: Trajectory, rng: Generator) -> Series:
        """Return the parameters whose sensors measure something other than the true value."""
        series, height_ft = trajectory.series, trajectory.height_ft
        squat = (trajectory.stroke_ft > self.switch_stroke_ft).astype(np.float64)
        # Near the ground, air piles up under the wing and the static port reads low.
        ground_effect_ft = rng.uniform(5, 30) * (series["cas_kt"] / 130) ** 2
        ground_effect_ft *= np.exp(-np.maximum(height_ft, 0) / 30)
        beam_dots = rng.normal(0, 0.3) + 0.25 * smooth_noise(rng, len(height_ft), 6 * RATE_HZ)
        return {
            "radio_alt_ft": self._radio_ft(trajectory) - _terrain_ft(trajectory, rng),
            "pressure_alt_ft": series["pressure_alt_ft"] - ground_effect_ft,
            "glideslope_dots": np.clip(series["glideslope_dots"] + beam_dots, -5, 5),
            "main_gear_on_ground": squat,
            "on_ground": squat,
        }

    def _radio_ft(self, trajectory: Trajectory) -> Array:
        """Return radio height. The antenna is ahead of the wheels, so it drops with the nose."""
        at_contact_ft = self.installation.radio_at_contact_ft
        settled_ft = float(trajectory.stroke_ft.max()) * 0.8
        nose_drop_ft = max(at_contact_ft - self.installation.radio_nose_down_ft - settled_ft, 0)
        nose_ft = nose_drop_ft * (trajectory.series["pitch_deg"] / CONTACT_PITCH_DEG - 1)
        return np.asarray(at_contact_ft + trajectory.height_ft + nose_ft)


def _terrain_ft(trajectory: Trajectory, rng: Generator) -> Array:
    """Return the height of the ground under the approach: slopes, and trees or roofs."""
    count = len(trajectory.t_s)
    beyond_fence = np.clip((-trajectory.along_ft - 500) / 3_000, 0, 1)
    relief_ft = min(rng.exponential(20), 70)
    ground_ft = relief_ft * (smooth_noise(rng, count, 8 * RATE_HZ) - 0.5)
    clutter_ft = relief_ft * 0.6 * np.maximum(smooth_noise(rng, count, RATE_HZ / 2) - 0.7, 0)
    # Obstacle clearance keeps the ground well below the path.
    highest_ft = 0.4 * trajectory.height_ft.clip(0)
    return np.asarray(np.minimum(beyond_fence * (ground_ft + clutter_ft), highest_ft))


def _digitise(name: str, values: Array, channel: RecorderChannel, rng: Generator) -> Array:
    if PARAMETERS[name].is_discrete:
        return values.round()
    values = values + channel.offset + channel.noise * rng.standard_normal(len(values))
    values = (values / channel.step).round() * channel.step
    if name in DIRECTIONS:
        values %= 360
    # Adding zero turns -0.0 into 0.0.
    return np.maximum(values, PARAMETERS[name].low).round(5) + 0.0


def draw_recorder(rng: Generator, airframe: Airframe) -> Recorder:
    """Draw a fault-free recorder of the kind that this class of aircraft carries."""
    installation = INSTALLATIONS[airframe.name]
    sensors = SENSORS | {
        "on_ground": SENSORS["on_ground"]._replace(lag_s=installation.flag_lag_s),
        "radio_alt_ft": SENSORS["radio_alt_ft"]._replace(step=installation.radio_step_ft),
    }
    channels = {
        name: RecorderChannel(
            rate_hz=sensor.rates_hz[installation.column],
            lag_s=rng.uniform(*sensor.lag_s),
            noise=sensor.noise * math.exp(rng.normal(0, 0.3)),
            offset=rng.normal(0, sensor.offset),
            step=sensor.step,
        )
        for name, sensor in sensors.items()
        if sensor.rates_hz[installation.column]
    }
    return Recorder(
        channels,
        installation,
        switch_stroke_ft=rng.uniform(0.05, 0.35),
        lost_share=float(rng.choice((0.0, 0.003, 0.03), p=(0.5, 0.35, 0.15))),
    )
