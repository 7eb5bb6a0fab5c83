"""A real week of departures through Kafka."""

import pytest

from flarewatch.features.delay.settings import DelaySettings
from flarewatch.training.delays.history import read_history
from tests.features.delay.helpers import first_outlooks, outlooks, predicted, real_week
from tests.support.cluster import eventually
from tests.support.commands import flarewatch

pytestmark = pytest.mark.kafka


def test_a_real_week_gives_the_same_predictions_as_predict_delay(cluster, reference_data, tmp_path):
    cluster.start_worker()
    flights, weather = real_week(reference_data, tmp_path)
    tables = ("--flights", flights, "--weather", weather)
    flarewatch("predict", "delay", *tables, "--out", tmp_path / "predicted.csv")
    flarewatch("delay-events", *tables, "--out", tmp_path / "week.jsonl")
    history = read_history(flights, weather, DelaySettings())
    expected = predicted(history, tmp_path / "predicted.csv")
    assert len(expected) > 6_000

    flarewatch("replay", tmp_path / "week.jsonl", *cluster.flags)
    eventually(
        lambda: sum(r.outcome is not None for r in outlooks(cluster.outputs())) >= len(expected),
        "every departure has its outcome",
    )
    outputs = cluster.outputs()
    assert first_outlooks(outputs) == expected
    assert len({(r.id, r.revision) for r in outputs}) == len(outputs)
    assert not [r for r in outputs if r.kind == "rejected"]
