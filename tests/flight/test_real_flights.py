import csv

import pytest

from tests.flight.flying import real, run

# Each was checked against a plot of its traces.
ALERTS = {
    "dashlink/652200111131616.parquet": {"glideslope_deviation": 1},
    "dashlink/666200402020631.mat": {"fast_at_1000": 3, "late_flap": 1, "unstable_at_1000": 1},
    "widebody/201404100843.xls": {"long_landing": 2},
}


@pytest.mark.parametrize("folder", ["dashlink", "dashlink_1hz", "widebody"])
def test_each_real_recording_gives_one_ordinary_landing(reference_data, folder):
    root = reference_data / "recordings"
    listed = {
        row["file"]: row for row in csv.DictReader((root / "landings.csv").read_text().splitlines())
    }
    paths = [path for path in sorted((root / folder).iterdir()) if path.name != "parameters.csv"]
    assert len(paths) >= 3
    for path in paths:
        name, recording = f"{folder}/{path.name}", real(path)
        outputs = run(recording)
        landing = outputs.landing
        assert (landing.outcome, landing.bounces) == ("full_stop", 0), name
        assert {code: a.level for code, a in outputs.alerts.items()} == ALERTS.get(name, {}), name
        assert [flight.assessed for flight in outputs.final("flight")] == [True], name
        if folder == "dashlink_1hz":
            assert landing.inspection == "cannot_assess", name
            continue
        switch_s = float(listed[name]["main_gear_switch_s"])
        switch_t = recording.frames[int(switch_s)]["t"] + switch_s % 1
        assert -2 < landing.t - switch_t < 0.5, name
        assert landing.peak_g == pytest.approx(float(listed[name]["peak_g"]), abs=0.01), name
        assert landing.inspection == "not_indicated", name


def test_airports_and_runways_come_from_position_and_heading(reference_data):
    outputs = run(real(reference_data / "recordings/dashlink/666200402020631.mat"))
    assert outputs.final("takeoff")[0].airport == "KCLE"
    assert (outputs.landing.airport, outputs.landing.runway_heading_deg) == ("KMSP", 301)
