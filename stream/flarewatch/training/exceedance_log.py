"""Reads an operator's exceedance log: which aircraft, when, and what."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.clock import DAY_S
from flarewatch.records.inputs import utc_text
from flarewatch.tables import dates
from flarewatch.tables.columns import Floats, key
from flarewatch.tables.csv_sheet import CsvSheet, open_sheet, replacing_advice

_TAIL = ("tail", "registration", "reg", "aircraft", "tail number")
_START = (
    *("start", "start time", "start t", "start utc"),
    *("time", "t", "timestamp", "event time", "time utc", "datetime"),
)
_END = ("end", "end time", "end t", "end utc")
_DURATION = ("duration s", "duration")
_EVENT = ("event", "event name", "code", "exceedance", "name", "kind")
_DATE = ("date", "flight date")
_UNIX_S = (1e8, 1e10)
"""From 1973 on. A smaller number is a spreadsheet's day or an offset; a larger, milliseconds."""


class LoggedExceedance(NamedTuple):
    """One row of an exceedance log."""

    row: int
    tail: str
    start_t: float
    """NaN if the row gives none."""
    end_t: float
    event: str

    def __str__(self) -> str:
        time = f"{utc_text(self.start_t)} UTC" if np.isfinite(self.start_t) else "no time"
        return f"data row {self.row} ({', '.join(filter(None, (self.tail, time, self.event)))})"


def tail_key(tail: str) -> str:
    """Normalise a registration, which is written with and without its hyphen."""
    return re.sub(r"\W", "", key(tail))


def read_log(path: Path, date_format: str | None, decimal: str | None) -> list[LoggedExceedance]:
    """Read a log from CSV. Times are UTC unless they give a zone."""
    with open_sheet(path, (*_TAIL, *_START, *_EVENT), decimal) as sheet:
        tails = sheet.texts(_required(sheet, _TAIL))
        starts = _times(sheet, _required(sheet, _START), date_format)
        ends = np.fmax(starts, _ends(sheet, starts, date_format))
        event = sheet.first_of(*_EVENT)
        events = sheet.texts(event) if event else [""] * len(tails)
    rows = zip(tails, starts.tolist(), ends.tolist(), events, strict=True)
    return [LoggedExceedance(number, *row) for number, row in enumerate(rows, 1)]


def _required(sheet: CsvSheet, names: tuple[str, ...]) -> str:
    if (name := sheet.first_of(*names)) is None:
        raise FlarewatchError(f"it has no {names[0]} column; name one {', '.join(names)}")
    return name


def _ends(sheet: CsvSheet, starts: Floats, date_format: str | None) -> Floats:
    if name := sheet.first_of(*_END):
        ends = _times(sheet, name, date_format)
        # Under one date, an event that runs past midnight seems to end before it starts.
        ends = np.where(starts - ends > DAY_S / 2, ends + DAY_S, ends)
        if (ends < starts).any():
            raise FlarewatchError(f"data row {(ends < starts).argmax() + 1} ends before it starts")
        return ends
    name = sheet.first_of(*_DURATION)
    return starts + sheet.numbers(name) if name else starts


def _times(sheet: CsvSheet, name: str, date_format: str | None) -> Floats:
    column = sheet.column(name)
    if sheet.holds_numbers(name):
        times = sheet.numbers(name)
        if (wrong := (times < _UNIX_S[0]) | (times > _UNIX_S[1])).any():
            place = column.describe_cell(int(column.values[wrong][0, 0]))
            raise FlarewatchError(f"{place}, which is neither Unix seconds nor a date and time")
        return times
    with replacing_advice("give every time to the second"):
        seconds = dates.times_of_day(column)
    words = column.words or ()
    if coarse := [i for i, word in enumerate(words) if re.search(r"^[^:]*\d:\d\d(?!:)", word)]:
        raise FlarewatchError(
            f"{column.describe_cell(coarse[0])}, with no seconds; a window lasts 40 s"
        )
    date = sheet.first_of(*_DATE)
    is_bare = all(re.match(r"\d\d? ?:|\W*$", word) for word in words)
    with replacing_advice('give its form with --date-format, such as "%d/%m/%Y"'):
        midnights = dates.midnights(sheet.column(date) if date and is_bare else column, date_format)
    if is_bare and not date:
        raise FlarewatchError(f"column {column.name!r} has no dates; add a column named date")
    return np.asarray(midnights + seconds)[:, 0]
