import gzip
import os
import pickle
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from flarewatch.errors import FlarewatchError
from flarewatch.recordings import ReadOptions, find, read
from flarewatch.records.inputs import MAX_RECORD_BYTES, Feed

PLAIN = "t,cas_kt,pitch_deg\n1700000000,140,2.5\n1700000001,139,3\n"


def save_workbook(path, sheets):
    """The least that makes an .xlsx file."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def links(kind, targets):
        listed = (f'<Relationship Id="{t}" Type="{kinds}/{kind}" Target="{t}"/>' for t in targets)
        return f"<Relationships>{''.join(listed)}</Relationships>"

    with ZipFile(path, "w") as book:
        listed = "".join(f'<sheet name="{n}" r:id="worksheets/{n}.xml"/>' for n in sheets)
        book.writestr("_rels/.rels", links("officeDocument", ["xl/workbook.xml"]))
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kinds}"><sheets>{listed}</sheets></workbook>'
        )
        parts = [f"worksheets/{name}.xml" for name in sheets]
        book.writestr("xl/_rels/workbook.xml.rels", links("worksheet", parts))
        for part, rows in zip(parts, sheets.values(), strict=True):
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/{part}", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return path


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl", bytes), ("a.jsonl.gz", gzip.compress)])
def test_json_lines_pass_through(tmp_path, name, pack):
    event, frame = b'{"event":"on_block","x":NaN}', b'{"event":3,"note":{"event":"x"}}'
    long = b"x" * 10 * MAX_RECORD_BYTES
    data = b"\xef\xbb\xbf" + event + b'\r\n\n{"event"\n' + long + b"\n" + frame
    (tmp_path / name).write_bytes(pack(data))
    first, broken, cut, last = read(tmp_path / name)
    assert (first.feed, first.number, first.data) == (Feed.EVENTS, 1, event)
    assert (broken.feed, broken.number, broken.data) == (Feed.FRAMES, 3, b'{"event"')
    assert MAX_RECORD_BYTES < len(cut.data) < 2 * MAX_RECORD_BYTES
    assert (last.feed, last.number, last.data) == (Feed.FRAMES, 5, frame)


def test_json_lines_load_no_heavy_library(tmp_path):
    (tmp_path / "a.jsonl").write_text("{}")
    code = (
        "import sys, pathlib; from flarewatch.recordings import find, read;"
        "list(read(*find([pathlib.Path()])));"
        "print({'scipy', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"set()"


def test_excel_and_matlab_tables_read_like_text(tmp_path, export, frames):
    rows = [
        ["Title"],
        ["t", "cas_kt", "pitch_deg"],
        [1700000000, 140, 2.5],
        [],
        [1700000001, "139", 3],
    ]
    book = save_workbook(tmp_path / "a.xlsx", {"Notes": [["none"]], "Data": rows})
    vectors = {"t": 1700000000 + np.arange(2), "cas_kt": [140, 139], "pitch_deg": [2.5, 3]}
    savemat(tmp_path / "a.mat", vectors)
    expected = export(PLAIN, tail="N1")
    assert frames(book, tail="N1") == frames(tmp_path / "a.mat", tail="N1") == expected
    with pytest.raises(FlarewatchError, match="sheets 'A' and 'B' both"):
        frames(save_workbook(book, {"A": rows, "B": rows}))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", None, "No such file"),
        ("a.csv", b"", "empty"),
        ("a.jsonl", b"\n\n", "empty"),
        ("a.json", b'[\n {"tail": "A", "t": 1}]', "a JSON array"),
        ("a.jsonl.gz", gzip.compress(b"{}\n" * 99)[:-9], "truncated"),
        ("a.csv.gz", gzip.compress(PLAIN.encode()), "gzipped"),
        ("a.mat", b"hello", "not a MATLAB file"),
        ("a.parquet", b"hello", "not a Parquet file"),
        ("a.xlsx", b"PK\x03\x04", "not an Excel workbook"),
        ("a.csv", b"t,cas_kt,pitch_deg\n", "no data"),
        ("a.csv", f"{PLAIN[:-4]}\n1700000002,138,3".encode(), "data row 2 has 2 cells"),
        ("a.csv", b"name,age\nx,1\n", "no shipped layout fits.*'age'"),
        ("a.csv", PLAIN.encode("utf-16"), "encoding"),
    ],
)
def test_an_unreadable_file_gives_one_line(tmp_path, name, data, cause):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(FlarewatchError, match=f"{name}: .*{cause}") as caught:
        list(read(tmp_path / name))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("end", ["", "\n", "\r\n", "\0" * 9, "\n \n"])
@pytest.mark.parametrize("row", ["17", "1700000002,", "1700000002,13", '1700000002,"13'])
def test_a_last_row_that_is_cut_short_costs_only_itself(export, caplog, row, end):
    assert [frame["cas_kt"] for frame in export(PLAIN + row + end)] == [140, 139]
    assert "last row is cut short" in caplog.text


def test_the_padding_of_a_file_that_was_not_closed_is_no_row(export):
    assert export(PLAIN + "\0" * 512) == export(PLAIN)


@pytest.mark.parametrize(
    "seconds",
    [[*range(30), *range(29, 60)], [*range(30), *range(12, 42)], [*range(30), 30, 30, 30]],
)
def test_a_clock_fault_loses_no_row_in_any_format(tmp_path, export, frames, seconds):
    columns = {"t": 1_700_000_000.0 + np.array(seconds), "cas_kt": 100.0 + np.arange(len(seconds))}
    rows = np.column_stack([*columns.values()]).tolist()
    expected = export("t,cas_kt\n" + "".join(f"{t},{speed}\n" for t, speed in rows), tail="N1")
    assert [[frame["t"], frame["cas_kt"]] for frame in expected] == rows
    save_workbook(tmp_path / "a.xlsx", {"Data": [[*columns], *rows]})
    days = [[25_569 + t / 86_400, speed] for t, speed in rows]
    save_workbook(tmp_path / "days.xlsx", {"Data": [[*columns], *days]})
    savemat(tmp_path / "a.mat", columns)
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    for name in ("a.xlsx", "days.xlsx", "a.mat", "a.parquet"):
        assert frames(tmp_path / name, tail="N1") == expected


def test_an_oversized_file_is_refused_unread(tmp_path):
    (tmp_path / "a.csv").write_text(PLAIN)
    os.truncate(tmp_path / "a.csv", 600 << 20)
    with pytest.raises(FlarewatchError, match="too large: 600 MiB"):
        list(read(tmp_path / "a.csv"))


@given(st.integers(0, len(PLAIN)), st.binary(max_size=6), st.integers(0, 4))
def test_damage_gives_frames_or_a_clear_error(tmp_path_factory, at, noise, lost):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(PLAIN[:at].encode() + noise + PLAIN[at + lost :].encode())
    try:
        outcome = next(read(path)).data.decode()
    except FlarewatchError as error:
        outcome = str(error)
    assert outcome.startswith(('{"tail"', f"{path}: "))
    assert outcome.isprintable()


def test_a_folder_gives_what_may_be_recordings_and_names_the_rest(tmp_path, caplog):
    kept = {
        "a.txt": PLAIN,
        "b/cut.parquet": "PAR1",
        "b/feed.jsonl": "{}",
        "c.csv": "Altitude,Airspeed,Pitch,x\n1,2,3,4\n",
    }
    others = {"landings.csv": "file,peak_g\na,1.2\n", "notes.md": "Hello", "x.json": '{"a": 1}'}
    (tmp_path / "b").mkdir()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    for name, text in (kept | others | {".hidden.csv": PLAIN}).items():
        (tmp_path / name).write_text(text)
    assert find([tmp_path, tmp_path / "a.txt"]) == [tmp_path / name for name in kept]
    assert all(name in caplog.text for name in others)
    assert find([tmp_path / "notes.md"]) == [tmp_path / "notes.md"]


def test_a_folder_with_no_recording_is_an_error(tmp_path):
    with pytest.raises(FlarewatchError, match="no recordings"):
        find([tmp_path])


def test_options_can_go_to_another_process():
    options = ReadOptions(layout="widebody", tail="N1", year=2014, start=5)
    assert pickle.loads(pickle.dumps(options)) == options
