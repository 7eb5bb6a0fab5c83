"""The scenario of a flight, drawn before it is flown: aircraft, weather and technique.

The ranges here are those of an ordinary landing. `faults` moves some of them.
"""

import math
from dataclasses import dataclass

from numpy.random import Generator

from flarewatch.simulation.airframes import Airframe
from flarewatch.simulation.kinds import Ending
from flarewatch.simulation.runways import RUNWAYS, Runway


@dataclass
class ApproachWeather:
    """The weather on one approach. Wind is along and across the runway, 30 ft above it."""

    headwind_kt: float
    crosswind_kt: float
    """From the right."""
    gust_kt: float
    """The standard deviation of the gusts."""
    above_standard_c: float
    pressure_offset_ft: float
    shear_ft: float
    """The height of a layer in which the headwind changes and the air sinks."""
    shear_loss_kt: float
    downdraft_fps: float = 0.0


@dataclass
class Technique:
    """The pilot's intended handling. Heights are those of the main wheels."""

    over_vref_kt: float
    path_wander_fps: float
    bank_wander_deg: float
    flare_ft: float
    contact_sink_fps: float
    idle_ft: float
    decrab_share: float
    spoiler_delay_s: float
    derotation_dps: float
    brake_delay_s: float
    braking_g: float
    go_around_ft: float
    ground_roll_s: float
    """In a touch-and-go, from contact to take-off thrust."""
    pitch_margin_deg: float = 2.0
    """How far short of a tail strike the pilot stops raising the nose."""
    speed_error_kt: float = 0.0
    speed_error_below_ft: float = math.inf
    dive_fpm: float = 0.0
    dive_from_ft: float = 0.0
    dive_to_ft: float = 0.0
    float_s: float = 0.0
    wing_drop_deg: float = 0.0
    wing_drop_ft: float = 0.0
    pull_after_contact_deg: float = 0.0
    configure_ft: float = math.inf
    """Where gear and landing flap are selected."""


@dataclass
class Scenario:
    """The conditions of one approach."""

    airframe: Airframe
    runway: Runway
    ending: Ending
    weight_kg: float
    fuel_kg: float
    vref_kt: float
    approach_pitch_deg: float
    glidepath_deg: float
    weather: ApproachWeather
    technique: Technique


def draw_scenario(rng: Generator, airframe: Airframe, ending: Ending) -> Scenario:
    """Draw an ordinary approach."""
    lightest_kg, heaviest_kg = airframe.weight_kg
    middle_kg = (lightest_kg + heaviest_kg) / 2
    weight_kg = rng.triangular(lightest_kg, middle_kg, heaviest_kg)
    weather = _draw_weather(rng)
    return Scenario(
        airframe=airframe,
        runway=RUNWAYS[rng.integers(len(RUNWAYS))],
        ending=ending,
        weight_kg=weight_kg,
        fuel_kg=rng.uniform(2_500, 6_000),
        vref_kt=round(airframe.vref_kt * math.sqrt(weight_kg / middle_kg)),
        approach_pitch_deg=rng.normal(airframe.approach_pitch_deg, 0.2),
        glidepath_deg=3.0 if rng.random() < 0.8 else rng.uniform(2.6, 3.4),
        weather=weather,
        technique=_draw_technique(rng, airframe, weather),
    )


def _draw_weather(rng: Generator) -> ApproachWeather:
    wind_kt = min(rng.gamma(2.6, 2.4), 30)
    off_nose_rad = rng.vonmises(0, 1.2)
    return ApproachWeather(
        # Beyond 10 kt of tailwind the other runway would be in use.
        headwind_kt=max(wind_kt * math.cos(off_nose_rad), -10),
        crosswind_kt=wind_kt * math.sin(off_nose_rad),
        gust_kt=0.4 + wind_kt * rng.uniform(0.05, 0.15),
        above_standard_c=rng.normal(4, 10),
        pressure_offset_ft=rng.normal(0, 200),
        shear_ft=rng.uniform(40, 600),
        shear_loss_kt=rng.normal(0, 1.5),
    )


def _draw_technique(rng: Generator, airframe: Airframe, weather: ApproachWeather) -> Technique:
    def usual(bounds: tuple[float, float]) -> float:
        return rng.triangular(bounds[0], sum(bounds) / 2, bounds[1])

    return Technique(
        over_vref_kt=rng.gamma(1.2, 1.5) - 1.5 + 0.5 * weather.gust_kt,
        path_wander_fps=0.2 + rng.gamma(2, 0.4),
        bank_wander_deg=rng.uniform(0.5, 1.8) + 0.35 * weather.gust_kt,
        flare_ft=usual(airframe.flare_ft),
        contact_sink_fps=usual(airframe.contact_sink_fps),
        idle_ft=usual(airframe.idle_ft),
        decrab_share=rng.uniform(0.3, 1),
        spoiler_delay_s=rng.uniform(0.1, 0.6),
        derotation_dps=rng.uniform(0.7, 1.8),
        brake_delay_s=rng.uniform(2, 7),
        braking_g=usual((0.11, 0.25)),
        go_around_ft=rng.uniform(60, 400),
        ground_roll_s=rng.uniform(2, 6),
    )
