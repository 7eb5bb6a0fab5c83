from contextlib import closing
from functools import cache

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import flarewatch
from flarewatch.analysis.results import ResultStore
from flarewatch.analysis.tables import export_tables
from flarewatch.records.outputs import final_revisions
from flarewatch.simulation import DEMO_FLEET


@cache
def analysis():
    return flarewatch.analyze(DEMO_FLEET)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(1, 3), st.booleans()), max_size=30))
def test_results_on_disk_are_the_final_revisions(choices):
    records = []
    for index, revision, withdrawn in choices:
        record = replace(analysis()[index], revision=revision)
        records.append(record if record.kind == "trace" else replace(record, withdrawn=withdrawn))
    with closing(ResultStore()) as results:
        results.add(records)
        assert list(results.records()) == final_revisions(records)


@pytest.mark.parametrize(
    ("suffix", "read", "flight"),
    [(".csv", pd.read_csv, "'=1+1"), (".parquet", pd.read_parquet, "=1+1")],
)
def test_exports_hold_every_record_and_no_formula(tmp_path, suffix, read, flight):
    with closing(ResultStore()) as results:
        results.add(replace(r, flight="=1+1") if r.kind == "landing" else r for r in analysis())
        export_tables(results, tmp_path / f"out{suffix}")

    landings, expected = read(tmp_path / f"out{suffix}"), analysis().landings
    assert set(landings["flight"]) == {flight}
    assert list(landings["tailwind_kt"]) == [each.measurements["tailwind_kt"] for each in expected]
    assert list(read(tmp_path / f"out.alert{suffix}")["id"]) == [a.id for a in analysis().alerts]
    assert read(tmp_path / f"out.takeoff{suffix}").empty
