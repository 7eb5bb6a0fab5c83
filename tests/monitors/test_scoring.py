"""The shipped model, inside the flight monitor."""

import re

import pytest

from flarewatch.monitors.flights import FlightMonitor
from flarewatch.simulation.kinds import Kind
from flarewatch_models.landing.model import LandingModel
from tests.flight.flying import approach, play, run


@pytest.fixture(scope="module")
def model():
    return LandingModel.load()


@pytest.fixture(scope="module")
def steep():
    return approach(kind=Kind.STEEP, severity=1.0)


def test_an_ordinary_landing_has_scores_but_no_reasons_or_warning(model):
    outputs = run(approach(), scorer=model)
    assert len(outputs.landing.score_by_second) == 40
    assert not outputs.landing.reasons
    assert outputs.alerts.keys().isdisjoint({"abnormal_landing", "early_warning"})


def test_an_abnormal_landing_says_what_where_and_what_is_usual(model, steep):
    outputs = run(steep, scorer=model)
    reason = outputs.landing.reasons[0]
    assert outputs.landing.likely_kind == "steep"
    assert re.fullmatch(r"descending \d,\d\d0 ft/min at \d+0 ft; usual [\d,]+ to [\d,]+", reason)
    assert f"likely steep: {reason}" in outputs.alerts["abnormal_landing"].message


def test_the_early_warning_goes_out_at_the_gate_and_owes_nothing_to_later_frames(model, steep):
    to_the_gate = steep.between(-1e9, steep.descending_s(100) + 1.5)
    at_once = play(FlightMonitor(model), [to_the_gate]).alerts["early_warning"]
    assert 70 < at_once.height_ft < 100
    whole = run(steep.struck(2.4), scorer=model)
    final = whole.alerts["early_warning"]
    assert (final.id, final.t, final.value) == (at_once.id, at_once.t, at_once.value)
    assert final.result_id == whole.landing.id


def test_one_wild_height_is_not_the_gate(model, steep):
    at_s = steep.descending_s(300)
    wild = steep.changed("radio_alt_ft", 60.0, at_s - 0.01, at_s + 0.99)
    times = [run(each, scorer=model).alerts["early_warning"].t for each in (steep, wild)]
    assert times[0] == times[1]
