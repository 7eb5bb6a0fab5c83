from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.library import load_layout

SECONDS = 120
START = int(datetime(2003, 12, 31, 23, 59, tzinfo=UTC).timestamp())
RATES = {"VRTG": 8, "IVV": 16, "MSQT_1": 2, "MSQT_2": 2, "ACID": 0.25}
RATES |= dict.fromkeys(("DATE_YEAR", "DATE_MONTH", "DATE_DAY"), 0.25)
PARTS = {"DATE_YEAR": "year", "DATE_MONTH": "month", "DATE_DAY": "day"}
PARTS |= {"GMT_HOUR": "hour", "GMT_MINUTE": "minute", "GMT_SEC": "second"}


@pytest.fixture
def signals():
    """A parked aircraft, whose clock moves in 6 s steps through New Year."""
    names = load_layout("dashlink").columns()
    made = {name: np.zeros(int(SECONDS * RATES.get(name, 1))) for name in names}
    for name, part in PARTS.items():
        times = START + np.arange(len(made[name])) / RATES.get(name, 1) // 6 * 6
        made[name][:] = [getattr(datetime.fromtimestamp(t, UTC), part) for t in times]
    made["ACID"][:] = 687
    made["VRTG"][:] = 1.00049
    return made


def save_mat(path, signals, compress=True):
    structs = {
        name: {"data": v[:, None], "Rate": RATES.get(name, 1)} for name, v in signals.items()
    }
    savemat(path, structs, do_compression=compress)
    return path


def save_parquet(path, signals):
    columns = {}
    for name, values in signals.items():
        grid = np.full(SECONDS * 16, np.nan)
        grid[:: int(16 / RATES.get(name, 1))] = values
        columns[name] = pa.array(grid, mask=np.isnan(grid))
    pq.write_table(pa.table(columns), path)
    return path


def test_every_container_gives_the_same_frames(tmp_path, frames, signals):
    signals["VRTG"][1] = -3.375
    signals["FF_1"][:] = signals["FF_2"][:] = 1000
    read = frames(save_mat(tmp_path / "a.mat", signals))
    assert read == frames(save_mat(tmp_path / "b.mat", signals, compress=False))
    assert read == frames(save_parquet(tmp_path / "c.parquet", signals))
    first = read[0]
    assert first["normal_g"] == [1.0, None, *[1.0] * 6]
    assert (first["tail"], first["fuel_flow_kgh"], first["cas_kt"]) == ("687", 907, 0)
    assert first["on_ground"] is True
    assert not {"lat_deg", "lon_deg", "selected_speed_kt"} & first.keys()


def test_a_garbled_clock_does_not_move_the_start(tmp_path, frames, signals):
    signals["DATE_YEAR"][:3], signals["GMT_HOUR"][:12] = 2165, 45
    signals["GMT_HOUR"][100:] = 7
    signals["ACID"][0] = 4095
    read = frames(save_mat(tmp_path / "a.mat", signals))
    assert read[0]["t"] == pytest.approx(START, abs=6)
    assert [f["t"] - read[0]["t"] for f in read] == list(range(SECONDS))
    assert {f["tail"] for f in read} == {"687"}


def test_with_no_valid_date_or_tail_the_name_gives_them(tmp_path, frames, signals):
    signals["DATE_MONTH"][:] = signals["ACID"][:] = 0
    first = frames(save_mat(tmp_path / "652200312312359.mat", signals))[0]
    assert (first["tail"], first["t"]) == ("652", pytest.approx(START, abs=6))


def test_squat_switches_are_data_only_with_the_gear_down(tmp_path, frames, signals):
    signals["MSQT_1"][:] = 1
    signals["MSQT_2"][20:60] = 1
    signals["LGDN"][34:] = 1
    states = [f.get("main_gear_on_ground") for f in frames(save_mat(tmp_path / "a.mat", signals))]
    assert states == [[True, True]] * 10 + [[False, False]] * 18 + [None] * 92


def test_slow_extras_are_absent_between_samples(tmp_path, frames, signals, monkeypatch):
    monkeypatch.setitem(RATES, "FRMC", 0.25)
    path = save_mat(tmp_path / "a.mat", signals | {"FRMC": np.arange(30.0)})
    assert [f.get("FRMC") for f in frames(path, extras=True)[:5]] == [0, None, None, None, 1]
    assert "FRMC" not in frames(path)[0]


def test_a_missing_variable_is_named_and_costs_only_itself(tmp_path, frames, signals, caplog):
    del signals["RALT"]
    assert "radio_alt_ft" not in frames(save_mat(tmp_path / "a.mat", signals))[0]
    assert "'RALT'" in caplog.text


@pytest.mark.parametrize(("name", "save"), [("a.mat", save_mat), ("a.parquet", save_parquet)])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(tmp_path, frames, signals, name, save, kept):
    path = save(tmp_path / name, signals)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(FlarewatchError, match=rf"{name}: (truncated|not a MATLAB)"):
        frames(path)
