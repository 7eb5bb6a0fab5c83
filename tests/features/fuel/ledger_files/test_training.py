import json

import numpy as np
import pytest
from typer.testing import CliRunner

from flarewatch.cli.fuel import train_app
from flarewatch.errors import FlarewatchError
from flarewatch_models.errors import ModelError
from tests.features.fuel.ledger.ledgers import simulated_ledger
from tests.features.fuel.ledger.test_monitor import LedgerRun, flight, flights

HOP = {"type": "A320", "origin": "CGH", "destination": "BSB"}
HOP_KG = 500 + 38 * 76
"""By the simulated ledger's law, for the 76 minutes aloft of a 94-minute block."""


def train(table, folder):
    table.to_csv(path := folder.with_suffix(".csv"), index=False)
    CliRunner().invoke(train_app, [str(path), "--out", str(folder)], catch_exceptions=False)
    return str(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table = simulated_ledger(200).assign(operator="An Airline", source="measured")
    table.loc[150:, ["fuel_kg", "source"]] = 9000, "estimated"
    return train(table, tmp_path_factory.mktemp("fuel") / "model")


def hop(n, burnt_kg=None):
    return flight(n, None, 6000, burnt_kg and 6000 - burnt_kg, 94 / 60, flight="XAB102", **HOP)


def test_the_first_flight_on_the_stream_is_estimated_and_checked(model):
    assert LedgerRun(hop(0)).fuels[0].fuel_kg is None
    (fuel,) = LedgerRun(hop(0), model=model).fuels
    assert fuel.fuel_kg == pytest.approx(HOP_KG, rel=0.03)
    assert fuel.fuel_high_kg / fuel.fuel_low_kg < 1.15
    assert LedgerRun(hop(0, HOP_KG / 0.8), model=model).codes == ["fuel_suspect"]


def test_a_restart_keeps_what_was_learnt_since_with_or_without_the_model(model):
    steps = [event for n in range(8) for event in hop(n, 1.08 * HOP_KG)]
    expected = LedgerRun(steps + hop(8), model=model).fuels
    assert expected[-1].fuel_kg > 1.02 * expected[0].estimate_kg
    assert LedgerRun(steps, model=model).restart().play(hop(8)).fuels == expected
    run = LedgerRun(steps, model=model)
    run.monitor.settings = LedgerRun().monitor.settings
    assert run.restart().play(hop(8)).fuels == expected


def test_a_new_model_replaces_what_a_running_stream_had_learnt(model):
    run, fresh = LedgerRun(flights(5, tail="N2")), LedgerRun(hop(0) + hop(1), model=model)
    run.monitor.settings = fresh.monitor.settings
    run.restart().play(hop(0)).restart().play(hop(1))
    assert run.fuels[-2:] == fresh.fuels
    assert run.monitor.estimator.groups == fresh.monitor.estimator.groups


def test_a_ledger_with_no_figure_is_refused(tmp_path):
    with pytest.raises(FlarewatchError, match="no flight has a figure"):
        train(simulated_ledger(5).assign(fuel_kg=np.nan), tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "message"), [({"features": {}}, "train it again"), ({"sha256": "0"}, "corrupt")]
)
def test_a_model_that_does_not_match_stops_the_start(tmp_path, change, message):
    folder, path = train(simulated_ledger(5), tmp_path / "model"), tmp_path / "model/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        LedgerRun(model=folder)
