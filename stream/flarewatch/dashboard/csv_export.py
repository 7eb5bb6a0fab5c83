"""The CSV export of the API's lists, with formulas escaped."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from flarewatch.records.outputs import flatten_cell
from flarewatch.records.undated import event_time_text
from flarewatch.tables.formulas import escape_formula

_FOR_PLOTS = ("limits", "score_by_second", "cues", "schema")


class CsvExport:
    """A CSV writer whose first rows fix the columns. Later rows' other values go in `other`."""

    def __init__(self) -> None:
        self._columns: list[str] = []

    @staticmethod
    def headers(name: str) -> dict[str, str]:
        disposition = f'attachment; filename="flarewatch-{name}.csv"'
        return {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": disposition}

    def lines(self, rows: Sequence[Mapping[str, Any]]) -> bytes:
        flat, text = [*map(_flattened, msgspec.to_builtins(rows))], io.StringIO()
        writer = csv.writer(text)
        if flat and not self._columns:
            self._columns = list(dict.fromkeys(name for row in flat for name in row))
            self._columns += ["other"] * ("measurements" in rows[0])
            text.write("\N{ZERO WIDTH NO-BREAK SPACE}")  # How Excel knows UTF-8.
            writer.writerow(map(escape_formula, self._columns))
        for row in flat:
            row["other"] = {name: row[name] for name in row.keys() - self._columns} or None
            writer.writerow(escape_formula(flatten_cell(row.get(name))) for name in self._columns)
        return text.getvalue().encode()


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    flat = {"time_utc": event_time_text(row["t"])} if "t" in row else {}
    flat |= {name: cell for name, cell in row.items() if name not in (*_FOR_PLOTS, "measurements")}
    return flat | {n: value for n, value in row.get("measurements", {}).items() if n not in flat}
