"""Converts the local dates and clock times of the nycflights13 layout to Unix seconds."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from math import nan

import numpy as np

from flarewatch.features.delay.airports import find_airport
from flarewatch.tables import cells, messages
from flarewatch.tables.columns import Floats
from flarewatch.tables.csv_sheet import CsvSheet
from flarewatch_models.arrays import Flags

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::00)?")


def midnights(sheet: CsvSheet) -> Floats:
    """The start of each row's date, as if it were in UTC. NaN where there is no such date."""
    columns = (sheet.numbers(name).tolist() for name in ("year", "month", "day"))
    return np.array([*map(_midnight, *columns)], float)


def midnight_of(day: date) -> float:
    return _midnight(day.year, day.month, day.day)


def clock_times(sheet: CsvSheet, name: str) -> Floats:
    """Seconds from midnight, for 517 or 5:17. 2400 is the end of the day."""
    column = sheet.column(name)
    meanings = [_clock_s(word, sheet.decimal) for word in column.words or ()]
    return cells.translate(column, meanings, "is not a time of day such as 517 or 5:17")[:, 0]


def to_utc(local_t: Floats, airports: list[str], is_second: bool = False) -> Floats:
    """Convert local times. When clocks go back an hour comes twice; `is_second` picks which."""
    quarters = np.nan_to_num(local_t // 900).tolist()
    offsets_s = [_offset_s(*each, is_second) for each in zip(airports, quarters, strict=True)]
    return np.asarray(local_t - offsets_s)


def to_utc_by_time_hour(
    sheet: CsvSheet, local_t: Floats, airports: list[str], is_second: bool
) -> Floats:
    """As `to_utc`, but where an hour comes twice, a `time_hour` with a zone picks which."""
    usual_t, other_t = (to_utc(local_t, airports, fold) for fold in (is_second, not is_second))
    doubtful = np.flatnonzero(abs(usual_t - other_t) > 0)
    stamps = sheet.texts("time_hour") if len(doubtful) and sheet.header.has("time_hour") else []
    for row in doubtful if stamps else ():
        if 0 <= other_t[row] - _stamp_t(stamps[row]) < 3600:
            usual_t[row] = other_t[row]
    return usual_t


def warn_of_rows(is_bad: Flags, problem: str) -> None:
    if is_bad.any():
        messages.warn(f"{problem}: {is_bad.sum():,}, from data row {is_bad.argmax() + 1}")


@lru_cache(maxsize=2**12)
def _midnight(year: float, month: float, day: float) -> float:
    try:
        start = datetime(int(year), int(month), int(day), tzinfo=UTC)
    except (ValueError, OverflowError):
        return nan
    return start.timestamp() if 1970 < year < 2200 else nan


def _clock_s(word: str, decimal: str) -> float | None:
    if cells.is_empty(word):
        return nan
    value = cells.number(
        match[1] + match[2] if (match := _CLOCK.fullmatch(word)) else word, decimal
    )
    if value is None or not 0 <= value <= 2400 or value % 1 or value % 100 >= 60:
        return None
    return value // 100 * 3600 + value % 100 * 60


@lru_cache(maxsize=2**14)
def _offset_s(airport: str, local_quarter_hour: float, is_second: bool) -> float:
    if (place := find_airport(airport)) is None:
        return nan
    wall = _EPOCH + timedelta(minutes=15 * local_quarter_hour)
    offset = wall.replace(tzinfo=place.zone, fold=is_second).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _stamp_t(text: str) -> float:
    try:
        stamp = datetime.fromisoformat(text)
    except ValueError:
        return nan
    return stamp.timestamp() if stamp.tzinfo else nan
