"""A user's CSV file, however a spreadsheet saved it. Every cell keeps its text."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from flarewatch.analysis.tables import defused
from flarewatch.errors import FlarewatchError
from flarewatch.recordings import cells, formats, notices
from flarewatch.recordings.formats.delimited import DelimitedText
from flarewatch.recordings.layout import Layout
from flarewatch.recordings.table import Column, Floats, Header, check_size, key


@dataclass(frozen=True)
class Sheet:
    """Its rows are those under the header that are not empty."""

    header: Header
    rows: list[list[str]]
    given_decimal: str | None

    @property
    def names(self) -> list[str]:
        """Of the columns that have one."""
        return [name.strip() for name in self.header.names if key(name)]

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if self.header.has(name)), None)

    def words(self, name: str) -> Column:
        """A column as text."""
        places = self.header.positions.get(key(name), [])
        if len(places) > 1:
            raise FlarewatchError(f"{len(places)} columns are named {name!r}; rename all but one")
        if not places:
            shown = ", ".join(self.names[:8]) + (", ..." if len(self.names) > 8 else "")
            raise FlarewatchError(f"it has no column {name!r}, only {shown}")
        return self._column(places[0])

    def texts(self, name: str) -> list[str]:
        column = self.words(name)
        return [(column.words or ())[int(index)] for index in column.values[:, 0]]

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is empty."""
        column = self.words(name)
        if self.decimal == "." and (plain := _as_plain_numbers(column)).words is None:
            return cells.without(plain.values[:, 0], ())
        with advising("empty the cell, or correct it"):
            return cells.without(cells.numbers(column, self.decimal)[:, 0], ())

    def holds_numbers(self, name: str) -> bool:
        """Whether most of a column's distinct entries are numbers."""
        words = [word for word in (self.words(name).words or ())[:200] if not cells.is_empty(word)]
        return 2 * sum(map(_is_number, words)) >= len(words)

    @cached_property
    def decimal(self) -> str:
        if self.given_decimal:
            return self.given_decimal
        columns = [_as_plain_numbers(self._column(at)) for at in range(len(self.header.names))]
        with advising('say which with --decimal "," or "."'):
            return cells.decimal_mark(columns)

    def write(self, path: Path, name: str, values: Floats) -> None:
        """Save it with one more column, keeping its delimiter and decimal mark."""
        added = [name, *(f"{value:.6f}".replace(".", self.decimal) for value in values)]
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self.header.part)
            for row, cell in zip((self.header.names, *self.rows), added, strict=True):
                writer.writerow([*map(_as_text, row), cell])

    def _column(self, place: int) -> Column:
        found: dict[str, int] = {}
        indices = [found.setdefault(row[place].strip(), len(found)) for row in self.rows]
        return Column(self.header.names[place].strip(), np.array(indices, float)[:, None], [*found])


@contextmanager
def open_sheet(path: Path, wanted: Sequence[str], decimal: str | None = None) -> Iterator[Sheet]:
    """Its header is the row with most of the `wanted` names. Errors within name the file."""
    with notices.naming(path), notices.about(path):
        if (kind := formats.identify(path)) != formats.TEXT:
            raise FlarewatchError(f"it is {kind}; save it as CSV")
        try:
            text = path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise FlarewatchError("it is not UTF-8 text; save it as CSV UTF-8") from None
        headers = DelimitedText(path).headers(Layout({}))
        if not headers:
            raise FlarewatchError("it has no header row of two or more columns")
        header = max(headers, key=lambda h: (sum(map(h.has, wanted)), len(h.positions), -h.row))
        yield Sheet(header, _rows_under(header, text), decimal)


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """The readers of cells advise changing a layout, which a sheet does not have."""
    try:
        yield
    except FlarewatchError as error:
        cause = str(error).rsplit("; ", 1)[0]
        raise FlarewatchError(f"{cause}; {advice}") from None


def _rows_under(header: Header, text: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=header.part, skipinitialspace=True)
    with notices.parsing("CSV"):
        filled = [row for row in reader if "".join(row).strip()]
    if header.names not in filled:
        raise FlarewatchError("its header has an open quote, or a name that runs over two lines")
    rows, width = filled[filled.index([*header.names]) + 1 :], len(header.names)
    if not rows:
        raise FlarewatchError("it has a header but no data")
    check_size(len(rows) * width)
    named = max((places[-1] + 1 for places in header.positions.values()), default=0)
    for number, row in enumerate(rows, 1):
        if len(row) < named or "".join(row[width:]).strip():
            raise FlarewatchError(f"data row {number} has {len(row)} cells, not {width}")
        row[:] = (row + [""] * width)[:width]
    return rows


def _as_plain_numbers(column: Column) -> Column:
    """The quick way, for a column that Python reads as it stands. Any other is left as text."""
    if "_" not in "".join(column.words or ()):
        with suppress(ValueError):
            meanings = [float(word or "nan") for word in column.words or ()]
            return Column(column.name, column.translate(meanings))
    return column


def _is_number(word: str) -> bool:
    return any(cells.number(word, mark) is not None for mark in ".,")


def _as_text(cell: str) -> object:
    """Only text is defused: -3 is a number, and a dash is an empty cell."""
    safe = defused(cell)
    return cell if safe == cell or cells.is_empty(cell) or _is_number(cell) else safe
