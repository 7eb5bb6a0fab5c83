"""A fleet's frames, with each aircraft at a random point of a whole flight."""

import os
import random
from collections.abc import Iterator
from itertools import chain, count, cycle, islice
from pathlib import Path

import msgspec

from flarewatch.recordings import read
from flarewatch.records.inputs import Feed
from flarewatch.simulation import DEMO_FLEET
from flarewatch.topics.replay import Cue, Template, templates_of

START_T = 1_767_268_800
# The seconds of each phase that pad a simulated arrival, and the values held in them.
_CRUISE = 3000, {"radio_alt_ft": 5450.0, "pressure_alt_ft": 28_000.0, "cas_kt": 280.0}
_TAXI = 450, {"groundspeed_kt": 15.0, "cas_kt": 0.0}
_PARKED = 450, {"groundspeed_kt": 0.0, "cas_kt": 0.0}


def load_plans() -> tuple[str, list[list[Template]]]:
    """Real recordings if the reference data is present, and otherwise a stand-in for them."""
    if folder := os.environ.get("FLAREWATCH_REFERENCE_DATA"):
        files = sorted(Path(folder, "recordings", "dashlink").glob("[0-9]*"))
        return "real DASHlink flights", [plan for f in files for plan in templates_of(read(f))]
    plans = [_whole_flight(plan) for plan in templates_of(read(DEMO_FLEET))]
    return "simulated arrivals, padded with cruise and taxi frames", plans


def fleet_frames(plans: list[list[Template]], aircraft: int, seconds: int) -> Iterator[Cue]:
    """One frame from each aircraft, second after second. One that arrives flies its next plan."""
    rng = random.Random(0)
    flights = [_fly(plans, number, rng.random()) for number in range(aircraft)]
    return chain.from_iterable(islice(zip(*flights, strict=False), seconds))


def _fly(plans: list[list[Template]], number: int, progress: float) -> Iterator[Cue]:
    tail, first = b"B%05d" % number, number % len(plans)
    rest_of_first = plans[first][int(progress * len(plans[first])) :]
    frames = chain(rest_of_first, chain.from_iterable(islice(cycle(plans), first + 1, None)))
    for t, frame in zip(count(START_T), frames):
        yield frame.fill(tail, t - frame.offset_s)


def _whole_flight(arrival: list[Template]) -> list[Template]:
    frames = [each for each in arrival if each.feed is Feed.FRAMES]
    taxi_in = _held(frames[-1], *_TAXI) + _held(frames[-1], *_PARKED)
    return _held(frames[0], *_CRUISE) + frames + taxi_in


def _held(frame: Template, seconds: int, values: dict[str, float]) -> list[Template]:
    fields = msgspec.json.decode(b"{" + frame.rest[1:])
    for name, value in values.items():
        fields[name] = [value] * len(fields[name]) if type(fields.get(name)) is list else value
    return [frame._replace(rest=b"," + msgspec.json.encode(fields)[1:])] * seconds
