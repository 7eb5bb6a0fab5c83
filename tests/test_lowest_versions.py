"""The lower bounds in pyproject.toml are true: those very versions install together and work."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from flarewatch.simulation import DEMO_FLEET
from tests.support.commands import flarewatch, printed

pytestmark = pytest.mark.lowest

ROOT = Path(__file__).parents[1]
IMPORT_EVERYTHING = """
import importlib, pkgutil, re, flarewatch, flarewatch_models

for package in (flarewatch, flarewatch_models):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        try:
            module.name.endswith("__main__") or importlib.import_module(module.name)
        except Exception as error:
            assert re.search(r"deep]|named .(jax|keras)", str(error)), error
"""


def test_the_demo_runs_on_the_oldest_dependencies_allowed(tmp_path):
    def run(*command, **variables):
        env = os.environ | variables
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    # As pins, since a resolver that is asked for the lowest passes over a bound it cannot meet.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = [*project["dependencies"], *project["optional-dependencies"]["train"]]
    pins = [re.sub(r"\[.*\]", "", each).replace(">=", "==", 1) for each in required]
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    uv = (sys.executable, "-m", "uv", "--system-certs")
    run(*uv, "venv", "--python", sys.executable, "env")
    run(*uv, "pip", "install", "--python", "env", "--constraints", "pins.txt", f"{ROOT}[train]")
    run("env/bin/python", "-c", IMPORT_EVERYTHING)

    # With no redis-server to be found, the demo uses fakeredis. `--stay` starts the dashboard.
    demo = run("env/bin/flarewatch", "demo", "--json", "--stay", "1", PATH="")
    assert "fakeredis" in demo.stderr
    assert "Traceback" not in demo.stderr
    kinds = {record["kind"] for record in printed(demo)}
    assert kinds >= {"alert", "climb", "delay", "drift", "flight_fuel", "novelty", "shortage"}

    def verdicts(done):
        return {
            each["id"]: (each["inspection"], each["peak_g"]) for each in printed(done, "landing")
        }

    expected = verdicts(flarewatch("analyze", DEMO_FLEET, "--json"))
    assert len(expected) == 8
    assert expected.items() <= verdicts(demo).items()
