"""Reads flights and weather in the nycflights13 layout, for any airport."""

from collections.abc import Callable
from math import isnan
from pathlib import Path
from typing import NamedTuple, get_args, get_type_hints

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.features.delay.airports import find_airport, icao_of
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.features.delay.timetable import Departure
from flarewatch.recordings.clock import DAY_S
from flarewatch.records.delays import Weather
from flarewatch.tables import cells, messages
from flarewatch.tables.columns import Floats
from flarewatch.tables.csv_sheet import CsvSheet, open_sheet
from flarewatch.training.delays import clocks
from flarewatch_models.arrays import Indices

_DATE = ("year", "month", "day")
_FLIGHT_COLUMNS = (*_DATE, "sched_dep_time", "dep_delay", "carrier", "flight", "origin", "dest")
_DELAYS_MIN = (-180, 3 * 24 * 60)
_KT_PER_MPH = 0.868976
_WEATHER_COLUMNS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "temperature_c": ("temp", lambda fahrenheit: (fahrenheit - 32) / 1.8),
    "dew_point_c": ("dewp", lambda fahrenheit: (fahrenheit - 32) / 1.8),
    "wind_dir_deg": ("wind_dir", lambda degrees: degrees),
    "wind_speed_kt": ("wind_speed", lambda mph: mph * _KT_PER_MPH),
    "wind_gust_kt": ("wind_gust", lambda mph: mph * _KT_PER_MPH),
    "precipitation_mm": ("precip", lambda inches: inches * 25.4),
    "pressure_hpa": ("pressure", lambda millibars: millibars),
    "visibility_km": ("visib", lambda miles: miles * 1.609344),
}
# A row sums up the hour that it names, so it cannot have been known until that hour's end.
_REPORTED_AFTER_S = 3599


class DepartureHistory(NamedTuple):
    """Past departures and weather, with the sheet that the departures came from."""

    departures: list[Departure]
    weather: list[Weather]
    sheet: CsvSheet
    rows: Indices
    """Each departure's row in the sheet of flights."""
    dates_t: Floats
    """For each row of that sheet, its date as a midnight in UTC."""


def read_history(
    flights: Path, weather: Path, settings: DelaySettings, decimal: str | None = None
) -> DepartureHistory:
    with open_sheet(flights, _FLIGHT_COLUMNS, decimal) as sheet:
        for name in (*_FLIGHT_COLUMNS, *["taxi_out"] * (settings.rule == "take_off")):
            sheet.column(name)
        dates_t = clocks.midnights(sheet)
        departures, rows = _departures(sheet, dates_t)
    with open_sheet(weather, ("origin", *_DATE, "hour"), decimal) as reports:
        observed = _weather(reports)
        if unseen := {each.origin for each in departures} - {each.airport for each in observed}:
            messages.warn(f"it has no weather for {_listed(unseen)}")
    return DepartureHistory(departures, observed, sheet, rows, dates_t)


def _departures(sheet: CsvSheet, dates_t: Floats) -> tuple[list[Departure], Indices]:
    """The departures and their rows. Times come from delays: `dep_time` does not give the day."""
    origins = _airports(sheet, "origin", "its rows are left out")
    destinations = _airports(sheet, "dest", "its flights' arrivals are not used")
    local_t = dates_t + clocks.clock_times(sheet, "sched_dep_time")
    scheduled_t = clocks.to_utc_by_time_hour(sheet, local_t, origins, is_second=False)
    rows = _usable(scheduled_t, "a date, a `sched_dep_time` or a known `origin`")
    off_block_t = scheduled_t + _minutes_as_s(sheet, "dep_delay", *_DELAYS_MIN)
    arrival_t = _arrivals(sheet, dates_t, scheduled_t, destinations)
    on_block_t = arrival_t + _minutes_as_s(sheet, "arr_delay", *_DELAYS_MIN)
    on_block_t[~(on_block_t > off_block_t)] = np.nan
    take_off_t = off_block_t + _minutes_as_s(sheet, "taxi_out", 0, 600)

    carriers, tails = _labels(sheet, "carrier"), _labels(sheet, "tailnum")
    numbers = _labels(sheet, "flight", lambda word: _flight_number(word, sheet.decimal))
    times = np.stack([arrival_t, off_block_t, take_off_t, on_block_t], axis=1)[rows]
    whole = np.where(np.isnan(times), None, np.nan_to_num(times).astype(int))  # type: ignore[call-overload]
    departures = [
        Departure(
            origin=origins[row],
            scheduled_t=int(scheduled_t[row]),
            flight=carriers[row] + numbers[row].removeprefix(carriers[row]) or None,
            carrier=carriers[row] or None,
            tail=tails[row] or None,
            destination=destinations[row] or None,
            arrival_t=arrival,
            off_block_t=off_block,
            take_off_t=take_off,
            on_block_t=on_block,
        )
        for row, (arrival, off_block, take_off, on_block) in zip(rows.tolist(), whole, strict=True)
    ]
    return departures, rows


def _flight_number(word: str, decimal: str) -> str:
    """Normalise a flight number, which a spreadsheet may have saved as 1,545 or 1545.00."""
    figure = cells.number(word, decimal) if not word.isalnum() else None
    return word.replace(" ", "") if figure is None or figure % 1 else f"{figure:.0f}"


def _arrivals(sheet: CsvSheet, dates_t: Floats, scheduled_t: Floats, airports: list[str]) -> Floats:
    """The first time after departure at which the destination's clock shows `sched_arr_time`."""
    if not sheet.header.has("sched_arr_time"):
        return np.full(len(sheet), np.nan)
    local_t = dates_t + clocks.clock_times(sheet, "sched_arr_time")
    days = (scheduled_t - clocks.to_utc(local_t, airports)) // DAY_S + 1
    return clocks.to_utc(local_t + days * DAY_S, airports)


def _weather(sheet: CsvSheet) -> list[Weather]:
    airports, hours = _airports(sheet, "origin", "its rows are left out"), sheet.numbers("hour")
    local_t = clocks.midnights(sheet) + np.where((hours >= 0) & (hours <= 24), hours * 3600, np.nan)
    times_t = (
        clocks.to_utc_by_time_hour(sheet, local_t, airports, is_second=True) // 1
        + _REPORTED_AFTER_S
    )
    rows = _usable(times_t, "a date, an `hour` or a known `origin`")
    hints, columns = get_type_hints(Weather, include_extras=True), {}
    for field, (name, convert) in _WEATHER_COLUMNS.items():
        if not sheet.header.has(name):
            messages.warn(f"it has no column {name!r}, so the outlook does without it")
            continue
        limits = get_args(get_args(hints[field])[0])[1]
        values = convert(sheet.numbers(name)).round(2)
        columns[field] = _within(values, limits.ge, limits.le, name).tolist()
    reports = {}
    for row in rows.tolist():
        known = {field: values[row] for field, values in columns.items() if not isnan(values[row])}
        reports[airports[row], times_t[row]] = Weather(airports[row], float(times_t[row]), **known)
    return list(reports.values())


def _usable(times_t: Floats, needs: str) -> Indices:
    if np.isnan(times_t).all():
        raise FlarewatchError(f"every row lacks {needs}")
    clocks.warn_of_rows(np.isnan(times_t), f"rows left out for lack of {needs}")
    return np.flatnonzero(~np.isnan(times_t))


def _airports(sheet: CsvSheet, name: str, cost: str) -> list[str]:
    codes = _labels(sheet, name, icao_of)
    if unknown := {code for code in set(codes) if code and find_airport(code) is None}:
        message = f"column {name!r} has an unknown airport code: {_listed(unknown)}"
        if name == "origin" and unknown >= set(codes) - {""}:
            raise FlarewatchError(f"{message}; use IATA or ICAO codes")
        messages.warn(f"{message}; {cost}")
    return codes


def _labels(sheet: CsvSheet, name: str, tidy: Callable[[str], str] = str) -> list[str]:
    """A column's codes, in capitals. An empty cell or an absent column gives an empty string."""
    if not sheet.header.has(name):
        return [""] * len(sheet)
    column = sheet.column(name)
    words = [code and tidy(code) for code in map(cells.code, column.words or ())]
    return [words[index] for index in column.values[:, 0].astype(int).tolist()]


def _minutes_as_s(sheet: CsvSheet, name: str, least: float, most: float) -> Floats:
    if not sheet.header.has(name):
        return np.full(len(sheet), np.nan)
    return (_within(sheet.numbers(name), least, most, name) * 60).round()


def _within(values: Floats, least: float, most: float, name: str) -> Floats:
    is_impossible = (values < least) | (values > most)
    clocks.warn_of_rows(is_impossible, f"impossible values of {name!r} read as missing")
    return np.where(is_impossible, np.nan, values)


def _listed(codes: set[str]) -> str:
    return messages.shortlist((code[:20] for code in sorted(codes)), 8)
