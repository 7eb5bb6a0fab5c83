"""The models, settings, profile and layout that were made for the release give what they gave."""

import json
import tarfile
from pathlib import Path

import msgspec
import pandas as pd
import pytest

from flarewatch.settings import load_settings
from tests.release.stored_data import STORED, Comparison, lost_values
from tests.training.running import run


@pytest.fixture(autouse=True)
def in_the_users_folder(tmp_path, monkeypatch):
    """Its flarewatch.toml names the profile and a model of each kind."""
    with tarfile.open(STORED / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def command(line):
    done = run(*line.split())
    assert done.exit_code == 0, done.output
    return done.stdout


def analyze(arguments):
    expected = Path("expected", arguments.partition(".")[0] + ".jsonl").read_text()
    texts = command(f"analyze --json input/{arguments}"), expected
    return Comparison(*(list(map(json.loads, text.splitlines())) for text in texts))


def test_each_setting_keeps_its_value():
    settings = json.loads(msgspec.json.encode(load_settings(Path("flarewatch.toml"))))
    assert lost_values(json.loads(Path("expected/settings.json").read_text()), settings) == []


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        ("table", "landing input/table.csv"),
        ("spares", "spares input/stock.csv"),
        (
            "delay",
            "delay --flights input/flights.csv --weather input/weather.csv --since 2024-03-31",
        ),
    ],
)
def test_a_model_of_tables_predicts_the_same(model, arguments):
    command(f"predict {arguments} --model models/{model} --out found.csv")
    expected = pd.read_csv(f"expected/{model}.csv")
    pd.testing.assert_frame_equal(pd.read_csv("found.csv")[expected.columns], expected, atol=1e-4)


def test_a_landing_model_scores_the_same():
    outcome = analyze("landings.jsonl")
    assert outcome.differences("model_version threshold score", kind="landing", abs_tol=0.05) == []


def test_the_climb_and_fuel_models_and_the_profile_apply_to_a_flight():
    outcome = analyze("flight.jsonl")
    assert outcome.differences("model_version expected_flow_kgh", kind="climb", rel_tol=0.01) == []
    assert outcome.differences("source fuel_kg", kind="flight_fuel", rel_tol=0.01) == []
    assert outcome.differences("code level limit", kind="alert", standing="operator") == []


def test_a_layout_reads_the_same_landing():
    outcome = analyze("export.csv --layout layout.toml")
    assert outcome.differences("tail t inspection peak_g", kind="landing", abs_tol=0.05) == []
