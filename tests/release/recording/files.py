"""Records the files that a user of the release keeps, and what the release makes of them.

It imports the release's modules, not today's. docs/development.md says how to run it.
"""

import json
import os
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import pandas as pd

from flarewatch.records.outputs import encode
from flarewatch.settings import load_settings
from flarewatch.simulation import DEMO_FLEET
from flarewatch.simulation.operations import flights
from flarewatch_models.climb import fitting as climb_fitting
from flarewatch_models.spares import learners
from tests.delay.feeding import simulated_tables
from tests.ledger.ledgers import simulated_ledger
from tests.training.running import run
from tests.training.test_climbs import climb_table
from tests.training.test_commands import QUICK, fleet, table, write_rows
from tests.training.test_spares import stock_table

STORED = Path(__file__).resolve().parents[1] / "stored"
NOW_T = 1_767_268_800

SETTINGS = """\
broker = "127.0.0.1:19092"
redis = "redis://127.0.0.1:16379/2"
prefix = "ours."
partitions = 2
delivery = "exactly-once"
checkpoint_s = 5
status_s = 2
group_timeout_s = 10
horizon_days = 14
model = "models/landing"
profile = ["profile.toml"]
http = "127.0.0.1:19464"
log_format = "json"
kafka_tls = false
kafka_sasl = "SCRAM-SHA-512"

[fuel]
method = "auto"
density_kg_l = 0.79
wait_s = 600
co2_factor = 3.15
model = "models/fuel"

[climb]
model = "models/climb"

[learning]
runway_aircraft = 4
runway_gap_min = 90
report_window = 200
novelty_warm_up = 250
novelty_alerts_per_1000 = 1

[delay]
model = "models/delay"

[spares]
model = "models/spares"
grounding_cost = 900
order_cost = 100

[dashboard]
listen = "127.0.0.1:18642"
users = "users.json"
worker_timeout_s = 20
feed_timeout_s = 90
keep_records = 5000

[webhook.endpoints.pager]
url = "https://pager.example.org/flarewatch"
level = 3
code = ["inspection_required", "inspection_overdue"]
start = "beginning"
retry_s = 600
"""
PROFILE = """\
name = "ours"

[rules]
long_landing.above = [100, 2000, 3000]
tailwind.enabled = false

[rules.high_power]
title = "High power at 500 ft"
measurement = "n1_at_500_pct"
above = [10, 20, 150]
"""
LAYOUT = """\
encoding = "cp1252"
tail = { column = "Registration" }
type = { value = "B738" }
clock = { date = "Date", time = "UTC", date_format = "%d/%m/%Y", tolerance_s = 5 }

[parameters]
radio_alt_ft = { column = "Höhe", unit = "m", no_data = [-999, "NCD"] }
pressure_alt_ft = { column = "ALT", unit = "ft" }
vertical_speed_fpm = { column = "Sink rate", unit = "ft/min", scale = -1 }
cas_kt = { column = "CAS", unit = "kt" }
groundspeed_kt = { column = "GS", unit = "kt" }
pitch_deg = { column = "PITCH", unit = "deg" }
normal_g = { column = "VRTG", unit = "g", repeats = "samples" }
main_gear_on_ground = { column = "WOW", true = ["GROUND"], false = ["AIR"] }
"""


def command(line):
    done = run(*line.split())
    assert done.exit_code == 0, done.output
    return done.stdout


def train_models():
    climb_fitting.TREES, learners._TREES, learners._ROUNDS = 10, 12, 60
    quick = " ".join(map(str, QUICK))
    log = [["tail", "t", "duration_s", "event"], *fleet(Path("past/landings.jsonl"), 0, 15)]
    write_rows(Path("past/log.csv"), log)
    command(f"train landing past/landings.jsonl --events past/log.csv --out models/landing {quick}")
    table(Path("past/table.csv"), 0)
    command(f"train landing --table past/table.csv --label firm --out models/table {quick}")
    climbs = climb_table().assign(type="B738", start_weight_kg=lambda t: t.start_weight_kg * 1.5)
    # Lower, quicker and thirstier, so that the simulated flight's climb is in range.
    climbs[["duration_s", "distance_km"]] *= 0.63
    climbs["mean_rate_fpm"] *= 1.2
    climbs["fuel_flow_kgh"] *= 1.75
    climbs.to_csv("past/climbs.csv", index=False)
    command("train climb --table past/climbs.csv --out models/climb")
    simulated_ledger(200).to_csv("past/ledger.csv", index=False)
    command("train fuel past/ledger.csv --out models/fuel")
    simulated_tables(Path("input"), days=24)
    tables = "--flights input/flights.csv --weather input/weather.csv"
    command(f"train delay {tables} --until 2024-03-31 --out models/delay")
    stock_table(500, 0).to_csv("past/stock.csv", index=False)
    command("train spares past/stock.csv --label short --id item --out models/spares")
    for report in Path("models").glob("*/*.html"):
        report.unlink()


def write_input():
    fleet(Path("input/landings.jsonl"), 30, 3)
    table(Path("input/table.csv"), 1)
    stock_table(50, 1).to_csv("input/stock.csv", index=False)
    frames, events = flights.fly(flights.PLANS[0], NOW_T)
    unmetered = {"tail": "A3201", "type": "A320", "origin": "CGH", "destination": "BSB"}
    events += [
        unmetered | {"event": "off_block", "t": NOW_T, "payload_kg": 12_000, "distance_km": 872},
        unmetered | {"event": "on_block", "t": NOW_T + 5400, "has_recorder": False},
    ]
    records = sorted([*events, *frames], key=lambda record: record["t"])
    Path("input/flight.jsonl").write_bytes(b"\n".join(map(encode, records)))
    write_export()


def write_export():
    """The demo's hard landing, as a spreadsheet in an operator's own columns and units."""
    lines = pd.read_json(DEMO_FLEET, lines=True)
    frames = lines[(lines["tail"] == "SIM001") & lines["event"].isna()]

    def first(name):
        return frames[name].map(lambda value: value[0] if isinstance(value, list) else value)

    when = pd.to_datetime(frames["t"], unit="s").dt
    columns = {
        "Registration": "D-SIMA",
        "Date": when.strftime("%d/%m/%Y"),
        "UTC": when.strftime("%H:%M:%S"),
        "Höhe": (first("radio_alt_ft") * 0.3048).round(2),
        "ALT": first("pressure_alt_ft"),
        "Sink rate": -first("vertical_speed_fpm"),
        "CAS": first("cas_kt"),
        "GS": first("groundspeed_kt"),
        "PITCH": first("pitch_deg"),
        "WOW": first("main_gear_on_ground").map({True: "GROUND", False: "AIR"}),
    }
    g = pd.DataFrame(frames["normal_g"].tolist(), frames.index, ["VRTG"] * 8)
    export = pd.concat([pd.DataFrame(columns), g], axis=1)
    export.to_csv("input/export.csv", index=False, encoding="cp1252")


def write_expected():
    command("predict landing input/table.csv --model models/table --out expected/table.csv")
    command("predict spares input/stock.csv --model models/spares --out expected/spares.csv")
    tables = "--flights input/flights.csv --weather input/weather.csv --since 2024-03-31"
    command(f"predict delay {tables} --model models/delay --out expected/delay.csv")
    for name in ("landings.jsonl", "flight.jsonl", "export.csv --layout layout.toml"):
        printed = command(f"analyze --json input/{name}")
        Path("expected", name.partition(".")[0] + ".jsonl").write_text(printed)
    settings = msgspec.to_builtins(load_settings(Path("flarewatch.toml")))
    Path("expected/settings.json").write_text(json.dumps(settings))


def main():
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in ("past", "input", "expected"):
            Path(name).mkdir()
        train_models()
        write_input()
        texts = {"flarewatch.toml": SETTINGS, "profile.toml": PROFILE, "layout.toml": LAYOUT}
        for name, text in texts.items():
            Path(name).write_text(text)
        write_expected()
        with tarfile.open(STORED / "files.tar.xz", "w:xz") as archive:
            for name in (*texts, "models", "input", "expected"):
                archive.add(name)


if __name__ == "__main__":
    main()
