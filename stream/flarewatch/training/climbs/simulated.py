"""Simulated climbs, from OpenAP's thrust, drag and fuel flow. Needs the `train` extra.

A climb is flown in steps of pressure altitude, by the balance of energy. OpenAP is asked only
about the standard atmosphere. At a given pressure and Mach number, warmer air leaves thrust and
drag alone, and raises speed and fuel flow by the root of the temperature ratio.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from openap import FuelFlow, aero
from scipy.optimize import brentq

from flarewatch_models.arrays import Array, Indices
from flarewatch_models.climb.fitting import ClimbDataset

# fmt: off
TYPES = (
    "A319", "A320", "A321", "A20N", "A21N", "A332", "A333", "A343", "A359", "A388",
    "B734", "B737", "B738", "B739", "B38M", "B39M", "B744", "B748", "B752", "B772",
    "B77W", "B788", "B789", "CRJ9", "E170", "E190", "E195", "E75L",
)
# fmt: on
CLIMBS_A_TAIL = 20
_STEPS = 40
_TAKEOFF_FT = 1_500
_LEAST_RATE_FPM = 300
"""Below this an aircraft is too heavy to go higher, and levels off."""


class ClimbConditions(NamedTuple):
    """The aircraft, load, weather and procedure of each climb."""

    tail: Indices
    wear: Array
    """Fuel flow against that of new engines."""
    drag: Array
    weight_kg: Array
    field_ft: Array
    cruise_ft: Array
    warmer_k: Array
    tailwind_kt: Array
    """At 35,000 ft. A fifth of it is left at sea level."""
    takeoff_thrust: Array
    derate: Array
    """The share of climb thrust held back at sea level. None is, from 30,000 ft."""
    cas_ms: Array
    mach: Array
    level_s: Array
    level_ft: Array


def fly_climbs(type_: str, count: int, seed: int, short_share: float = 0.15) -> ClimbDataset:
    """Simulate climbs, with the errors of a load sheet, flow meters and a thermometer.

    Each seed has its own tails. A short sector cruises between 15,000 and 30,000 ft.
    """
    random = np.random.default_rng([seed, *type_.encode()])
    with warnings.catch_warnings(action="ignore"):  # It warns of using a sister type's drag.
        model = FuelFlow(type_, use_synonym=True)
    given = _draw(model, count, short_share, random)
    distance_m, duration_s, gain_ft, fuel_kg = _fly(model, given, _thrust_gain(model))
    weight_kg = given.weight_kg * random.normal(1, 0.01, count)
    flow_kgh = 3600 * fuel_kg / duration_s * random.normal(1, 0.005, count)
    warmer_k = given.warmer_k + random.normal(0, 1, count)
    features = (distance_m / 1000, duration_s, 60 * gain_ft / duration_s, weight_kg)
    return ClimbDataset(
        np.column_stack([*features, warmer_k, given.field_ft]), flow_kgh, given.tail
    )


def _draw(model: Any, count: int, short_share: float, random: Generator) -> ClimbConditions:
    def observed(variable: dict[str, float]) -> Array:
        """Draw from OpenAP's mode and 5th and 95th percentiles of what ADS-B has shown."""
        spread = (variable["maximum"] - variable["minimum"]) / 3.29
        return np.asarray(variable["default"] + spread * random.normal(size=count).clip(-2.5, 2.5))

    aircraft, tail = model.aircraft, np.arange(count) // CLIMBS_A_TAIL
    load = random.triangular(0.25, 0.7, 1, count)
    long_ft = observed(model.wrap.cruise_init_alt()) * 1000 / aero.ft
    long_ft = long_ft.clip(max=aircraft["ceiling"] / aero.ft)
    short_ft = random.uniform(15_000, 30_000, count)
    return ClimbConditions(
        tail=tail,
        wear=random.uniform(1, 1.05, count)[tail],
        drag=random.uniform(1, 1.02, count)[tail],
        weight_kg=aircraft["oew"] + load * (aircraft["mtow"] - aircraft["oew"]),
        field_ft=random.exponential(700, count).clip(max=6_000),
        cruise_ft=np.where(random.random(count) < short_share, short_ft, long_ft).round(-3),
        warmer_k=random.normal(3, 8, count).clip(-20, 25),
        tailwind_kt=random.normal(0, 35, count),
        takeoff_thrust=random.uniform(0.78, 1, count),
        derate=random.uniform(0, 0.15, count),
        cas_ms=observed(model.wrap.climb_const_vcas()),
        mach=observed(model.wrap.climb_const_mach()).clip(max=aircraft["mmo"]),
        level_s=(random.random(count) < 0.4) * random.exponential(70, count).clip(max=280),
        level_ft=random.uniform(7_000, 24_000, count),
    )


def _thrust_gain(model: Any) -> float:
    """The factor on thrust that makes the median climb as steep as ADS-B shows for the type.

    OpenAP's thrust and drag alone leave an A350 stuck at 22,000 ft. The gain does not touch the
    fuel flow at climb power.
    """
    given = _draw(model, 100, 0, np.random.default_rng(0))
    observed = model.wrap.cruise_init_alt()["default"] / model.wrap.climb_range()["default"]

    def too_steep(gain: float) -> float:
        distance_m, _, gain_ft, _ = _fly(model, given, gain)
        return float(np.median(gain_ft * aero.ft / distance_m) - observed)

    return float(brentq(too_steep, 0.8, 2, xtol=0.005))


def _fly(model: Any, given: ClimbConditions, thrust_gain: float) -> Array:
    """Rows of ground distance in m, duration in s, height gained in ft and fuel in kg."""
    clean_ft = given.field_ft + _TAKEOFF_FT
    heights_ft = np.vstack([given.field_ft, np.linspace(clean_ft, given.cruise_ft, _STEPS)])
    speeds_ms = _standard_speed_ms(model, given, heights_ft)
    totals = np.zeros((4, len(clean_ft)))
    rate_fpm, climbing = np.full(len(clean_ft), 2_500.0), np.ones(len(clean_ft), bool)
    for step in range(_STEPS):
        low_ft, high_ft = heights_ft[step : step + 2]
        height_ft, speed_ms = (low_ft + high_ft) / 2, speeds_ms[step : step + 2].mean(axis=0)
        weight_kg = given.weight_kg - totals[3]
        thrust_n, drag_n = _forces(model, given, weight_kg, speed_ms, height_ft, rate_fpm, step)
        warmth = np.sqrt(1 + given.warmer_k / aero.temperature(height_ft * aero.ft))
        rise_j_kg = aero.g0 * (high_ft - low_ft) * aero.ft
        energy_j_kg = rise_j_kg + speed_ms * (speeds_ms[step + 1] - speeds_ms[step])
        power_w_kg = (thrust_gain * thrust_n - drag_n).clip(min=1) * speed_ms / weight_kg
        climb_s = warmth * energy_j_kg / power_w_kg
        rate_fpm = 60 * (high_ft - low_ft) / climb_s
        climbing &= (rate_fpm * energy_j_kg / rise_j_kg >= _LEAST_RATE_FPM) | (step == 0)
        level_s = given.level_s * ((low_ft <= given.level_ft) & (given.level_ft < high_ft))
        fuel_kg = model.at_thrust(thrust_n) * climb_s
        fuel_kg += model.at_thrust(drag_n / thrust_gain) * level_s
        wind_ms = given.tailwind_kt * aero.kts * (0.2 + 0.8 * (height_ft / 35_000).clip(max=1))
        time_s = climb_s + level_s
        distance_m = (speed_ms * warmth + wind_ms) * time_s
        totals += climbing * np.array(
            [distance_m, time_s, high_ft - low_ft, fuel_kg * warmth * given.wear]
        )
    return totals


def _standard_speed_ms(model: Any, given: ClimbConditions, heights_ft: Array) -> Array:
    """True airspeed: lift-off speed, then 250 kt to 10,000 ft, then a fixed airspeed or Mach."""
    heaviness = np.sqrt(given.weight_kg / (0.85 * model.aircraft["mtow"]))
    first_ms = model.wrap.initclimb_vcas()["default"] * heaviness
    flaps_up = ((heights_ft - given.field_ft - _TAKEOFF_FT) / 2_500).clip(0, 1)
    unlimited = ((heights_ft - 10_000) / 2_000).clip(0, 1)
    low_ms = 250 * aero.kts
    cas_ms = first_ms + flaps_up * (low_ms - first_ms + unlimited * (given.cas_ms - low_ms))
    heights_m = heights_ft * aero.ft
    return np.asarray(
        np.minimum(aero.cas2tas(cas_ms, heights_m), aero.mach2tas(given.mach, heights_m))
    )


def _forces(
    model: Any,
    given: ClimbConditions,
    weight_kg: Array,
    speed_ms: Array,
    height_ft: Array,
    rate_fpm: Array,
    step: int,
) -> tuple[Array, Array]:
    """Thrust and drag in N. The first step is flown with take-off thrust and flaps."""
    speed_kt = speed_ms / aero.kts
    if step == 0:
        thrust_n = model.thrust.takeoff(speed_kt, height_ft) * given.takeoff_thrust
        drag_n = model.drag.nonclean(weight_kg, speed_kt, height_ft, flap_angle=10)
    else:
        held_back = given.derate * (1 - height_ft / 30_000).clip(min=0)
        thrust_n = model.thrust.climb(speed_kt, height_ft, rate_fpm) * (1 - held_back)
        drag_n = model.drag.clean(weight_kg, speed_kt, height_ft)
    # Engines are flat-rated: they lose thrust only in air over 10 K warmer than standard.
    return thrust_n * (1 - 0.008 * (given.warmer_k - 10).clip(min=0)), drag_n * given.drag
