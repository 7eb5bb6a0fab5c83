"""Reads a fuel ledger as a spreadsheet saved it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from flarewatch.errors import FlarewatchError
from flarewatch.records.ledger import FuelSource
from flarewatch.tables import cells, dates
from flarewatch.tables.columns import Column, Floats, Ints, key
from flarewatch.tables.csv_sheet import CsvSheet, open_sheet, replacing_advice
from flarewatch.tables.messages import warn
from flarewatch_models.arrays import Flags
from flarewatch_models.fuel.flights import FUEL_RANGE_KG, LedgerFlight, operator_of

FUEL = "fuel_kg"
KM_PER_NM = 1.852
_DATE = ("date", "flight date", "departure date")
_TEXTS = {
    "number": ("flight", "flight number", "flight no"),
    "operator": ("operator", "airline", "carrier"),
    "tail": ("tail", "registration", "reg"),
    "type": ("type", "aircraft type"),
    "origin": ("origin", "from"),
    "destination": ("destination", "dest", "to"),
}
_DAY_S = 86_400
_NAMED_ROWS = 5
_SERIAL, _SERIAL_OF_1970 = re.compile(r"[3-6]\d{4}([.,]\d+)?"), 25_569


@dataclass(frozen=True)
class LedgerFile:
    """A ledger's sheet and its parsed columns. Each array has an entry for every row."""

    sheet: CsvSheet
    table: pd.DataFrame
    """A column for each field of a `LedgerFlight`. `day` is NaN in a row with no date."""
    fuel_kg: Floats
    is_empty: Flags
    """Whether the fuel cell is empty. An unreadable one is NaN in `fuel_kg`, but not empty."""
    sources: np.ndarray
    """What an earlier filling wrote, or empty."""
    originals: Ints
    """The row that holds the same flight: itself, unless it is a duplicate."""

    @property
    def counts(self) -> Flags:
        """Whether a row is a flight of its own."""
        return np.asarray(self.table["day"].notna() & (self.originals == self.table.index))

    def flights(self, rows: Ints, past_only: bool = False) -> list[LedgerFlight]:
        """The rows as flights. One with no type takes that of its tail's last or next flight."""
        table = self.table.iloc[rows].astype({"day": int})
        if ((table["type"] == "") & (table["tail"] != "")).any():
            tailed = table[table["tail"] != ""].sort_values("day", kind="stable")
            types = tailed["type"].mask(tailed["type"] == "").groupby(tailed["tail"])
            found = types.ffill() if past_only else types.ffill().fillna(types.bfill())
            table.loc[found.index, "type"] = found.fillna("")
        names = list(table.columns)
        values = zip(*(table[name].tolist() for name in names), strict=True)
        return [LedgerFlight(**dict(zip(names, row, strict=True))) for row in values]

    def numbers(self, name: str) -> Floats:
        return _numbers(self.sheet, name)


@contextmanager
def open_ledger(path: Path, date_format: str | None, decimal: str | None) -> Iterator[LedgerFile]:
    """Read a ledger, which needs only a date and fuel. Errors within name the file."""
    wanted = (FUEL, *_DATE, *(name for names in _TEXTS.values() for name in names))
    with open_sheet(path, wanted, decimal) as sheet:
        fuel_kg, fuel = sheet.numbers(FUEL), sheet.column(FUEL)
        is_empty = fuel.translate([*map(cells.is_empty, fuel.words or ())])[:, 0] == 1
        _check_kilograms(fuel_kg)
        table = _table(sheet, date_format)
        ledger = LedgerFile(
            sheet, table, fuel_kg, is_empty, _sources(sheet), _originals(table, is_empty)
        )
        _warn_of_rows(ledger)
        yield ledger


def _check_kilograms(fuel_kg: Floats) -> None:
    figures = fuel_kg[fuel_kg > 0]
    if 2 * len(tiny := figures[figures < FUEL_RANGE_KG[0]]) > len(figures):
        raise FlarewatchError(
            f"most figures in {FUEL!r} are too small for kilograms, such as {tiny[0]:g}; if they "
            'are tonnes, convert them, and if a dot marks thousands, say so with --decimal ","'
        )


def _table(sheet: CsvSheet, date_format: str | None) -> pd.DataFrame:
    texts = {field: _texts(sheet, sheet.first_of(*names)) for field, names in _TEXTS.items()}
    codes, numbers = pd.factorize(texts["number"])
    operators = np.array([*map(operator_of, numbers)], object)[codes]
    texts["operator"] = np.where(texts["operator"] == "", operators, texts["operator"])
    table = pd.DataFrame(texts, dtype=object)
    table["day"] = _days(sheet, sheet.first_of(*_DATE) or "date", date_format)
    distance_km = _numbers(sheet, "distance_nm") * KM_PER_NM
    table["distance_km"] = np.fmax(distance_km, _numbers(sheet, "distance_km"))
    for name in ("airborne_min", "payload_kg"):
        table[name] = _numbers(sheet, name)
    return table


def _days(sheet: CsvSheet, name: str, date_format: str | None) -> Floats:
    """Days since 1970. A date cell that has lost its format holds a spreadsheet's day number."""
    column = sheet.column(name)
    filled = [word for word in column.words or () if not cells.is_empty(word)]
    if not date_format and all(map(_SERIAL.fullmatch, filled)):
        return np.floor(sheet.numbers(name)) - _SERIAL_OF_1970
    with replacing_advice('give its form with --date-format, such as "%d/%m/%Y"'):
        return dates.midnights(column, date_format)[:, 0] // _DAY_S


def _texts(sheet: CsvSheet, name: str | None) -> np.ndarray:
    if name is None:
        return np.full(len(sheet), "", object)
    column = sheet.column(name)
    return _spread(column, [*map(cells.code, column.words or ())])


def _spread(column: Column, meanings: Sequence[object]) -> np.ndarray:
    return np.array(meanings, object).take(column.values[:, 0].astype(int))


def _numbers(sheet: CsvSheet, name: str) -> Floats:
    return sheet.numbers(name) if sheet.header.has(name) else np.full(len(sheet), np.nan)


def _sources(sheet: CsvSheet) -> np.ndarray:
    if not sheet.header.has("source"):
        return np.full(len(sheet), "", object)
    column, known = sheet.column("source"), {key(source): source for source in get_args(FuelSource)}
    sources = ["" if cells.is_empty(word) else known.get(key(word)) for word in column.words or ()]
    if None in sources:
        raise FlarewatchError(
            f"{column.describe_cell(sources.index(None))}, which is not one of "
            f"{', '.join(known.values())}; rename that column if it means something else"
        )
    return _spread(column, sources)


def _originals(table: pd.DataFrame, is_empty: Flags) -> Ints:
    """Each row's original. A tail does not fly one number twice a day in just the same time."""
    named = (table["number"] != "") & table["day"].notna()
    fields = ["day", "number", "tail", "origin", "destination", "airborne_min"]
    originals = np.arange(len(table))
    copies = table[named & table.duplicated(fields, keep=False)]
    # Of two copies, the one with a figure counts.
    copies = copies.iloc[np.argsort(is_empty[copies.index], kind="stable")].assign(
        row=lambda t: t.index
    )
    originals[copies.index] = copies.groupby(fields, dropna=False)["row"].transform("first")
    return originals


def _warn_of_rows(ledger: LedgerFile) -> None:
    table = ledger.table
    if len(undated := np.flatnonzero(table["day"].isna())):
        if len(undated) == len(table):
            raise FlarewatchError("no row has a date")
        shown = ", ".join(str(row + 1) for row in undated[:_NAMED_ROWS])
        warn(f"rows with no date are not counted as flights: {len(undated):,} (data row {shown})")
    copies = np.flatnonzero(ledger.originals != table.index)
    for row in copies[:_NAMED_ROWS]:
        date = np.datetime64(int(table["day"][row]), "D")
        warn(
            f"duplicate flight: {table['number'][row]} on {date} is in data rows "
            f"{ledger.originals[row] + 1} and {row + 1}; only the former is counted"
        )
    if len(copies) > _NAMED_ROWS:
        warn(f"there are {len(copies) - _NAMED_ROWS:,} more duplicate flights")
