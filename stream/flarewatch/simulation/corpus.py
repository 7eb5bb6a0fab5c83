"""The training corpus: simulated landings, each with its truth and an intact and a degraded copy.

Simulation is slow, so batches can be cached. They hold frames, not features, and so outlive
a change to the monitor. A change to the simulator gives them a new folder.
"""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
from numpy.random import Generator

from flarewatch.simulation.flights import simulate_flight
from flarewatch.simulation.kinds import FAULTS, Ending, Kind
from flarewatch.simulation.recorder import Recorder
from flarewatch.simulation.truth import Truth

FLIGHTS_PER_AIRCRAFT = 8
FLIGHTS_PER_BATCH = 200
TOUCH_AND_GO_SHARE = 0.05
FAULT_SHARE = 0.5
"""Faults are rare in service. Flying many gives the model enough of each to learn from."""
SERVICE_FAULT_SHARE = 0.07
"""The mix for which thresholds are set and figures are given: about 5% abnormal."""
KEY_SENSORS = ("radio_alt_ft", "normal_g", "vertical_speed_fpm", "pitch_deg", "roll_deg", "cas_kt")


class CorpusLanding(msgspec.Struct, frozen=True):
    """One landing of the corpus. Its events and frames are JSON."""

    truth: Truth
    aircraft: int
    events: list[bytes]
    intact: list[bytes]
    degraded: list[bytes]


def service_weight(truth: Truth) -> float:
    """Return the sample weight that restores the mix of faults in service."""
    if truth.kind is Kind.ORDINARY:
        return (1 - SERVICE_FAULT_SHARE) / (1 - FAULT_SHARE)
    return SERVICE_FAULT_SHARE / FAULT_SHARE


def fly_corpus(flights: int, seed: int, cache: Path | None = None) -> Iterator[CorpusLanding]:
    """Yield the first `flights` landings of a seed. Two seeds share no aircraft."""
    for first in range(0, flights, FLIGHTS_PER_BATCH):
        numbers = range(first, min(first + FLIGHTS_PER_BATCH, flights))
        if cache is None:
            yield from (_fly(seed, number) for number in numbers)
        else:
            yield from _cached(seed, numbers, cache / _simulator_version())


def _fly(seed: int, number: int) -> CorpusLanding:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
    kind = FAULTS[rng.integers(len(FAULTS))] if rng.random() < FAULT_SHARE else Kind.ORDINARY
    ending = Ending.TOUCH_AND_GO if rng.random() < TOUCH_AND_GO_SHARE else Ending.FULL_STOP
    aircraft = number // FLIGHTS_PER_AIRCRAFT
    flight = simulate_flight(seed, number, kind=kind, ending=ending, aircraft=aircraft)
    events = [msgspec.json.encode(event) for event in flight.events()]
    degraded = flight.frames(_degrade(flight.recorder, rng))
    return CorpusLanding(flight.truth, aircraft, events, flight.frames(), degraded)


def _degrade(recorder: Recorder, rng: Generator) -> Recorder:
    """Return a recorder that samples at 1 Hz, lacks a key sensor or both, with equal odds."""
    without_one = recorder.without(KEY_SENSORS[rng.integers(len(KEY_SENSORS))])
    return (recorder.at_1hz(), without_one, without_one.at_1hz())[rng.integers(3)]


def _cached(seed: int, numbers: range, folder: Path) -> list[CorpusLanding]:
    path = folder / f"{seed}-{numbers.start}-{numbers.stop}.msgpack.zst"
    if path.exists():
        with pa.input_stream(path, compression="zstd") as stream:
            return msgspec.msgpack.decode(stream.read(), type=list[CorpusLanding])
    batch = [_fly(seed, number) for number in numbers]
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    with pa.output_stream(unfinished, compression="zstd") as stream:
        stream.write(msgspec.msgpack.encode(batch))
    unfinished.replace(path)
    return batch


def _simulator_version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
