import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from flarewatch.records.events import read_event
from flarewatch.records.frames import read_frame
from flarewatch.records.parameters import PARAMETERS
from flarewatch.simulation.airframes import AIRFRAMES, NARROWBODY, REGIONAL, WIDEBODY
from flarewatch.simulation.calibration import compare
from flarewatch.simulation.flights import simulate_flight
from flarewatch.simulation.kinds import FAULTS, Ending, Kind
from flarewatch.training.observing import observe


@cache
def ordinary(airframe):
    return simulate_flight(1, airframe=airframe)


def samples(frames, name):
    """One parameter's times and values, read back from the JSON."""
    seconds = [json.loads(frame) for frame in frames]
    values = np.array([second[name] for second in seconds], dtype=float).ravel()
    return seconds[0]["t"] + np.arange(len(values)) * len(seconds) / len(values), values


@pytest.mark.parametrize("airframe", AIRFRAMES.values(), ids=AIRFRAMES)
def test_an_ordinary_flight_runs_from_the_approach_to_taxi_speed(airframe):
    flight = ordinary(airframe)
    frames = flight.frames()
    assert not flight.truth.abnormal
    assert [read_frame(frame).t for frame in frames] == list(range(flight.start_t, flight.end_t))
    assert 1_100 < flight.trajectory.height_ft[0] < 1_300
    assert np.nanmin(samples(frames[-2:], "groundspeed_kt")[1]) < 40
    for name in json.loads(frames[0]).keys() - {"tail", "t"}:
        values = samples(frames, name)[1]
        assert (
            PARAMETERS[name].low <= np.nanmin(values) <= np.nanmax(values) <= PARAMETERS[name].high
        )
    first, *_, last = flight.lines()
    assert [read_event(data).event for _, data in (first, last)] == ["off_block", "on_block"]


def test_a_flight_depends_only_on_its_arguments():
    first = ordinary(NARROWBODY).frames()
    assert simulate_flight(2, airframe=NARROWBODY).frames() != first
    assert simulate_flight(1, airframe=NARROWBODY).frames() == first


@pytest.mark.parametrize("kind", FAULTS)
def test_a_severe_fault_comes_about(kind):
    # The weather can save any one landing.
    truths = (simulate_flight(seed, kind=kind, severity=1).truth for seed in range(3))
    assert any(kind in truth.faults and truth.abnormal for truth in truths)


def test_the_label_follows_what_happened_not_what_was_injected():
    truth = simulate_flight(1, kind=Kind.HARD, severity=0, airframe=NARROWBODY).truth
    assert truth.peak_g < 1.8
    assert not truth.abnormal


def test_true_contact_is_where_the_wheels_reach_the_runway_and_the_g_pulse_starts():
    flight = simulate_flight(4, kind=Kind.HARD, severity=1, airframe=NARROWBODY)
    trajectory = flight.trajectory
    assert np.interp(
        trajectory.contacts_s[0], trajectory.t_s, trajectory.height_ft
    ) == pytest.approx(0, abs=0.2)
    t, g = samples(flight.frames(), "normal_g")
    assert 0 < t[np.argmax(g > 1.6)] - flight.truth.contact_t < 0.3
    assert np.nanmax(samples(flight.frames(flight.recorder.at_1hz()), "normal_g")[1]) < np.nanmax(g)


def test_a_touch_and_go_touches_and_a_go_around_does_not():
    touched = simulate_flight(3, ending=Ending.TOUCH_AND_GO)
    missed = simulate_flight(3, ending=Ending.GO_AROUND)
    assert [seen.landing.outcome for seen in observe(touched.frames())] == ["touch_and_go"]
    assert missed.truth.contact_t is None
    assert observe(missed.frames()) == []
    for flight in (touched, missed):
        assert flight.trajectory.height_ft[-1] > 1_200
        assert [event.event for event in flight.events()] == ["off_block"]


def test_losing_a_channel_leaves_the_others_as_they_were():
    flight = ordinary(NARROWBODY)
    whole = [json.loads(frame) for frame in flight.frames()]
    for second in whole:
        del second["radio_alt_ft"]
    assert [json.loads(f) for f in flight.frames(flight.recorder.without("radio_alt_ft"))] == whole
    with pytest.raises(ValueError, match="radio_alt"):
        flight.recorder.without("radio_alt")


@pytest.mark.parametrize(
    ("airframe", "contact_ft", "nose_down_ft"), [(REGIONAL, 2, 0), (WIDEBODY, -2, -8)]
)
def test_radio_height_reads_as_on_the_real_aircraft(airframe, contact_ft, nose_down_ft):
    flight = ordinary(airframe)
    t, height_ft = samples(flight.frames(), "radio_alt_ft")
    near_contact = np.abs(t - flight.truth.contact_t) <= 1
    assert np.nanmean(height_ft[near_contact]) == pytest.approx(contact_ft, abs=2)
    assert np.nanmean(height_ft[-8:]) == pytest.approx(nose_down_ft, abs=1.5)


def test_the_regional_jet_has_a_late_flag_and_no_vref():
    flight = ordinary(REGIONAL)
    t, flag = samples(flight.frames(), "on_ground")
    assert 2.5 < t[np.argmax(flag == 1)] - flight.truth.contact_t < 6
    assert not {"vref_kt", "gross_weight_kg"} & json.loads(flight.frames()[0]).keys()


def test_ordinary_landings_are_like_real_ones(reference_data):
    table = compare(reference_data / "tables" / "landing_measurements.csv", flights=12, seed=0)
    real, simulated = table["real"], table["simulated"]
    assert simulated[0.5].between(real[0.05], real[0.95]).all(), table
    assert simulated[0.5]["Peak g"] == pytest.approx(real[0.5]["Peak g"], abs=0.06)


def test_jsbsim_opens_no_socket_prints_nothing_and_leaves_no_file(tmp_path):
    script = """
import sys
import flarewatch.simulation, flarewatch.cli.simulate
assert "jsbsim" not in sys.modules
import numpy, psutil
from flarewatch.simulation import aircraft, airframes, kinds, scenario
rng = numpy.random.default_rng(0)
approach = scenario.draw_scenario(rng, airframes.NARROWBODY, kinds.Ending.FULL_STOP)
loaded = aircraft.FlightDynamics(approach)
loaded.start(1000, 140, (0, 0, 0), aircraft.Controls(flap=1, gear=1))
loaded.advance(0.01)
assert not psutil.Process().net_connections()
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())
