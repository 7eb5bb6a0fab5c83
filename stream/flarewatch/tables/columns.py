"""What every file format is reduced to: a header, and columns of numbers or words."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Protocol
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from flarewatch.errors import FlarewatchError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

HEADER_SEARCH_ROWS = 30
MAX_CELLS = 100_000_000
_DATUM = re.compile(r"\W*\d[\d\W]*(e[-+]?\d+)?$|.*\d ?: ?\d|\s*nan$", re.IGNORECASE)


@lru_cache(maxsize=8192)
def key(name: str) -> str:
    """A name or a word, whatever its letter case, spacing or width of character."""
    return " ".join(normalize("NFKC", name).casefold().replace("_", " ").split())


def check_size(cells: int) -> None:
    """Refuse a table that would not fit in about a gigabyte."""
    if cells > MAX_CELLS:
        raise FlarewatchError(f"too large: {cells:,} cells; the limit is {MAX_CELLS:,}. Split it")


class Dialect(Protocol):
    """How a file is written, as far as the file cannot say. A recording's layout is one."""

    @property
    def encoding(self) -> str: ...
    @property
    def decimal(self) -> str | None: ...
    @property
    def sheet(self) -> str | None: ...
    @property
    def header_rows(self) -> int: ...
    @property
    def rows_per_second(self) -> int | None: ...

    def columns(self) -> Sequence[str]:
        """The columns that must be readable if they are there."""


@dataclass(frozen=True)
class DefaultDialect:
    """UTF-8 text with one header row."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    header_rows: int = 1
    rows_per_second: int | None = None

    def columns(self) -> Sequence[str]:
        return ()


@dataclass(frozen=True)
class Column:
    """One column of a file. NaN is an empty cell."""

    name: str
    values: Floats
    """A row for each of the file's, holding that row's samples: usually one."""
    words: Sequence[str] | None = None
    """For text, its distinct entries. `values` then holds indices into them."""
    row_numbers: Ints | None = None
    """Where its rows were in the file, when they are a selection."""

    def translate(self, meanings: Sequence[float]) -> Floats:
        """Replace each word by its meaning. There are far fewer words than cells."""
        indices = np.where(np.isnan(self.values), len(meanings), self.values).astype(np.intp)
        return np.array([*meanings, np.nan])[indices]

    def select(self, rows: Ints) -> "Column":
        return replace(self, values=self.values[rows], row_numbers=rows + 1)

    def describe_cell(self, word_index: int) -> str:
        """Where a word first appears, for a message."""
        row = int(np.argmax((self.values == word_index).any(axis=1)))
        number = row + 1 if self.row_numbers is None else self.row_numbers[row]
        word = (self.words or ())[word_index]
        return f"column {self.name!r} has {word[:40]!r} in data row {number}"


@dataclass(frozen=True)
class HeaderRow:
    """A row that may hold the names of the columns."""

    names: Sequence[str]
    below: Sequence[Sequence[str]] = ()
    """The rows under it, which may give units."""
    row: int = 0
    part: str = ""
    """The sheet that it is in, or the delimiter that splits it."""

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            found.setdefault(key(name), []).append(index)
        found.pop("", None)
        return found

    def has(self, name: str) -> bool:
        return key(name) in self.positions

    def row_count(self, dialect: Dialect) -> int:
        """As many rows as the dialect says, and any more with only words, such as units."""
        rows = dialect.header_rows
        while rows <= min(len(self.below), 9) and not any(map(_DATUM.match, self.below[rows - 1])):
            rows += 1
        return rows

    def notes(self, name: str, dialect: Dialect) -> list[str]:
        """What the header's other rows say under a name."""
        rows = self.below[: self.row_count(dialect) - 1]
        places = self.positions.get(key(name), ())
        return [row[place].strip() for row in rows for place in places if place < len(row)]


@dataclass(frozen=True)
class Table:
    """The columns that were read. A repeated name has several."""

    columns: dict[str, list[Column]] = field(default_factory=dict)
    decimal: str = "."
    rows_per_second: int | None = None
    """Set when the file itself says, which overrules the layout."""

    @classmethod
    def of(
        cls, columns: Iterable[Column], decimal: str = ".", rows_per_second: int | None = None
    ) -> "Table":
        table = cls({}, decimal, rows_per_second)
        for column in columns:
            table.columns.setdefault(key(column.name), []).append(column)
        return table

    def __len__(self) -> int:
        return len(self.every()[0].values) if self.columns else 0

    def every(self) -> list[Column]:
        return [column for group in self.columns.values() for column in group]

    def named(self, name: str | None) -> list[Column]:
        return self.columns.get(key(name or ""), [])

    def select(self, rows: Ints) -> "Table":
        columns = (column.select(rows) for column in self.every())
        return Table.of(columns, self.decimal, self.rows_per_second)


class TableFile(Protocol):
    """A file in some format."""

    def headers(self, dialect: Dialect) -> Sequence[HeaderRow]:
        """Every row that could be the header, read in this dialect."""

    def load(self, header: HeaderRow, positions: Sequence[int], dialect: Dialect) -> Table:
        """Read only the columns at these positions."""
