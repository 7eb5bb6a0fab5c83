import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from flarewatch.cli.simulate import simulate
from flarewatch.errors import FlarewatchError

app = typer.Typer()
app.command()(simulate)


def run(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


def test_flights_are_written_in_time_order_with_their_truth(tmp_path):
    out, truth = tmp_path / "flights.jsonl", tmp_path / "truth.jsonl"
    assert run("--flights", 2, "--kind", "steep", "--out", out, "--truth", truth).stdout == ""
    lines = [json.loads(line) for line in out.read_text().splitlines()]
    truths = [json.loads(line) for line in truth.read_text().splitlines()]
    assert [line["t"] for line in lines] == sorted(line["t"] for line in lines)
    assert [(t["tail"], t["kind"]) for t in truths] == [("SIM001", "steep"), ("SIM002", "steep")]
    for flown in truths:
        first, *frames, last = (line for line in lines if line["tail"] == flown["tail"])
        assert (first["event"], last["event"]) == ("off_block", "on_block")
        assert frames[0]["t"] < flown["contact_t"] < frames[-1]["t"]
    assert run("--flights", 2, "--kind", "steep").stdout == out.read_text()


def test_bad_options_are_named(tmp_path):
    with pytest.raises(FlarewatchError, match=r"cannot write .*absent"):
        run("--out", tmp_path / "absent" / "flights.jsonl")
    with pytest.raises(FlarewatchError, match="unknown airframe 'glider'"):
        run("--airframe", "glider")
    with pytest.raises(FlarewatchError, match="different files"):
        run("--out", tmp_path / "same", "--truth", tmp_path / "same")


def test_without_jsbsim_the_error_names_the_extra():
    script = """
import sys
sys.modules["jsbsim"] = None
from flarewatch.cli.simulate import simulate
from flarewatch.errors import FlarewatchError
try:
    simulate()
except FlarewatchError as error:
    print(error)
"""
    assert b"flarewatch[train]" in subprocess.check_output([sys.executable, "-c", script])
