"""The suite that every monitor passes. A fleet monitor joins by being in the list of features.

Each must emit something for `shared_input`, so a feature with a topic of its own adds to that.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from random import Random
from typing import NamedTuple

import pytest

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.engine.fleet_monitors import READERS, FleetMonitors
from flarewatch.engine.monitor import Monitor
from flarewatch.engine.registry import FEATURES, read_output
from flarewatch.errors import BadRecordError
from flarewatch.flight.profiles import load_profiles
from flarewatch.records.inputs import BY_TAIL
from flarewatch.records.outputs import CORE_ALERT_CODES, CORE_RECORDS, Alert, encode
from flarewatch.settings import Settings
from flarewatch.simulation.kinds import Ending, Kind
from flarewatch.simulation.operations import departures, fuel, history, reviews, stock
from flarewatch_models.landing.model import LandingModel
from tests.flight.flying import Outputs, approach, event, whole_flight

NOW_T = 1_800_000_000
TICK = (None, 5.0)
RESTARTS = 25
landing_model = cache(LandingModel.load)


def fuelled(flight):
    """Fuel readings from the first frame on, with 40 s of the flow lost in the climb."""
    frames, tank_kg = [], 6_000.0
    for second, frame in enumerate(flight.frames):
        n1_pct = (92 if second < 160 else 55) + second % 3 / 10
        tank_kg -= n1_pct**2 / 3600
        flow_kgh = None if 90 <= second < 130 else round(n1_pct**2)
        fuel = {"n1_pct": n1_pct, "fuel_flow_kgh": flow_kgh, "fuel_qty_kg": round(tank_kg)}
        frames.append(frame | fuel)
    return flight._replace(frames=frames)


@cache
def flight_lines():
    """A hard landing with its events, while another aircraft flies circuits."""
    flight = fuelled(whole_flight(30)).struck(2.3).changed("gear_down", False, -200, -50)
    start_t, end_t = flight.frames[0]["t"], flight.frames[-1]["t"]
    circuits = approach(1, Kind.FAST, Ending.GO_AROUND, 1).then(
        approach(2, ending=Ending.TOUCH_AND_GO)
    )
    events = [
        event("off_block", start_t - 1, flight="XA1", type="B738", destination="KMSP"),
        event("on_block", end_t + 1, flight="XA1"),
        event("pilot_report", end_t + 2, report="hard_landing"),
    ]
    lines = [*flight.lines(), *circuits.labelled(tail="OTHER").lines(), *events]
    return sorted(lines, key=lambda line: json.loads(line[1])["t"])


@cache
def shared_input():
    """Those simulated flights, and the demo's simulated results, reviews, fuel, stock and plans."""
    parts = (history, reviews, fuel, stock, departures)
    return [*flight_lines(), *((x.feed, x.data) for part in parts for x in part.lines(NOW_T))]


class MonitorCase(NamedTuple):
    """A monitor, the test of whether it reads a record, and what is declared for it."""

    new: Callable[[], Monitor]
    reads: Callable[[str, bytes], bool]
    record_types: tuple[type, ...]
    alert_codes: tuple[str, ...]


def new_flight_monitor():
    return FlightMonitor(landing_model())


def flight_subject():
    record_types = [shape for each in FEATURES for shape in each.aircraft_records]
    codes = [code for each in FEATURES for code in each.aircraft_alert_codes]
    return MonitorCase(
        new_flight_monitor,
        lambda feed, data: feed in BY_TAIL,
        (*record_types, *CORE_RECORDS),
        (*codes, *CORE_ALERT_CODES, *load_profiles().for_type(None).rules),
    )


def fleet_subject(feature):
    monitor = feature.load_monitor()
    return MonitorCase(
        lambda: FleetMonitors([monitor(Settings())]),
        lambda feed, data: feed in READERS and isinstance(READERS[feed](data), monitor.reads),
        (*feature.fleet_records, Alert),
        tuple(feature.fleet_alert_codes),
    )


SUBJECTS = {"flights": flight_subject()}
SUBJECTS |= {
    each.load_monitor().name: fleet_subject(each) for each in FEATURES if each.load_monitor
}
every_monitor = pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)


@cache
def steps_of(subject):
    """The records that it reads, with a tick after every fifty."""
    lines = [line for line in shared_input() if subject.reads(*line)]
    return [step for n, line in enumerate(lines, 1) for step in [line, *[TICK] * (n % 50 == 0)]]


def take(monitor, step):
    feed, data = step
    with suppress(BadRecordError):
        monitor.feed(feed, data) if feed else monitor.tick(data)


def finished(monitor, outputs):
    monitor.finish()
    return Outputs(outputs + monitor.drain())


def outputs_of(subject, steps, is_one_batch=False):
    monitor, outputs = subject.new(), []
    for step in steps:
        take(monitor, step)
        outputs += [] if is_one_batch else monitor.drain()
    return finished(monitor, outputs)


@cache
def expected(subject):
    return outputs_of(subject, steps_of(subject))


@every_monitor
def test_it_emits_results_and_alerts_and_only_those_declared(subject):
    outputs = expected(subject)
    assert {Alert} < {type(record) for record in outputs} <= {*subject.record_types}
    assert {record.code for record in outputs if record.kind == "alert"} <= {*subject.alert_codes}
    assert [read_output(encode(record)) for record in outputs] == outputs


@pytest.mark.parametrize("feature", FEATURES)
def test_each_declared_record_type_is_emitted_and_has_one_view(feature):
    declared = [*feature.aircraft_records, *feature.fleet_records]
    assert sorted((view.shape for view in feature.views), key=str) == sorted(declared, key=str)
    assert {*declared} <= {type(record) for each in SUBJECTS.values() for record in expected(each)}


@every_monitor
def test_revisions_count_up_from_one(subject):
    latest = {}
    for record in expected(subject):
        assert record.revision == latest.get(record.id, 0) + 1
        latest[record.id] = record.revision


@every_monitor
def test_the_same_input_gives_the_same_results_in_one_batch(subject):
    outputs = outputs_of(subject, steps_of(subject), is_one_batch=True)
    assert outputs.content == expected(subject).content


@every_monitor
def test_restoring_at_any_record_changes_nothing(subject):
    """Restarts are at random records, and after each alert's first revision.

    Only keys marked as changed are saved, so this also shows that none goes unmarked.
    """
    rng, steps, monitor, saved, outputs = Random(0), steps_of(subject), subject.new(), {}, []
    for step in steps:
        take(monitor, step)
        outputs += (emitted := monitor.drain())
        saved |= {key: monitor.snapshot(key) for key in monitor.changed}
        monitor.changed.clear()
        has_alerted = any(each.kind == "alert" and each.revision == 1 for each in emitted)
        if has_alerted or rng.random() < RESTARTS / len(steps):
            monitor = subject.new()
            for key in rng.sample(sorted(saved), len(saved)):
                if saved[key]:
                    monitor.restore(key, saved[key], monitor.state_version)
    assert finished(monitor, outputs) == expected(subject)


@every_monitor
def test_duplicates_change_nothing(subject):
    """Each record comes twice at once, and is followed by any one before it."""
    rng, seen, steps = Random(0), [], []
    for step in steps_of(subject):
        seen += [step] * (step is not TICK)
        steps += [step] if step is TICK else [step, step, rng.choice(seen)]
    assert outputs_of(subject, steps) == expected(subject)


def with_nulls(fields, rng):
    """A tenth of the values are null, within nested objects too."""
    kept = {name: None if rng.random() < 0.1 else value for name, value in fields.items()}
    return {n: with_nulls(v, rng) if isinstance(v, dict) else v for n, v in kept.items()}


@every_monitor
def test_missing_records_and_fields_are_survived(subject):
    """A fifth of the records are lost, and half of the rest lose fields."""
    rng = Random(0)
    steps = [
        (feed, encode(with_nulls(json.loads(data), rng)) if feed and rng.random() < 0.5 else data)
        for feed, data in steps_of(subject)
        if rng.random() > 0.2
    ]
    outputs = outputs_of(subject, steps, is_one_batch=True)
    assert [read_output(encode(record)) for record in outputs] == outputs
    assert "analysis_failed" not in outputs.alerts


@every_monitor
def test_a_missing_feed_is_survived(subject):
    steps = steps_of(subject)
    for missing in {feed for feed, _ in steps}:
        outputs = outputs_of(subject, [s for s in steps if s[0] != missing], is_one_batch=True)
        assert [read_output(encode(record)) for record in outputs] == outputs
        assert "analysis_failed" not in outputs.alerts
