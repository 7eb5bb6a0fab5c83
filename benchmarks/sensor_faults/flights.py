"""The sound flights that faults are put into: simulated and real, ordinary and hard."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.sensor_faults.sensors import Frame
from flarewatch.simulation.airframes import AIRFRAMES
from flarewatch.simulation.flights import simulate_flight
from flarewatch.simulation.kinds import Kind
from flarewatch.training.injection import inject, read_frames
from flarewatch.training.observing import observe

_TYPES = {"narrowbody": ("B738",), "regional": (None,), "widebody": ("A320", None)}
# Over these a landing needs inspection at any weight, roll and sample rate.
_HIGHEST_LIMIT_G = {"B738": 2.2, None: 2.2, "A320": 2.6}
_IMPACT_G, _IMPACT_S = 1.5, 0.4
_ROTATION_KT = 100
_TAKEOFF_S = (-120, 180)
_LANDING_S = (-420, 150)


class SoundFlight(NamedTuple):
    name: str
    frames: list[Frame]
    contact_t: float
    is_over_limit: bool
    """Its true peak is over the inspection limit. The others are ordinary landings."""
    is_real: bool = False


def simulated_flights(ordinary: int, hard: int, seed: int) -> Iterator[SoundFlight]:
    """Each is flown by an aircraft of its own. Hard ones that stay under the limit are skipped."""
    wanted, number = {Kind.ORDINARY: ordinary, Kind.HARD: hard}, 0
    airframes = list(AIRFRAMES.values())
    for kind, count in wanted.items():
        while count:
            number += 1
            airframe = airframes[number % len(airframes)]
            types = _TYPES[airframe.name]
            type_ = types[number // len(airframes) % len(types)]
            flight = simulate_flight(
                seed, number, kind=kind, severity=1.0, airframe=airframe, aircraft=number
            )
            is_over_limit = (flight.truth.peak_g or 0) >= _HIGHEST_LIMIT_G[type_]
            if is_over_limit == (kind is Kind.HARD):
                count -= 1
                frames = [msgspec.json.decode(data) | {"type": type_} for data in flight.frames()]
                name = f"simulated {airframe.name} {number}"
                yield SoundFlight(name, frames, flight.truth.contacts_t[0], is_over_limit)


def real_flights(reference_data: Path) -> Iterator[SoundFlight]:
    """The take-off and landing of each full-rate recording: as flown, and with an impact added."""
    recordings = reference_data / "recordings"
    for row in (recordings / "landings.csv").read_text().splitlines()[1:]:
        path = recordings / row.split(",")[0]
        lines = read_frames(path)
        contact_t = observe(lines)[-1].landing.t
        frames = _takeoff_and_landing([msgspec.json.decode(line) for line in lines], contact_t)
        yield SoundFlight(path.name, frames, contact_t, False, True)
        hard = [_with_impact(f, contact_t) if abs(f["t"] - contact_t) < 2 else f for f in frames]
        yield SoundFlight(f"{path.name} with an impact", hard, contact_t, True, True)


def _takeoff_and_landing(frames: list[Frame], contact_t: float) -> list[Frame]:
    def speed_kt(frame: Frame) -> float:
        cell = frame.get("cas_kt")
        return (cell[0] if isinstance(cell, list) else cell) or 0

    rotation_t = next(frame["t"] for frame in frames if speed_kt(frame) > _ROTATION_KT)
    return [
        frame
        for frame in frames
        if _TAKEOFF_S[0] <= frame["t"] - rotation_t < _TAKEOFF_S[1]
        or _LANDING_S[0] <= frame["t"] - contact_t < _LANDING_S[1]
    ]


def _with_impact(frame: Frame, contact_t: float) -> Frame:
    def pulse_g(after_s: float) -> float:
        return _IMPACT_G * math.sin(math.pi * after_s / _IMPACT_S) * (0 < after_s < _IMPACT_S)

    return msgspec.json.decode(inject(msgspec.json.encode(frame), contact_t, {"normal_g": pulse_g}))
