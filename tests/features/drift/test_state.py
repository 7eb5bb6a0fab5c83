"""The drift monitor under restarts, repeats, gaps and growth."""

import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flarewatch.engine.registry import read_output
from flarewatch.errors import BadRecordError
from flarewatch.features.drift import alarm
from flarewatch.features.drift.monitor import DriftMonitor
from flarewatch.features.drift.scale import ScoreScale
from flarewatch.features.drift.scope import Scope, Subject
from flarewatch.features.drift.signals import LANDINGS, SOURCES, Signal, SignalSource
from flarewatch.features.drift.snapshots import load_scope, save_scope
from flarewatch.records.outputs import encode
from flarewatch.settings import Settings
from flarewatch.simulation.operations.results import landing_of
from tests.support.fleets import Fleet, finals, run


@pytest.fixture(scope="module")
def incident_run():
    """Landings in which an incident opens and closes, and the outputs for them."""
    fleet = Fleet.draw(11, tails=3, each=70)
    fleet.shift("peak_g", 4, fleet.since(105) & ~fleet.since(165) & (fleet.tails == 0))
    outputs = run(fleet.landings())
    assert [drift.status for drift in finals(outputs)] == ["returned"]
    return fleet.landings(), outputs


def checkpoint(monitor, saved):
    saved |= {key: monitor.snapshot(key) for key in monitor.changed}
    monitor.changed.clear()
    return {key: data for key, data in saved.items() if data is not None}


def test_a_restart_after_every_landing_changes_nothing(incident_run):
    landings, expected = incident_run
    saved, outputs = {}, []
    for landing in landings:
        monitor = DriftMonitor(Settings())
        for key in sorted(saved, reverse=len(saved) % 2):
            monitor.restore(key, saved[key], monitor.state_version)
        outputs += run([landing], monitor)
        saved = checkpoint(monitor, saved)
    assert outputs == expected


def test_a_landing_counts_once_at_its_first_revision_with_measurements(incident_run):
    landings, expected = incident_run
    records = []
    for number, landing in enumerate(landings):
        blank = replace(landing, measurements={}, score=None, peak_g=None)
        upload = replace(landings[number // 3], revision=3, peak_g=2.5, score=0.9)
        records += [blank, replace(landing, revision=2), landing, upload]
    assert run(records) == expected


def test_a_handful_of_flights_emit_nothing(incident_run):
    assert run(incident_run[0][:20]) == []


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(0, 0.9), st.floats())
def test_missing_wild_and_new_values_give_only_readable_records(seed, missing, wild):
    fleet, rng = Fleet.draw(seed, tails=2, each=50), np.random.default_rng(seed)
    fleet.values["peak_g"][:60] = np.nan
    fleet.shift("roll_out_m", 6, fleet.since(70))
    for values in fleet.values.values():
        values[rng.random(100) < 0.05] = wild
        values[rng.random(100) < missing * rng.random()] = np.nan
    landings = [
        replace(each, **dict.fromkeys(rng.choice(["type", "airport", "runway_heading_deg"], 1)))
        for each in fleet.landings()
    ]
    outputs = run(landings)
    assert outputs
    assert [read_output(encode(each)) for each in outputs] == outputs


def test_state_is_bounded():
    monitor = DriftMonitor(Settings())
    monitor.max_scopes = 50
    records = [landing_of(f"T{n}", float(n), {"peak_g": 1.3}) for n in range(50)]
    with pytest.raises(BadRecordError, match="the limit is 50"):
        run(records, monitor)
    run([landing_of("T0", 99.0, {"peak_g": 1.3})], monitor)
    tails = {key: data for key, data in checkpoint(monitor, {}).items() if "/tail/" in key}
    assert 40 <= len(tails) <= 50
    assert len(tails["landing/tail/T0"]) < 3200


def test_saved_state_survives_a_change_to_the_table_of_signals(monkeypatch):
    scope = Scope(LANDINGS, Subject("type", type="B738"), 1, 5.0)
    for column in range(len(LANDINGS.names)):
        scope.levels.restart(column, column + 1, 20)
    data = save_scope(scope)
    changed = SignalSource("landing", Signal("new_kt", "new", "kt", 1), *LANDINGS.signals[2:0:-1])
    monkeypatch.setitem(SOURCES, "landing", changed)
    assert load_scope(data, 5.0, DriftMonitor.state_version).levels.values.tolist() == [0, 3, 2]


def test_a_skewed_signal_scores_as_if_it_were_normal():
    scale, rng = ScoreScale(np.array([0.01], np.float32)), np.random.default_rng(0)
    residuals = (rng.lognormal(size=(3000, 1)) - 1).astype(np.float32)
    for each in residuals[:1000]:
        scale.learn(each)
    scores = np.array([scale.score(each) for each in residuals[1000:]])
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.15)


@given(st.integers(0, 10_000), st.floats(0.5, 2.5), st.integers(4, 32))
def test_river_fires_only_where_the_scan_lets_it_run_and_always_a_little_beyond(seed, size, length):
    scores = np.random.default_rng(seed).normal(size=32)
    scores[-length:] += size
    sums = [(scores[a:b].sum(), b - a) for a in range(32) for b in range(a + 1, 33)]
    z, count = max((abs(total) / (count + 1) ** 0.5, count) for total, count in sums)
    if alarm.raises_alarm(scores.tolist(), 5.0):
        assert z >= 4.99
    elif count >= 3:
        assert z < 5.2


def test_the_detectors_example():
    assert doctest.testmod(alarm) == (0, 1)
