"""The true trajectory of a flight: each parameter's value, 64 times a second."""

import math
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.random import Generator

from flarewatch.simulation.aircraft import TrueState
from flarewatch.simulation.noise import band_pass
from flarewatch.simulation.scenario import Scenario
from flarewatch.simulation.units import FPS_PER_KT, LB_PER_KG, M_PER_FT
from flarewatch_models.arrays import Array

RATE_HZ = 64
FT_PER_DEG = 364_600
THRESHOLD_FT = 50.0
GLIDESLOPE_DEG_PER_DOT = 0.35
LOCALIZER_DEG_PER_DOT = 1.0
LOCALIZER_BEYOND_FT = 10_000.0

Series = dict[str, Array]


@dataclass(frozen=True)
class Trajectory:
    """A flight's true time series. Times are in seconds from its start."""

    t_s: Array
    series: Series
    """By the catalogue's names."""
    height_ft: Array
    """Of the lower main wheel above the runway; negative as its strut closes."""
    along_ft: Array
    """Past the point at which the aircraft came down through 50 ft, or was lowest."""
    stroke_ft: Array
    """Of the more compressed main strut."""
    contacts_s: tuple[float, ...]
    """Each time that a main wheel touched when neither was touching."""


def build_trajectory(states: list[TrueState], scenario: Scenario, rng: Generator) -> Trajectory:
    """Resample the states evenly, and add the vibration that a rigid body lacks."""
    table = np.fromiter(chain.from_iterable(states), np.float64).reshape(len(states), -1)
    raw = dict(zip(TrueState._fields, table.T, strict=True))
    raw["height_ft"] = np.array([state.height_ft for state in states])
    raw["yaw_rad"] = (raw["yaw_rad"] + math.pi) % math.tau - math.pi
    raw["stroke_ft"] = np.maximum(raw["left_stroke_ft"], raw["right_stroke_ft"])
    raw["t_s"] = raw["t_s"] - raw["t_s"][0]
    t_s = np.arange(int(raw["t_s"][-1] * RATE_HZ)) / RATE_HZ
    true = {name: np.interp(t_s, raw["t_s"], values) for name, values in raw.items()}
    along_ft = np.cumsum(true["along_fps"]) / RATE_HZ
    along_ft -= along_ft[np.argmin(np.maximum(true["height_ft"], THRESHOLD_FT))]
    contacts_s = _contacts_s(raw)
    series = _motion(true, scenario) | _systems(true, scenario)
    series |= _navigation(true, along_ft, scenario)
    series |= _accelerations(true, contacts_s, scenario, rng)
    return Trajectory(t_s, series, true["height_ft"], along_ft, true["stroke_ft"], contacts_s)


def _contacts_s(raw: Series) -> tuple[float, ...]:
    """Return the times of contact, interpolated within a step from the strut's stroke."""
    stroke_ft, t_s = raw["stroke_ft"], raw["t_s"]
    steps = np.flatnonzero((stroke_ft[1:-1] > 0) & (stroke_ft[:-2] == 0)) + 1
    closing_ft = np.maximum(stroke_ft[steps + 1] - stroke_ft[steps], stroke_ft[steps])
    return tuple((t_s[steps] - stroke_ft[steps] / closing_ft / RATE_HZ).tolist())


def _motion(true: Series, scenario: Scenario) -> Series:
    runway = scenario.runway
    wind_from_rad = np.arctan2(-true["wind_across_fps"], -true["wind_along_fps"])
    field_ft = runway.elevation_ft + scenario.weather.pressure_offset_ft
    return {
        "pressure_alt_ft": true["centre_height_ft"] + field_ft,
        "cas_kt": true["cas_kt"],
        "groundspeed_kt": np.hypot(true["along_fps"], true["across_fps"]) / FPS_PER_KT,
        "mach": true["mach"],
        "vertical_speed_fpm": true["climb_fps"] * 60,
        "pitch_deg": np.degrees(true["pitch_rad"]),
        "roll_deg": np.degrees(true["roll_rad"]),
        # Directions stay unwrapped until they are recorded.
        "heading_deg": runway.heading_deg + np.degrees(true["yaw_rad"]),
        "wind_dir_deg": runway.heading_deg + np.degrees(np.unwrap(wind_from_rad)),
        "wind_speed_kt": np.hypot(true["wind_along_fps"], true["wind_across_fps"]) / FPS_PER_KT,
        "sat_c": true["temperature_r"] / 1.8 - 273.15,
    }


def _systems(true: Series, scenario: Scenario) -> Series:
    fuel_kg = true["fuel_lb"] / LB_PER_KG
    steady = np.ones_like(fuel_kg)
    return {
        "gear_down": (true["gear"] > 0.99).astype(np.float64),
        "spoilers_out": (true["spoilers"] > 0.3).astype(np.float64),
        "brakes_on": (true["brakes"] > 0).astype(np.float64),
        "flap_deg": true["flap"] * scenario.airframe.landing_flap_deg,
        "vref_kt": steady * scenario.vref_kt,
        "selected_speed_kt": steady * (scenario.vref_kt + max(scenario.technique.over_vref_kt, 0)),
        # JSBSim's fan speed is linear in the throttle. A real fan runs slower at part power.
        "n1_pct": np.interp(true["n1_pct"], (30, 67, 100), (29, 54, 95)),
        "fuel_flow_kgh": true["fuel_flow_pps"] * 2 * 3600 / LB_PER_KG,
        "fuel_qty_kg": fuel_kg,
        "gross_weight_kg": scenario.weight_kg - scenario.fuel_kg + fuel_kg,
    }


def _navigation(true: Series, along_ft: Array, scenario: Scenario) -> Series:
    runway = scenario.runway
    across_ft = np.cumsum(true["across_fps"]) / RATE_HZ
    heading_rad = math.radians(runway.heading_deg)
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    east_ft_per_deg = FT_PER_DEG * math.cos(math.radians(runway.lat_deg))
    # The beam starts where the path through 50 ft meets the runway. Close to it, it is useless.
    to_beam_ft = THRESHOLD_FT / math.tan(math.radians(scenario.glidepath_deg)) - along_ft
    elevation_deg = np.degrees(np.arctan2(true["height_ft"], np.maximum(to_beam_ft, 300)))
    to_localizer_ft = np.maximum(LOCALIZER_BEYOND_FT - along_ft, 1_000)
    bearing_deg = np.degrees(np.arctan2(across_ft, to_localizer_ft))
    return {
        "lat_deg": runway.lat_deg + (along_ft * cos - across_ft * sin) / FT_PER_DEG,
        "lon_deg": runway.lon_deg + (along_ft * sin + across_ft * cos) / east_ft_per_deg,
        "glideslope_dots": (elevation_deg - scenario.glidepath_deg) / GLIDESLOPE_DEG_PER_DOT,
        "localizer_dots": bearing_deg / LOCALIZER_DEG_PER_DOT,
    }


def _accelerations(
    true: Series, contacts_s: tuple[float, ...], scenario: Scenario, rng: Generator
) -> Series:
    """Add the wing's bending, the runway's bumps and the drag of wheels spinning up."""
    wing_mode, count = scenario.airframe.wing_mode_hz / RATE_HZ, len(true["t_s"])
    rolling = np.clip(true["stroke_ft"] / 0.3, 0, 1) * true["along_fps"] * M_PER_FT / 65
    bumps_g = rng.standard_normal((3, count)) * (0.25 + rolling * rng.uniform(0.6, 1.4))
    bending_g = band_pass(true["normal_g"] - true["normal_g"][0], wing_mode, 0.08)
    shaking_g = band_pass(bumps_g[0], wing_mode, 0.2)
    spin_up_g = np.zeros(count)
    if contacts_s:
        phase = np.clip((true["t_s"] - contacts_s[0]) / rng.uniform(0.3, 0.6), 0, 1)
        spin_up_g = rng.uniform(0.02, 0.08) * np.sin(np.pi * phase)
    return {
        "normal_g": true["normal_g"] + bending_g + 0.18 * shaking_g,
        "longitudinal_g": true["longitudinal_g"]
        - spin_up_g
        + 0.03 * band_pass(bumps_g[1], 0.05, 0.3),
        "lateral_g": true["lateral_g"] + 0.1 * band_pass(bumps_g[2], 0.03, 0.3),
    }
