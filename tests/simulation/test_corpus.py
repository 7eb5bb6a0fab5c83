from msgspec.structs import replace

from flarewatch.simulation.corpus import fly_corpus
from flarewatch.simulation.flights import simulate_flight
from flarewatch.training.baseline import best_levels, flagged_by
from flarewatch.training.examples import SimulatedRecording


def test_cached_flights_are_the_flown_ones_and_are_not_flown_again(tmp_path):
    flown = list(fly_corpus(2, seed=3))
    assert list(fly_corpus(2, 3, tmp_path)) == flown
    (batch,) = tmp_path.glob("*/*")
    written_ns = batch.stat().st_mtime_ns
    assert list(fly_corpus(2, 3, tmp_path)) == flown
    assert batch.stat().st_mtime_ns == written_ns
    assert all(each.degraded != each.intact for each in flown)


def test_the_rules_are_compared_at_the_levels_that_suit_them_best():
    truth = simulate_flight().truth
    recordings = [
        SimulatedRecording(
            replace(truth, abnormal=True), 0, False, None, None, {"bank": 2, "tailwind": 1}
        ),
        SimulatedRecording(
            replace(truth, abnormal=False), 0, False, None, None, {"bank": 1, "tailwind": 1}
        ),
    ]
    levels = best_levels(recordings, budget=0.01)
    assert levels == {"bank": 2}
    assert flagged_by(levels, recordings).tolist() == [True, False]
