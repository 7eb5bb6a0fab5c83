"""A simulated day at two airports: fair at one, while a storm closes in on the other."""

from collections.abc import Iterator
from random import Random

import msgspec
from msgspec.structs import replace

from flarewatch.features.delay.playback import as_lines
from flarewatch.features.delay.prediction_times import LEAD_S, STEP_S
from flarewatch.features.delay.timetable import Departure
from flarewatch.records.delays import Weather
from flarewatch.records.events import read_event
from flarewatch.records.inputs import Feed, InputRecord

_HOUR_S = 3600
_STORMY, _FAIR = "KBOS", "KPIT"
_DAY_S, _STORM_S = 14 * _HOUR_S, 4 * _HOUR_S
_BLOCK_S, _ROUND_S = 100 * 60, 10 * STEP_S
_AIRCRAFT = 20
# Whose flight, and which of its legs counted from the last.
_BROKEN, _CANCELLED = (11, 1), (12, 2)
_REPAIR_S = 135 * 60
_BLOCK_OFF_KG, _BURN_KG = 5200, 2700


def lines(now_t: int) -> list[InputRecord]:
    """Return the day's input. Departures fall due in whole quarter hours, for a stable board."""
    now_t -= now_t % 60
    rng = Random(8)
    departures = [leg for number in range(_AIRCRAFT) for leg in _shuttle(number, now_t, rng)]
    hours_t = range(now_t - _DAY_S - _HOUR_S, now_t + 1, _HOUR_S)
    weather = [_weather(airport, t, now_t) for t in hours_t for airport in (_STORMY, _FAIR)]
    return [_with_fuel(line, rng) for line in as_lines(departures, weather, now_t)]


def _with_fuel(line: InputRecord, rng: Random) -> InputRecord:
    """Add tank readings to block events, without which each flight would be a ledger gap."""
    if line.feed != Feed.EVENTS or not (event := read_event(line.data)).event.endswith("block"):
        return line
    tanks_kg = _BLOCK_OFF_KG - _BURN_KG * (event.event == "on_block") + 10 * rng.randint(-6, 6)
    return replace(line, data=msgspec.json.encode(replace(event, fuel_kg=tanks_kg)))


def _storm_strength(airport: str, t: int, now_t: int) -> float:
    """Return the storm's strength, from 0 before it to 1 now."""
    return min(max(1 + (t - now_t) / _STORM_S, 0), 1) if airport == _STORMY else 0


def _shuttle(number: int, now_t: int, rng: Random) -> Iterator[Departure]:
    """Yield one aircraft's legs. Delay that a turnaround cannot absorb passes to the next."""
    last_t, ready_t = now_t + LEAD_S - number // 2 * STEP_S, 0
    for leg in reversed(range(_DAY_S // _ROUND_S)):
        origin, destination = (_STORMY, _FAIR) if (number + leg) % 2 else (_FAIR, _STORMY)
        scheduled_t = last_t - leg * _ROUND_S
        departure = Departure(
            origin=origin,
            destination=destination,
            scheduled_t=scheduled_t,
            arrival_t=scheduled_t + _BLOCK_S,
            flight=f"SIM{200 + number * 10 + leg}",
            tail=f"SIMD{number + 1:02}",
        )
        held_min = rng.expovariate(1 / 7) - 7
        held_min += _storm_strength(origin, scheduled_t, now_t) * rng.uniform(20, 70)
        held_s = _REPAIR_S if (number, leg) == _BROKEN else round(held_min) * 60
        if (number, leg) != _CANCELLED:
            departure.off_block_t = max(scheduled_t + held_s, ready_t)
            departure.on_block_t = departure.off_block_t + _BLOCK_S + rng.randint(-12, 6) * 60
            ready_t = departure.on_block_t + 30 * 60
        yield departure


def _weather(airport: str, t: int, now_t: int) -> Weather:
    storm = _storm_strength(airport, t, now_t)
    return Weather(
        airport,
        t,
        temperature_c=round(19 - 5 * storm, 1),
        dew_point_c=round(8 + 5 * storm, 1),
        wind_dir_deg=round(270 - 200 * storm),
        wind_speed_kt=round(7 + 17 * storm),
        wind_gust_kt=round(36 * storm) if storm > 0.5 else None,
        precipitation_mm=round(5 * storm**2, 1),
        pressure_hpa=round(1020 - 9 * storm, 1),
        visibility_km=round(16.1 - 14 * storm, 1),
    )
