import numpy as np
import pandas as pd
import pytest

from flarewatch.errors import FlarewatchError
from flarewatch.records.burns import Climb
from flarewatch.training.climbs.selection import hold_out
from flarewatch.training.climbs.sources import from_records, from_table
from flarewatch_models.climb import fitting
from flarewatch_models.climb.curve import COLUMNS
from flarewatch_models.climb.model import ClimbModel
from tests.training.running import run


def flow_kgh(rate_fpm, weight_kg):
    return 3000 * (rate_fpm / 1800) ** 0.3 * weight_kg / 40_000


def climb_table(count=150):
    random = np.random.default_rng(0)
    rate_fpm, weight_kg = random.normal(1800, 200, count), random.normal(40_000, 2000, count)
    duration_s = 60 * random.uniform(25_000, 33_000, count) / rate_fpm
    columns = {
        "tail": [f"T-{number % 10}" for number in range(count)],
        "type": "RJ85",
        "t": 1.7e9 + 20_000 * np.arange(count),
        "distance_km": duration_s * random.normal(0.17, 0.01, count),
        "duration_s": duration_s,
        "mean_rate_fpm": rate_fpm,
        "start_weight_kg": weight_kg,
        "fuel_flow_kgh": flow_kgh(rate_fpm, weight_kg) * random.normal(1, 0.005, count),
    }
    return pd.DataFrame(columns).round(1)


def read(table, folder, **saving):
    table.to_csv(folder / "climbs.csv", index=False, **saving)
    return from_table(folder / "climbs.csv", None, None, None)["RJ85"]


def test_an_operators_table_gives_a_model_of_its_own_type(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "TREES", 10)
    table = climb_table()
    table.loc[3, "fuel_flow_kgh"] *= 2.2
    table.loc[4, "start_weight_kg"] = None
    table.loc[5, "type"] = "A320"
    pd.concat([table, table[-2:]]).to_csv(tmp_path / "climbs.csv", index=False)
    done = run("train", "climb", "--table", tmp_path / "climbs.csv", "--out", tmp_path)
    for warning in ("A320: left out", "no start_weight_kg: 1", "repeats: 2", "units): 1"):
        assert warning in done.stderr
    assert "147 climbs" in done.stdout
    assert done.stdout.count("kmsmote") == 3
    model = ClimbModel.load(tmp_path)
    found = model.assess("RJ85", 170, 1000, 1900, 43_500, 2700)
    assert found.expected_flow_kgh == pytest.approx(flow_kgh(1900, 43_500), rel=0.005)
    assert (found.expected_class, found.actual_class, model.simulated) == (2, 0, False)


def test_held_out_climbs_are_not_trained_on(tmp_path, monkeypatch):
    """Whatever their flows, each forest expects the same of them."""
    monkeypatch.setattr(fitting, "TREES", 3)
    flown = read(climb_table().drop(columns="tail"), tmp_path)
    _, unseen = hold_out(flown, None, 0)
    raised = flown._replace(flow_kgh=flown.flow_kgh * (1 + unseen))
    one, other = (
        [trial.confusion.sum(axis=0).tolist() for trial in fitting.compare(each, unseen, 0)]
        for each in (flown, raised)
    )
    assert one == other


def test_splits_are_by_aircraft_or_by_time(tmp_path):
    flown = read(climb_table(), tmp_path)
    split, unseen = hold_out(flown, None, 0)
    assert (split, unseen.sum()) == ("aircraft", 30)
    assert not set(flown.tail[unseen]) & set(flown.tail[~unseen])
    assert hold_out(flown, "time", 0)[1].tolist() == [False] * 120 + [True] * 30
    with pytest.raises(FlarewatchError, match="too few tails"):
        hold_out(flown._replace(tail=flown.tail * 0), "aircraft", 0)


def test_records_and_a_shuffled_spreadsheet_give_the_same_climbs(tmp_path):
    table = climb_table()
    records = [Climb(id=str(n), **row) for n, row in enumerate(table.to_dict("records"))]
    times = pd.to_datetime(table.pop("t"), unit="s").dt
    table = table.assign(Date=times.strftime("%d.%m.%Y"), Time=times.strftime("%H:%M"))
    saved = read(table.sample(frac=1, random_state=0), tmp_path, sep=";", decimal=",")
    for one, other in zip(saved, from_records(records, None)["RJ85"], strict=True):
        np.testing.assert_array_equal(one, other)
    assert saved.table.shape == (150, len(COLUMNS))


def test_too_few_climbs_and_a_missing_column_are_named(tmp_path):
    climb_table(20).to_csv(tmp_path / "few.csv", index=False)
    with pytest.raises(FlarewatchError, match="no type has 50 usable climbs"):
        run("train", "climb", "--table", tmp_path / "few.csv", "--out", tmp_path)
    with pytest.raises(FlarewatchError, match="no column 'duration_s'"):
        read(climb_table().drop(columns="duration_s"), tmp_path)


@pytest.mark.models
def test_the_real_a320_climb_against_the_simulated_model(reference_data):
    from flarewatch import analyze

    (climb,) = (r for r in analyze(reference_data / "recordings" / "a320") if r.kind == "climb")
    assert climb.fuel_flow_kgh == pytest.approx(climb.expected_flow_kgh, rel=0.08)
