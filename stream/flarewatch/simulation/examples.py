"""Simulated landings with their true labels, each recorded once well and once badly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flarewatch.simulation.flights import Flight, simulate_flight
from flarewatch.simulation.kinds import FAULTS, Ending, Kind
from flarewatch.simulation.observing import Observation, observe
from flarewatch.simulation.recorder import Recorder
from flarewatch.simulation.truth import Truth

FLIGHTS_PER_AIRCRAFT = 8
TOUCH_AND_GO_SHARE = 0.05
FAULT_SHARE = 0.5
"""Faults are rare in service. Flying many gives the model enough of each to learn from."""
SERVICE_FAULT_SHARE = 0.07
"""The mix for which thresholds are set and figures are given: about 5% abnormal."""
KEY_SENSORS = ("radio_alt_ft", "normal_g", "vertical_speed_fpm", "pitch_deg", "roll_deg", "cas_kt")


class Example(NamedTuple):
    """One recording of one landing."""

    truth: Truth
    aircraft: int
    degraded: bool
    found: list[Observation]

    @property
    def weight(self) -> float:
        """How many landings in service it stands for."""
        if self.truth.kind is Kind.ORDINARY:
            return (1 - SERVICE_FAULT_SHARE) / (1 - FAULT_SHARE)
        return SERVICE_FAULT_SHARE / FAULT_SHARE


def simulate_examples(flights: int, seed: int) -> Iterator[tuple[Example, Example]]:
    """For each flight, its sound recording and its degraded one."""
    rng = np.random.default_rng(seed)
    for number in range(flights):
        kind = FAULTS[rng.integers(len(FAULTS))] if rng.random() < FAULT_SHARE else Kind.ORDINARY
        ending = Ending.TOUCH_AND_GO if rng.random() < TOUCH_AND_GO_SHARE else Ending.FULL_STOP
        aircraft = number // FLIGHTS_PER_AIRCRAFT
        flight = simulate_flight(seed, number, kind=kind, ending=ending, aircraft=aircraft)
        yield (
            Example(flight.truth, aircraft, False, observe(flight.frames())),
            Example(flight.truth, aircraft, True, observe(flight.frames(_degrade(flight, rng)))),
        )


def _degrade(flight: Flight, rng: Generator) -> Recorder:
    """One sample a second, a key sensor lost, or both, with equal chances."""
    without_one = flight.recorder.without(KEY_SENSORS[rng.integers(len(KEY_SENSORS))])
    return (flight.recorder.at_1hz(), without_one, without_one.at_1hz())[rng.integers(3)]
