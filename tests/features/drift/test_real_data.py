"""Drift on real rows and real approaches. benchmarks/drift.py has the longer runs."""

import numpy as np
import pytest

import flarewatch
from benchmarks.drift import CASES, trial
from tests.support.approaches import cut_approaches, replayed
from tests.support.fleets import Fleet, finals, real_rows, run

pytestmark = pytest.mark.models


def test_shuffled_real_rows_are_quiet(reference_data):
    landings = Fleet.draw(4000, tails=20, each=500, rows=real_rows(reference_data)).landings()
    assert len(finals(run(landings))) <= 1


@pytest.mark.parametrize("case", [CASES[0], CASES[2]], ids=["tail", "type"])
def test_shifts_in_real_rows_are_found_in_time_and_in_the_right_scope(reference_data, case):
    rows = real_rows(reference_data)
    outcomes = [trial(case, seed, rows) for seed in range(4000, 4015)]
    assert np.mean([each.delay <= case.allowed for each in outcomes]) >= 0.8
    assert np.mean([each.is_right and each.incidents == 1 for each in outcomes]) >= 0.9


@pytest.mark.parametrize("is_in_time_order", [True, False])
def test_a_pitch_offset_on_one_of_several_tails(dashlink, tmp_path, is_in_time_order):
    approaches, rng = cut_approaches(dashlink), np.random.default_rng(4000)
    flights = [(number, tail) for number in range(45) for tail in ("A", "B", "C", "D")]
    with (path := tmp_path / "fleet.jsonl").open("w") as file:
        for number, tail in sorted(flights, key=lambda each: each[not is_in_time_order]):
            frames = approaches[rng.integers(len(approaches))]
            file.write(replayed(frames, tail, number, 2.0 * (tail == "B" and number >= 30)))
    records = flarewatch.analyze(path)
    (drift,) = finals(records)
    assert (drift.scope, drift.tail, drift.signal) == ("tail", "B", "touchdown_pitch_deg")
    assert drift.after - drift.before == pytest.approx(2, abs=0.6)
    assert [alert.result_id for alert in records.alerts if alert.code == "drift"] == [drift.id]
