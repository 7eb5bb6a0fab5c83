"""Records as tables: DataFrames, CSV and Parquet."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from flarewatch.analysis.results import ResultStore
from flarewatch.engine.registry import RECORD_TYPES
from flarewatch.errors import FlarewatchError
from flarewatch.records.base import Record
from flarewatch.records.outputs import flatten_cell
from flarewatch.records.undated import is_undated
from flarewatch.tables.formulas import escape_formula

KINDS = {str(shape.__struct_config__.tag): shape for shape in RECORD_TYPES}
_ALWAYS_EXPORTED = ("landing", "takeoff", "go_around", "flight", "alert")
_NOT_TABLES = ("trace", "signal_series")
"""They hold the arrays behind plots."""


def to_dataframe(records: Iterable[Record], kind: str) -> pd.DataFrame:
    """Tabulate one kind of record. `time` is `t` as a UTC timestamp, or empty if undated."""
    if kind not in KINDS:
        raise FlarewatchError(f"unknown kind {kind!r}: choose from {', '.join(KINDS)}")
    rows = [_row(record) for record in records if record.kind == kind]
    fields = [name for name in KINDS[kind].__struct_fields__ if name != "measurements"]
    table = pd.DataFrame(rows, columns=None if rows else fields)
    seconds = table["t"].astype(float)
    milliseconds = (seconds.mask(seconds.map(is_undated).astype(bool)) * 1000).round()
    table.insert(0, "time", pd.to_datetime(milliseconds, unit="ms", utc=True))
    return table


def export_tables(results: ResultStore, path: Path) -> None:
    """Write the landings to `path`, and each other kind beside it, as in `out.alert.csv`."""
    for kind in (kind for kind in KINDS if kind not in _NOT_TABLES):
        file = path if kind == "landing" else path.with_suffix(f".{kind}{path.suffix}")
        records = list(results.of(KINDS[kind]))
        # A table left by an earlier export would pass for this one's.
        if not (records or kind in _ALWAYS_EXPORTED or file.exists()):
            continue
        table = to_dataframe(records, kind).map(flatten_cell)
        if path.suffix.lower() == ".parquet":
            table.to_parquet(file, index=False)
        else:
            # The byte-order mark is how Excel knows UTF-8.
            table.map(escape_formula).to_csv(file, index=False, encoding="utf-8-sig")


def _row(record: Record) -> dict[str, Any]:
    row = msgspec.structs.asdict(record)
    measurements = row.pop("measurements", {})
    measured = {name: float("nan") if v is None else v for name, v in measurements.items()}
    return row | {name: value for name, value in measured.items() if name not in row}
