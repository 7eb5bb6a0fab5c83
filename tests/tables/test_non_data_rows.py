import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flarewatch.errors import FlarewatchError
from flarewatch.tables.csv_sheet import open_sheet
from flarewatch.training.labelled_table import read_table
from tests.training.running import run

HEADER = "part,station,on_hand,lead_days"
STOCK = ["Pump,JFK,4,10.5", "Valve,JFK,7,20", "Brake,LHR,1,8", "Tyre,LHR,0,1.5"]


def saved(tmp_path, rows, header=HEADER, only=None):
    """The first cell of each row of data, and the lines written with a column added."""
    path = tmp_path / "given.csv"
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    with open_sheet(path, header.split(",")) as sheet:
        firsts = sheet.texts(sheet.names[0])
        sheet.save(tmp_path / "out.csv", {"x": ["x"] * len(only or firsts)}, only)
    return firsts, (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[1:]


@pytest.mark.parametrize(
    "foot",
    [
        ["Total,,12,40"],
        ["GRAND TOTAL:,,99,"],
        ["Sum,,12,"],
        [",Totals,12,40.0"],
        ["Total,4 stations,12,40"],
        ["Total (4 parts),,12,40"],
        ["合计,,12,40"],
        [",,12,40"],
        ["Average,,3,10"],
        ["Max,,7,20"],
        ["Minimum,,0,1.5"],
        ["2019,Total,12,40"],
        ["Total,,12,40", "Mean,,3.0,10.0", "Max,,7,20"],
        ["Total,,12,40", "Source: the stores system,,,"],
        ["Total,,12,40", "Prepared by J. Smith,,,", "Page 1 of 1,,,"],
        [",,12,40", "Source: the stores system,,,"],
        ["Total,All stations,12,40"],
        ["Total parts,,12,40"],
        ["Total,,12,EUR 40"],
        ["Subtotal,JFK,11,30.5", "Subtotal,LHR,1,9.5"],
        ["All,,12,40"],
    ],
)
def test_totals_and_notes_are_not_data_but_keep_their_place(tmp_path, foot):
    firsts, lines = saved(tmp_path, [*STOCK, *foot])
    assert firsts == ["Pump", "Valve", "Brake", "Tyre"]
    assert lines == [f"{row},x" for row in STOCK] + [f"{row}," for row in foot]


@pytest.mark.parametrize("units", [",,pcs,days", "name,IATA,-,(d)", "-,-,-,-", ",,-,-"])
def test_units_are_not_data_but_keep_their_place(tmp_path, units):
    assert saved(tmp_path, [units, *STOCK])[1] == [f"{units},"] + [f"{row},x" for row in STOCK]


def test_subtotals_and_a_repeated_header_are_found_between_rows(tmp_path, caplog):
    rows = [*STOCK[:2], ",JFK Total,11,30.5", HEADER, *STOCK[2:], ",LHR Total,1,9.5", "Total,12"]
    assert saved(tmp_path, rows)[0] == ["Pump", "Valve", "Brake", "Tyre"]
    assert "3 (totals), 4 (the header again), 7 (totals), 8 (totals)" in caplog.text


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize(
    "row",
    [
        "Total pressure probe,JFK,3,10",
        "Total pressure probe,,3,",
        "Total,JFK,3,10",
        "Mean,LHR,3,10",
        "Source selector,JFK,,",
        "Seal,JFK,unknown,unknown",
        "Seal,SFO,TBD,TBD",
        "Seal,SFO,4 pcs,2 days",
        "Seal,,,",
        "Seal,,12,40",
    ],
)
def test_a_real_row_is_never_set_aside(tmp_path, row, place):
    assert len(saved(tmp_path, [*STOCK[:place], row, *STOCK[place:]])[0]) == 5


def test_a_line_ruled_above_the_total_is_not_data(tmp_path):
    assert len(saved(tmp_path, [*STOCK, "-----,-----,-----,-----", "Total,,12,40"])[0]) == 4


def test_a_row_with_no_key_is_a_total_only_at_the_foot_whatever_its_figures(tmp_path):
    assert len(saved(tmp_path, [*STOCK[:2], ",,11,30.5", *STOCK[2:]])[0]) == 5
    assert len(saved(tmp_path, [*STOCK, ",,3,9"])[0]) == 4


def test_rows_that_end_with_a_delimiter_keep_their_place_among_those_that_do_not(tmp_path):
    rows = [STOCK[0], "", f"{STOCK[1]},,", " ", "", STOCK[2], '"Tyre, main", "LHR",0,1.5,']
    assert saved(tmp_path, rows)[0] == ["Pump", "Valve", "Brake", "Tyre, main"]


def test_figures_that_add_up_by_chance_do_not_make_a_part_a_total(tmp_path):
    rows = [*STOCK[:2], "Total pressure probe,JFK,11,30.5", *STOCK[2:]]
    assert len(saved(tmp_path, rows)[0]) == 5


def test_a_name_among_numbered_parts_is_a_part_unless_it_is_just_a_label(tmp_path):
    rows = ["101,4", "102,7", "Total air probe,2", "103,1", "Total,99"]
    assert saved(tmp_path, rows, "sku,on_hand")[0] == ["101", "102", "Total air probe", "103"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["MAX", "average", "2"]), st.integers(0, 3)), max_size=9))
def test_a_setting_that_sounds_like_a_statistic_is_data(tmp_path_factory, drawn):
    rows = [f"{word},{figure}" for word, figure in [("MAX", 1), ("average", 2), *drawn, ("MAX", 3)]]
    assert len(saved(tmp_path_factory.getbasetemp(), rows, "brakes,g")[0]) == len(rows)


@pytest.mark.parametrize(
    "table",
    [
        "date,airborne_min,fuel_kg 2019-09-04,60,2000 2019-09-05,60,2100 2019-09-06,120,",
        "sku,on_hand,lead 1,2,10 2,0,20 3,0,",
        "sku,on_hand,lead A100,5,TBD 101,4,10 102,3,2",
        "day,operator,fuel_kg 4,Gol,2000 5,Total, 6,Gol,2100 7,Gol,2200",
        "date,operator,fuel_kg 2019-09-04,Gol,2000 2019-09-05,Gol,2100 2019-09-06,Total,2500",
        "sink,brakes,wind 1.5,LO,3 2,MED,4 2.2,LO,8 9.1,MAX,",
        "brakes,sink,wind LO,1.5,3 MED,2,4 LO,2.2,8 MAX,9.1,",
        "brakes,sink,wind 1,1.5,3 2,2,4 3,2.2,8 MAX,9.1,2",
    ],
)
def test_a_small_table_with_a_gap_or_a_rare_word_loses_no_row(tmp_path, table):
    header, *rows = table.split()
    assert saved(tmp_path, rows, header)[1] == [f"{row},x" for row in rows]


@pytest.mark.parametrize("row", ["2026-03-31,Total,,9", "Total March,,,9", "Average,,3"])
def test_a_ledgers_monthly_totals_are_no_flights(tmp_path, row):
    flights = [f"2026-03-0{day},N{day % 2},JFK,{2000 + day}" for day in range(1, 7)]
    rows = [*flights[:3], row, *flights[3:], row]
    assert len(saved(tmp_path, rows, "date,tail,origin,fuel_kg")[0]) == 6


def test_a_last_row_with_a_date_but_no_name_is_data(tmp_path):
    rows = ["N1,2026-03-01,5", "N2,2026-03-04,6", "N1,2026-03-05,5", "N2,2026-03-09,7"]
    assert len(saved(tmp_path, [*rows, ",2026-03-11,6"], "tail,date,fuel_t")[0]) == 5


def test_a_row_that_was_cut_short_is_still_refused(tmp_path):
    with pytest.raises(FlarewatchError, match="data row 5 has 3 cells, not 4"):
        saved(tmp_path, [*STOCK, "Total pressure probe,JFK,3"])


def test_a_part_of_a_sheet_keeps_the_units_but_not_totals_of_the_whole(tmp_path):
    rows = [",,pcs,days", *STOCK, "Total,,12,40"]
    assert saved(tmp_path, rows, only=[1, 3])[1] == [
        ",,pcs,days,",
        f"{STOCK[1]},x",
        f"{STOCK[3]},x",
    ]


def test_training_learns_nothing_from_units_or_totals(tmp_path):
    path = tmp_path / "landings.csv"
    path.write_text("tail,sink,firm\n,ft/s,0/1\nA,1.5,1\nB,2,0\nC,4,0\nTotal,7.5,1\n")
    data = read_table(path, "firm", None, (), None).data
    np.testing.assert_equal(data.table, [[1.5], [2], [4]])


def test_predict_spares_gives_units_and_totals_no_risk(tmp_path):
    header = "part,on_hand,in_transit,lead_time_days,demand_per_month"
    rows = ["Total pressure probe,0,0,60,4", "Pump,30,2,10,1"]
    risks = []
    for lines in (rows, [",pcs,pcs,days,pcs", *rows, "Total,30,2,70,5"]):
        (tmp_path / "stock.csv").write_text("\n".join([header, *lines]))
        run("predict", "spares", tmp_path / "stock.csv", "--out", tmp_path / "out.csv")
        written = (tmp_path / "out.csv").read_text().splitlines()[1:]
        assert [line.rpartition(",")[0] for line in written] == lines
        risks.append([line.rpartition(",")[2] for line in written])
    assert all(risks[0])
    assert risks[1] == ["", *risks[0], ""]
