"""Delimited text. The delimiter is whichever one splits a row into the layout's columns."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.cells import decimal_mark
from flarewatch.recordings.layout import Layout
from flarewatch.recordings.notices import parsing
from flarewatch.recordings.table import HEADER_SEARCH_ROWS, Column, Header, Table, check_size

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 256 * 1024


class DelimitedText:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._head = file.read(_HEAD_BYTES)
        self._headers: dict[str, list[Header]] = {}

    def headers(self, layout: Layout) -> Sequence[Header]:
        if layout.encoding not in self._headers:
            lines = [line[0] for line in _first_lines(_decode(self._head, layout))]
            self._headers[layout.encoding] = [
                header for delimiter in _DELIMITERS for header in _split(lines, delimiter)
            ]
        return self._headers[layout.encoding]

    def load(self, header: Header, positions: Sequence[int], layout: Layout) -> Table:
        body = self._body(header, layout)
        if not body:
            return Table()
        check_size(body.count(b"\n") * len(positions))
        columns = _parse(body, header, positions, layout.decimal or ".")
        decimal = layout.decimal or decimal_mark(columns)
        if decimal == "," and not layout.decimal:
            columns = _parse(body, header, positions, decimal)
        return Table.of(columns, decimal)

    def _body(self, header: Header, layout: Layout) -> bytes:
        """The rows of data, in UTF-8."""
        text = _decode(self._path.read_bytes(), layout)
        lines = _first_lines(text)[header.row + header.row_count(layout) :]
        if not lines:
            return b""
        text = text[lines[0].start() :]
        # On a grid of several rows a second, an empty row still marks time.
        if f"\n{header.part * 2}" in text and (layout.rows_per_second or 1) == 1:
            text = re.sub(rf"\n[{header.part} ]+(?=[\r\n]|\Z)", "", text)
        return text.encode()


def _decode(data: bytes, layout: Layout) -> str:
    return data.removeprefix(BOM_UTF8).decode(layout.encoding, "replace")


def _first_lines(text: str) -> list[re.Match[str]]:
    lines = (line for line in re.finditer(r"[^\r\n]+", text) if line[0].strip(' \t,;|"'))
    return list(islice(lines, HEADER_SEARCH_ROWS + 11))


def _split(lines: list[str], delimiter: str) -> list[Header]:
    with parsing("delimited text"):
        rows = [
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if delimiter in line
            else []
            for line in lines
        ]
    return [
        Header(names, rows[row + 1 :], row, delimiter)
        for row, names in enumerate(rows[:HEADER_SEARCH_ROWS])
        if names
    ]


def _parse(body: bytes, header: Header, positions: Sequence[int], decimal: str) -> list[Column]:
    import pyarrow as pa
    import pyarrow.csv as arrow_csv

    from flarewatch.recordings.formats.arrow import to_column

    width = _width(body, header)
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.strip(' \t,;|"\x1a'):
            ragged.append(row)
        return "error" if ragged else "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            # One block, so that every row has a say in its column's type.
            arrow_csv.ReadOptions(
                column_names=[str(position) for position in range(width)],
                use_threads=False,
                block_size=len(body) + 1,
            ),
            arrow_csv.ParseOptions(delimiter=header.part, invalid_row_handler=on_ragged_row),
            arrow_csv.ConvertOptions(
                include_columns=[str(position) for position in positions],
                decimal_point=decimal,
                true_values=[],
                false_values=[],
            ),
        )
    except pa.ArrowException as error:
        raise FlarewatchError(_describe(ragged[0]) if ragged else str(error)[:160]) from None
    return [to_column(header.names[position], table[str(position)]) for position in positions]


def _width(body: bytes, header: Header) -> int:
    """Some tools end the header, or else every row, with a delimiter."""
    line = _first_lines(body[:_HEAD_BYTES].decode(errors="replace"))[0][0]
    first = next(csv.reader([line], delimiter=header.part))
    named = max(position for group in header.positions.values() for position in group) + 1
    fits = len(first) >= named and not "".join(first[len(header.names) :]).strip()
    return len(first) if fits else len(header.names)


def _describe(row: Any) -> str:
    return (
        f"data row {row.number} has {row.actual_columns} cells, not {row.expected_columns}; the "
        f"file is truncated or that row is not data: {row.text[:40]!r}"
    )
