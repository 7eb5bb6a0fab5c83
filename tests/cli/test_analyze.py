import gzip
import json

import pytest

import flarewatch as library
from flarewatch.records.outputs import encode
from flarewatch.simulation import DEMO_FLEET
from tests.flight.flying import approach
from tests.support.commands import flarewatch, only_error, printed


@pytest.fixture(scope="module")
def analysis():
    return library.analyze(DEMO_FLEET)


def test_the_command_prints_what_python_returns(analysis):
    done = flarewatch("analyze", DEMO_FLEET, "--json")
    assert done.stdout.splitlines() == [encode(record).decode() for record in analysis]
    assert done.stderr == ""
    assert len(analysis.landings) == 8
    assert analysis.landings[0].inspection == "required"
    assert analysis.landings[0].flight == "SM101"


def test_a_dataframe_has_a_row_for_each_landing(analysis):
    table = analysis.to_dataframe()
    assert list(table["peak_g"]) == [landing.peak_g for landing in analysis.landings]
    assert table["time"][0].timestamp() == pytest.approx(analysis.landings[0].t, abs=1e-3)
    assert len(analysis.to_dataframe("alert")) == len(analysis.alerts)
    assert "reason" in analysis.to_dataframe("rejected").columns
    with pytest.raises(library.FlarewatchError, match="choose from"):
        analysis.to_dataframe("landings")


def test_a_bad_line_or_file_costs_nothing_else(tmp_path, analysis):
    lines = gzip.decompress(DEMO_FLEET.read_bytes()).splitlines()
    lines.insert(100, b'{"tail":"SIM001","t":')
    file = tmp_path / "fleet.jsonl"
    file.write_bytes(b"\n".join(lines))
    done = flarewatch("analyze", tmp_path / "absent.mat", file, "--json", check=False)

    assert done.returncode == 1
    assert "absent.mat" in done.stderr.splitlines()[0]
    assert [each["position"] for each in printed(done, "rejected")] == [101]
    assert printed(done, "landing") == [json.loads(encode(each)) for each in analysis.landings]


def test_an_unreadable_file_gives_one_line(tmp_path):
    file = tmp_path / "flight.parquet"
    file.write_bytes(b"PAR1 and no more")
    assert str(file) in only_error(flarewatch("analyze", file, check=False))
    with pytest.raises(library.FlarewatchError, match=r"flight\.parquet"):
        library.analyze([file])


def test_users_text_stays_text_in_the_terminal(tmp_path):
    text = gzip.decompress(DEMO_FLEET.read_bytes())
    file = tmp_path / "fleet.jsonl"
    file.write_bytes(text.replace(b"SIM001", b"[red]N1").replace(b"SM101", b"\\u001b[2J"))
    shown = flarewatch("analyze", file).stdout
    assert "[red]N1" in shown
    assert "\x1b" not in shown
    assert "8 landings" in shown


def test_many_files_are_read_in_parallel_with_the_same_results(tmp_path):
    for number in range(14):
        start_t = 1_700_000_000 + 1000 * number
        rows = [
            f"T{number},{start_t + second},{max(600 - 10 * second, 0)},{min(140, 340 - 3 * second)}"
            for second in range(110)
        ]
        (tmp_path / f"{number:02}.csv").write_text("\n".join(["tail,t,radio_alt_ft,cas_kt", *rows]))
    one_by_one = [r for file in sorted(tmp_path.iterdir()) for r in library.analyze(file).landings]
    assert len(one_by_one) == 14
    assert library.analyze(tmp_path).landings == one_by_one


def test_another_profile_back_tests_a_limit(tmp_path, analysis):
    def firm(records):
        return {alert.tail for alert in records.alerts if alert.code == "high_g_at_touchdown"}

    profile = tmp_path / "stricter.toml"
    profile.write_text("[rules.high_g_at_touchdown]\nabove = [1.3, 1.8, 2.0]")
    stricter = library.analyze(DEMO_FLEET, profile=profile, aircraft="A320")
    assert firm(analysis) == {"SIM001"}
    assert firm(stricter) == {each.tail for each in analysis.landings if each.peak_g >= 1.3}
    assert {landing.type for landing in stricter.landings} == {"A320"}


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("--export", "out.xlsx", ".csv or .parquet"),
        ("--export", "flight.csv", "one of the recordings"),
        ("--report", "absent/out.html", "folder that exists"),
        ("--model", "absent", "manifest"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(tmp_path, option, name, cause):
    (tmp_path / "flight.csv").write_text("kept")
    done = flarewatch("analyze", "flight.csv", option, name, cwd=tmp_path, check=False)
    assert cause in only_error(done)
    assert (tmp_path / "flight.csv").read_text() == "kept"


def test_a_review_in_a_file_acknowledges_its_alert(tmp_path, analysis):
    alert = analysis.alerts[0]
    reviews = tmp_path / "reviews.jsonl"
    reviews.write_text(json.dumps({"tail": alert.tail, "t": alert.t, "alert_id": alert.id}))
    reviewed = library.analyze(DEMO_FLEET, reviews)
    assert [each.id for each in reviewed.alerts if each.acknowledged] == [alert.id]


def test_the_summary_and_the_report_say_that_a_flight_ends_in_the_air(tmp_path):
    file, report = tmp_path / "cut.jsonl", tmp_path / "report.html"
    file.write_bytes(b"\n".join(map(encode, approach().between(-200, -20).frames)))
    done = flarewatch("analyze", file, "--report", report)
    assert "The recording starts and ends in the air: SIM001" in done.stdout
    assert "starts and ends in the air" in report.read_text()
