"""The simulation loop, which flies one scenario from 1,200 ft to taxi speed or a safe height."""

from numpy.random import Generator

from flarewatch.simulation.aircraft import TICK_HZ, FlightDynamics, TrueState
from flarewatch.simulation.pilot import Pilot
from flarewatch.simulation.scenario import Scenario
from flarewatch.simulation.units import FPS_PER_KT
from flarewatch.simulation.wind import Wind

START_FT = 1_320.0
SETTLING_S = 8
"""Flown and thrown away, while the pilot trims."""
TAXI_KT = 30.0
CLIMB_OUT_FT = 1_300.0
MAX_TICKS = 300 * TICK_HZ
FINE_STEPS = 4
"""Steps to a tick near the runway, where the impact lasts only a few ticks."""


def fly(scenario: Scenario, rng: Generator) -> list[TrueState]:
    """Return the true states: 16 a second, and 64 a second around every contact."""
    wind = Wind(scenario.weather, rng, MAX_TICKS, TICK_HZ)
    pilot = Pilot(scenario, rng, MAX_TICKS)
    aircraft = FlightDynamics(scenario)
    cas_kt = pilot.target_cas_kt(START_FT, pilot.controls.flap)
    aircraft.start(START_FT, cas_kt, wind.at(0, START_FT), pilot.controls)
    aircraft.command(pilot.controls, wind.at(0, START_FT))
    states = [aircraft.advance(1 / TICK_HZ / FINE_STEPS)]
    for tick in range(MAX_TICKS):
        state = states[-1]
        height_ft = state.height_ft
        if state.along_fps < TAXI_KT * FPS_PER_KT or (pilot.climbing and height_ft > CLIMB_OUT_FT):
            return states[SETTLING_S * TICK_HZ :]
        pilot.fly(tick, state)
        aircraft.command(pilot.controls, wind.at(tick, height_ft))
        if height_ft > 3:
            states.append(aircraft.advance(1 / TICK_HZ))
        elif state.brakes > 0 and state.nose_stroke_ft > 0:
            states.append(aircraft.advance(1 / TICK_HZ / FINE_STEPS, FINE_STEPS))
        else:
            states.extend(aircraft.advance(1 / TICK_HZ / FINE_STEPS) for _ in range(FINE_STEPS))
    raise RuntimeError(f"the simulated flight did not end: {scenario}")
