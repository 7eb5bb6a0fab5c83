import numpy as np
import pytest

import flarewatch
from benchmarks import fuel_gaps
from flarewatch.features.fuel.in_flight import priors
from flarewatch.records.outputs import encode
from tests.features.fuel.in_flight.helpers import FLOW, only
from tests.flight.flying import real, run


@pytest.fixture
def a320(reference_data):
    return reference_data / "recordings" / "a320" / "example_flight.csv"


def test_sound_flights_have_no_gap_and_their_tanks_agree_with_their_flow(dashlink):
    for path in dashlink:
        outputs = run(real(path))
        burn = only(outputs, "fuel_burn")
        assert outputs.final("fuel_gap") == []
        assert burn.is_whole
        assert burn.block_off_kg - burn.block_on_kg == pytest.approx(burn.flow_kg, rel=0.03)


def test_the_a320_climb_is_what_its_file_holds(a320):
    """The reference is read from the file's own columns, at every second."""
    table = np.genfromtxt(a320, delimiter=",", names=True, usecols=range(5, 11))
    outputs = run(real(a320))
    climb, altitude_ft = only(outputs, "climb"), table["ALTI_STD_FT"]
    top = int(np.argmax(altitude_ft > altitude_ft.max() - 100))
    lift = int(np.flatnonzero(altitude_ft[:top] < altitude_ft[0] + 10)[-1])
    rows = table[lift:top]
    assert outputs.final("fuel_gap") == []
    assert climb.duration_s == pytest.approx(top - lift, rel=0.01)
    assert climb.distance_km == pytest.approx(rows["GRND_SPD_KT"].sum() * 1.852 / 3600, rel=0.01)
    assert climb.mean_rate_fpm == pytest.approx(60 * np.diff(rows["ALTI_STD_FT"]).mean(), rel=0.01)
    assert climb.start_weight_kg == pytest.approx(rows["MASS_KG"][0], abs=50)
    assert climb.start_weight_kg > table["MASS_KG"][0] + 10_000
    assert climb.fuel_flow_kgh == pytest.approx(2 * rows["FUEL_FLOW_KGH"].mean(), rel=0.01)
    assert climb.declined is None


def test_analyze_fills_a_gap_in_a_file_of_frames(dashlink, tmp_path):
    frames = real(dashlink[-1]).frames
    masked = [f | {FLOW: None} if 3_500 <= n < 3_800 else f for n, f in enumerate(frames)]
    (tmp_path / "frames.jsonl").write_bytes(b"\n".join(map(encode, masked)))
    (gap,) = (r for r in flarewatch.analyze(tmp_path / "frames.jsonl") if r.kind == "fuel_gap")
    true_kg = sum(np.mean(frame[FLOW]) for frame in frames[3_500:3_800]) / 3600
    assert (gap.t, gap.duration_s) == (frames[3_500]["t"], 300)
    assert gap.fuel_kg == pytest.approx(true_kg, rel=0.015)


@pytest.mark.models
def test_masked_gaps_are_filled_within_the_target_on_unseen_flights(dashlink, monkeypatch):
    flights, trials = [fuel_gaps.load(path) for path in dashlink], []
    for flight in flights:
        others = [list(other.points()) for other in flights if other is not flight]
        monkeypatch.setattr(priors, "ENGINE", fuel_gaps.fit_engine(others))
        trials += fuel_gaps.trials(flight, every_s=47)
    assert np.mean([trial.error_pct for trial in trials]) < 1.5
    assert 0.85 < np.mean([trial.is_covered for trial in trials]) < 0.95


@pytest.mark.models
@pytest.mark.parametrize(("lost", "most_pct"), [("n1_pct", 9), ("t", 10)])
def test_the_flight_path_fills_the_gaps_of_a_flight_with_no_n1(a320, lost, most_pct):
    """The shipped prior has seen this flight: the benchmark holds it out."""
    trials = fuel_gaps.trials(fuel_gaps.load(a320), every_s=113, lost=[lost])
    assert np.mean([trial.error_pct for trial in trials]) < most_pct
    assert np.mean([trial.is_covered for trial in trials]) > 0.85
