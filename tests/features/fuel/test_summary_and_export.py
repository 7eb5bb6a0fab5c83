import json
from contextlib import closing

import pandas as pd
import pytest

import flarewatch
from flarewatch.analysis.results import ResultStore
from flarewatch.analysis.tables import export_tables
from flarewatch.cli.fuel_lines import fuel_lines
from flarewatch.simulation.operations import departures
from tests.features.fuel.in_flight.helpers import END_T, FLOW, sound


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuel") / "flight.jsonl"
    frames = sound().labelled(type="B738")
    for from_s in range(850, 1_850, 200):
        frames = frames.changed(FLOW, None, from_s, from_s + 60)
    path.write_text("\n".join(map(json.dumps, frames.frames)))
    with closing(ResultStore()) as results:
        results.add(flarewatch.analyze(path))
        yield results


def test_the_summary_covers_climbs_gaps_and_burns_in_a_few_lines(results):
    climb, gap, _, _, more, burnt = fuel_lines(results)
    assert "Climb: 10 min" in climb
    assert "fuel_flow_kgh missing for 60 s; about " in gap
    assert more.startswith("and 2 more")
    assert burnt.endswith("kg measured (1 flight)")


def test_an_export_has_a_table_for_each_kind_found_and_none_from_before(results, tmp_path):
    export_tables(results, tmp_path / "out.csv")
    rows = {"fuel_gap": 5, "fuel_burn": 1, "climb": 1, "flight_fuel": 1}
    assert {kind: len(pd.read_csv(tmp_path / f"out.{kind}.csv")) for kind in rows} == rows
    assert not (tmp_path / "out.delay.csv").exists()
    with closing(ResultStore()) as nothing:
        export_tables(nothing, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.fuel_gap.csv").empty


def test_the_demos_departures_have_their_fuel(tmp_path):
    (path := tmp_path / "day.jsonl").write_bytes(
        b"\n".join(e.data for e in departures.lines(END_T))
    )
    records = list(flarewatch.analyze(path))
    assert {r.source for r in records if r.kind == "flight_fuel"} == {"measured"}
    assert not [r for r in records if r.kind == "alert" and r.code.startswith("fuel")]
