"""A new fleet monitor is one folder and one line, shown on a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import flarewatch

DECLARATION = '''
"""Tyres: an alert when a tyre's pressure is low."""

import msgspec

from flarewatch.engine.feature import Feature, InputTopic
from flarewatch.engine.view import View
from flarewatch.records.base import Record
from flarewatch.records.inputs import read_record


class Tyre(msgspec.Struct):
    wheel: str
    t: float
    pressure_psi: float


class TyreCheck(Record, tag="tyre_check", kw_only=True, frozen=True):
    wheel: str
    is_low: bool


class TyreSettings(msgspec.Struct, frozen=True):
    lowest_psi: float = 180.0


def read_tyre(data):
    return read_record(data, Tyre, "tyre pressure")


def load_monitor():
    from flarewatch.features.tyres.monitor import TyreMonitor

    return TyreMonitor


FEATURE = Feature(
    load_monitor=load_monitor,
    inputs=(InputTopic("tyre.pressure", "Tyres.", Tyre, read_tyre, "wheel", retention_days=1),),
    fleet_records=(TyreCheck,),
    fleet_alert_codes=("tyre_low",),
    settings={"tyres": TyreSettings},
    views=(View("tyre_checks", TyreCheck, ("wheel",)),),
)
'''

MONITOR = """
from flarewatch.engine.alerts import standalone_alert
from flarewatch.engine.fleet_monitor import FleetMonitor
from flarewatch.features.tyres import Tyre, TyreCheck, TyreSettings
from flarewatch.records.outputs import record_id


class TyreMonitor(FleetMonitor):
    name = "tyres"
    reads = (Tyre,)

    def take(self, tyre):
        id_ = record_id("tyre_check", tyre.wheel, tyre.t)
        is_low = tyre.pressure_psi < self.settings.table(TyreSettings).lowest_psi
        self.emit([TyreCheck(id=id_, t=tyre.t, wheel=tyre.wheel, is_low=is_low)])
        if is_low:
            alert_id = record_id("alert", id_)
            self.emit([standalone_alert(alert_id, None, tyre.t, "tyre_low", 1, tyre.wheel)])

    def snapshot(self, key):
        return None

    def restore(self, key, data, version):
        pass
"""

PROGRAM = """
import json, sys
from flarewatch.consumers.schemas import generate
from flarewatch.engine.registry import MONITOR_CODES
from flarewatch.settings import load_settings
from flarewatch.topics.names import CONFIGS
from flarewatch.views.catalogue import LISTED
from importlib.metadata import entry_points

schemas = generate()
print(json.dumps({
    "setting": load_settings().tyres.lowest_psi,
    "topic": CONFIGS["tyre.pressure"].preferred,
    "schemas": sorted(name for name in schemas if name.startswith("tyre")),
    "channel": json.loads(schemas["asyncapi.json"])["channels"]["tyre_pressure"]["address"],
    "view": LISTED["tyre_checks"].fields,
    "code": "tyre_low" in MONITOR_CODES,
}), flush=True)
sys.argv = ["flarewatch", "analyze", "tyres.jsonl", "--json"]
entry_points(group="console_scripts")["flarewatch"].load()()
"""


def test_one_folder_and_one_line_reach_analyze_settings_topics_schemas_and_views(tmp_path):
    package = shutil.copytree(Path(flarewatch.__file__).parent, tmp_path / "flarewatch")
    (folder := package / "features" / "tyres").mkdir()
    (folder / "__init__.py").write_text(DECLARATION)
    (folder / "monitor.py").write_text(MONITOR)
    registry, last = package / "engine" / "registry.py", '    "runways",\n'
    registry.write_text(registry.read_text().replace(last, f'{last}    "tyres",\n'))

    (tmp_path / "flarewatch.toml").write_text("[tyres]\nlowest_psi = 195\n")
    pressures = {"left": 190, "right": 200}
    readings = [{"wheel": w, "t": 1_800_000_000, "pressure_psi": p} for w, p in pressures.items()]
    (tmp_path / "tyres.jsonl").write_text("\n".join(map(json.dumps, readings)))
    paths = [str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    known, *records = map(json.loads, done.stdout.splitlines())
    assert known == {
        "setting": 195,
        "topic": {"retention.ms": "86400000"},
        "schemas": ["tyre.schema.json", "tyre_check.schema.json"],
        "channel": "tyre.pressure",
        "view": ["wheel"],
        "code": True,
    }
    checks = {each["wheel"]: each["is_low"] for each in records if each["kind"] == "tyre_check"}
    assert checks == {"left": True, "right": False}
    assert [(each["code"], each["message"]) for each in records if "code" in each] == [
        ("tyre_low", "left")
    ]
