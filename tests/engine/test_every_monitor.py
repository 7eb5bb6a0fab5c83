"""The suite that every monitor passes. A new monitor joins with one row of `SUBJECTS`."""

import gc
import json
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.engine.monitor import Monitor
from flarewatch.engine.registry import read_output
from flarewatch.errors import BadRecordError
from flarewatch.features.fuel.in_flight.tracker import FuelTracker
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import TIMED_CODES, encode
from flarewatch.records.parameters import PARAMETERS
from flarewatch.simulation.kinds import Ending, Kind
from flarewatch_models.landing.model import LandingModel
from tests.flight.flying import Outputs, approach, event, play, whole_flight


class Subject(NamedTuple):
    new: Callable[[], Monitor]
    lines: Callable[[], list[tuple[Feed, bytes]]]
    """Input in time order, which gives results and alerts."""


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


model = cache(LandingModel.load)
SUBJECTS = {"flights": Subject(lambda: FlightMonitor(model()), flight_lines)}
pytestmark = pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)


def finished(monitor, outputs):
    monitor.finish()
    return Outputs(outputs + monitor.drain())


def outputs_of(subject, steps):
    monitor = subject.new()
    return finished(monitor, play(monitor, steps))


@cache
def expected(subject):
    return outputs_of(subject, subject.lines())


def test_the_same_input_gives_the_same_output(subject):
    outputs = outputs_of(subject, subject.lines())
    assert outputs == expected(subject)
    assert outputs.alerts
    assert {"fuel_gap", "fuel_burn", "climb"} <= {record.kind for record in outputs}
    assert [read_output(encode(record)) for record in outputs] == outputs


def test_revisions_count_up_from_one(subject):
    latest = {}
    for record in expected(subject):
        assert record.revision == latest.get(record.id, 0) + 1
        latest[record.id] = record.revision


def test_one_batch_gives_what_single_records_give(subject):
    monitor = subject.new()
    for line in subject.lines():
        monitor.feed(*line)
    assert finished(monitor, []).content == expected(subject).content


@pytest.mark.parametrize("seed", range(12))
def test_batches_give_what_single_records_give_under_any_keys(subject, seed):
    rng, key_of = random.Random(seed), subject.new().key_of
    frames = [data for feed, data in subject.lines() if feed is Feed.FRAMES]
    records = []
    for data in frames:
        own = key_of(Feed.FRAMES, data).encode()
        key = own if rng.random() > seed % 3 / 5 else rng.choice([None, b"OTHER", b"\xff", own])
        damaged = [data[:-9], data.replace(b'"cas_kt":', b'"cas_kt":NaN,"x":'), b""]
        variants = [[data]] * 60 + [[], [data, data], *([each, data] for each in damaged)]
        records += [(key, each) for each in rng.choice(variants if seed % 2 else [[data]])]

    def outcome(size):
        monitor, refused = subject.new(), []
        for start in range(0, len(records), size):
            keys, batch = zip(*records[start : start + size], strict=True)
            refused += [(start + n, str(e)) for n, e in monitor.feed_all(Feed.FRAMES, keys, batch)]
        return refused, finished(monitor, []).content

    refused, content = outcome(1)
    assert outcome(rng.randrange(5, 200)) == (refused, content)
    assert bool(refused) == bool(seed % 2)


def test_a_batch_marks_what_it_changes_and_a_bug_costs_one_record(subject, monkeypatch):
    monitor = subject.new()
    frames = [data for feed, data in subject.lines() if feed is Feed.FRAMES]
    tail = monitor.key_of(Feed.FRAMES, frames[0])
    frames = [data for data in frames if monitor.key_of(Feed.FRAMES, data) == tail]
    assert monitor.feed_all(Feed.FRAMES, [tail.encode()] * 20, frames[:20]) == []
    monitor.changed.clear()
    take, bug = FuelTracker.take, ZeroDivisionError()

    def fail_once(meter, t, header, data):
        if data == frames[27]:
            raise bug
        return take(meter, t, header, data)

    monkeypatch.setattr(FuelTracker, "take", fail_once)
    assert monitor.feed_all(Feed.FRAMES, [tail.encode()] * 8, frames[20:28]) == [(7, bug)]
    assert monitor.changed == {tail}


def test_a_bad_record_does_not_keep_its_batch_in_memory(subject):
    """The worker seldom runs the collector, so a cycle through a traceback would last."""
    monitor, batch = subject.new(), [b"[]"]
    before = sys.getrefcount(batch)
    gc.disable()
    try:
        assert len(monitor.feed_all(Feed.FRAMES, [None], batch)) == 1
        after = sys.getrefcount(batch)
    finally:
        gc.enable()
    assert after == before


def test_a_restart_after_every_record_changes_nothing(subject):
    """Only keys marked as changed are saved, so this also shows that none goes unmarked."""
    saved, outputs = {}, []
    for line in [*subject.lines(), None]:
        monitor = subject.new()
        for key, parts in saved.items():
            monitor.restore(key, parts, monitor.state_version)
        if line is None:
            assert finished(monitor, outputs) == expected(subject)
            return
        said = play(monitor, [line])
        assert monitor.changed == {monitor.key_of(*line)}
        assert monitor.emitting_keys == (monitor.changed if said else set())
        saved |= {key: monitor.snapshot(key) for key in monitor.changed}
        outputs += said


@pytest.mark.parametrize("seed", range(6))
def test_duplicates_disorder_and_ticks_change_no_final_content(subject, seed):
    rng = random.Random(seed)
    lines = [*subject.lines(), *rng.sample(subject.lines(), 100 * (seed % 2))]
    lines.sort(key=lambda line: json.loads(line[1])["t"] + rng.uniform(0, 10) * (seed % 3 > 0))
    steps = []
    for line in lines:
        steps += [line, rng.choice((1, 11, 25))] if rng.random() < 0.1 else [line]
    content = outputs_of(subject, steps).content
    assert content == expected(subject).content
    assert not {getattr(record, "code", None) for record in content} & TIMED_CODES


def test_a_pause_after_every_record_changes_no_final_content(subject):
    steps = [step for line in subject.lines() for step in (line, 10)]
    assert outputs_of(subject, steps).content == expected(subject).content


@pytest.mark.parametrize("sign", [1, -1])
def test_the_order_between_feeds_changes_no_final_content(subject, sign):
    lines = sorted(subject.lines(), key=lambda line: sign * list(Feed).index(line[0]))
    assert outputs_of(subject, lines).content == expected(subject).content


def test_keys_share_nothing(subject):
    key_of = subject.new().key_of
    keys = {key_of(*line) for line in subject.lines()}
    apart = [outputs_of(subject, [x for x in subject.lines() if key_of(*x) == key]) for key in keys]
    assert Outputs(r for outputs in apart for r in outputs).content == expected(subject).content


def test_any_parameter_may_be_missing(subject):
    parsed = [(feed, json.loads(data)) for feed, data in subject.lines()]
    for name in PARAMETERS:
        lines = [(feed, encode(fields | {name: None})) for feed, fields in parsed]
        outputs = outputs_of(subject, lines)
        assert {r.kind for r in outputs.content} >= {r.kind for r in expected(subject).content} - {
            "go_around",
            "climb",
            "fuel_gap",
        }
        assert "analysis_failed" not in outputs.alerts


def test_a_bad_record_changes_nothing(subject):
    monitor, outputs = subject.new(), []
    for number, (feed, data) in enumerate(subject.lines()):
        for bad in (data[:-9], b"[]", data.replace(b'"t":', b'"u":')) * (number % 40 == 0):
            with pytest.raises(BadRecordError):
                monitor.feed(feed, bad)
        outputs += play(monitor, [(feed, data)])
    assert finished(monitor, outputs) == expected(subject)


NUMBERS = st.one_of(st.floats(), st.floats(-50, 300), st.integers(-2, 2), st.integers())
VALUES = st.one_of(NUMBERS, st.none(), st.booleans(), st.text(max_size=3), st.just("\ud800"))
FIELDS = st.sampled_from([*PARAMETERS, "t", "tail", "type", "flight", "upload", "event"])
DAMAGE = st.tuples(
    FIELDS, st.one_of(VALUES, st.lists(VALUES, max_size=9)), st.floats(0, 1), st.integers(1, 400)
)


@given(st.lists(DAMAGE, max_size=12), st.binary(max_size=40), st.integers(0, 1000))
def test_no_input_raises_anything_but_a_bad_record(subject, damage, junk, seed):
    rng, monitor, outputs = random.Random(seed), subject.new(), Outputs()
    records = [(feed, json.loads(data)) for feed, data in subject.lines()]
    for name, value, place, length in damage:
        start = int(place * len(records))
        for _, fields in records[start : start + length]:
            fields[name] = value
    lost_from = rng.randrange(len(records))
    del records[lost_from : lost_from + rng.choice((0, 5, 300))]
    for line in [*((f, json.dumps(r).encode()) for f, r in records), *((f, junk) for f in Feed)]:
        with suppress(BadRecordError):
            monitor.feed(*line)
        if rng.random() < 0.01:
            outputs += play(monitor, [rng.choice((15, 700, 4000, 1e7))])
            for key in monitor.changed:
                if parts := monitor.snapshot(key):
                    monitor.restore(key, parts, monitor.state_version)
    outputs = finished(monitor, outputs)
    assert [read_output(encode(record)) for record in outputs] == outputs
    assert "analysis_failed" not in outputs.alerts
