"""Three weeks of simulated flight events with fuel readings, a few of them faulty."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from flarewatch.records.events import FlightEvent
from flarewatch.records.inputs import Feed, InputRecord
from flarewatch.simulation.operations import numbered

_DAYS = 21
_DAY_S = 86_400
_HUB = "KMSP"
_DISTANCES_KM = {"KORD": 538, "KDEN": 1094, "KSTL": 721}
_RESERVE_KG = 2600
_DENSITY_KG_L = 0.8


class _FleetAircraft(NamedTuple):
    """One simulated aircraft, and its fuel flow in the cruise."""

    tail: str
    type: str
    cruise_kgh: float


_FLEET = (
    _FleetAircraft("SIMF1", "B738", 2350),
    _FleetAircraft("SIMF2", "B738", 2400),
    _FleetAircraft("SIMF3", "A320", 2250),
)
# By tail, days ago and leg of the day.
_DATA_FAULTS = {
    ("SIMF3", 3, 1): "corrected",
    ("SIMF1", 1, 2): "missing",
    ("SIMF2", 0, 2): "litres",
}


def lines(now_t: int) -> list[InputRecord]:
    events = [event for place in range(len(_FLEET)) for event in _flown_by(place, now_t)]
    # The correction bears its flight's time, but is sent two days later.
    events.sort(key=lambda event: event.t + 2 * _DAY_S * (event.event == "fuel_figure"))
    return numbered(events, Feed.EVENTS)


def _flown_by(place: int, now_t: int) -> Iterator[FlightEvent]:
    """Yield two return trips a day, each flight with its uplift and its two tank readings."""
    aircraft, rng, tanks_kg = _FLEET[place], random.Random(place), 3000.0
    spokes = [*_DISTANCES_KM]
    first_t = now_t - (_DAYS - 1) * _DAY_S - 12 * 3600 - 900 * place
    yield FlightEvent(event="fuel_reading", t=first_t - 3600, tail=aircraft.tail, fuel_kg=tanks_kg)
    for day, leg in ((day, leg) for day in range(_DAYS) for leg in range(4)):
        spoke = spokes[(place + leg // 2) % len(spokes)]
        fault = _DATA_FAULTS.get((aircraft.tail, _DAYS - 1 - day, leg))
        off_t = first_t + day * _DAY_S + leg * 3 * 3600 + rng.randrange(600)
        airborne_s = round((660 + _DISTANCES_KM[spoke] / 0.225) * rng.gauss(1, 0.05))
        payload_kg = round(rng.uniform(9000, 16_000), -1)
        burn_kg = 550 + aircraft.cruise_kgh * airborne_s / 3600 * (0.88 + payload_kg / 1e5)
        burn_kg = round(burn_kg * rng.gauss(1, 0.015), -1)
        uplift_kg = round(burn_kg + _RESERVE_KG + rng.uniform(0, 400) - tanks_kg, -1)
        block_off_kg, tanks_kg = tanks_kg + uplift_kg, tanks_kg + uplift_kg - burn_kg
        flight = FlightEvent(
            event="off_block",
            t=off_t,
            tail=aircraft.tail,
            flight=f"SIM{700 + 10 * place + leg}",
            type=aircraft.type,
            origin=spoke if leg % 2 else _HUB,
            destination=_HUB if leg % 2 else spoke,
        )
        uplift = replace(flight, event="fuel_uplift", t=off_t - 1200)
        litres = uplift_kg / _DENSITY_KG_L
        if fault == "litres":
            yield replace(uplift, fuel_kg=litres)
        else:
            yield replace(uplift, fuel_l=litres, density_kg_l=_DENSITY_KG_L)
        yield replace(
            flight,
            fuel_kg=None if fault else block_off_kg,
            payload_kg=payload_kg,
            distance_km=_DISTANCES_KM[spoke],
        )
        yield replace(flight, event="take_off", t=off_t + 720)
        is_read = fault not in ("missing", "corrected")
        on_block = replace(flight, event="on_block", t=off_t + 720 + airborne_s + 360)
        yield replace(on_block, fuel_kg=tanks_kg if is_read else None, has_recorder=False)
        if fault == "corrected":
            yield replace(flight, event="fuel_figure", fuel_kg=burn_kg)
