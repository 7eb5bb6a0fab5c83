"""Reads an operator's climbs from recordings or a table, by type and in time order."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.records.base import Record
from flarewatch.records.burns import Climb
from flarewatch.records.outputs import final_revisions
from flarewatch.tables import cells, dates
from flarewatch.tables.columns import Floats
from flarewatch.tables.csv_sheet import CsvSheet, open_sheet, replacing_advice
from flarewatch.training.exceedance_log import tail_key
from flarewatch_models.arrays import Indices
from flarewatch_models.climb.curve import COLUMNS, CONDITIONS, FEATURES
from flarewatch_models.climb.fitting import ClimbDataset
from flarewatch_models.climb.model import type_name

_FLOW = "fuel_flow_kgh"
_TAIL = ("tail", "registration")
_TIME = ("t", "time", "date")


def from_records(records: Iterable[Record], aircraft: str | None) -> dict[str, ClimbDataset]:
    revisions = (record for record in records if record.kind == "climb")
    climbs = [record for record in final_revisions(revisions) if isinstance(record, Climb)]
    if not climbs:
        raise FlarewatchError("the recordings hold no climb from lift-off to top of climb")
    values = np.array([[getattr(c, name) for name in (*COLUMNS, _FLOW)] for c in climbs], float)
    types = [aircraft or climb.type for climb in climbs]
    return _by_type(values, types, [climb.tail for climb in climbs], np.arange(len(climbs)))


def from_table(
    path: Path, aircraft: str | None, decimal: str | None, date_format: str | None
) -> dict[str, ClimbDataset]:
    """Read a CSV file with the fields of a `climb` record. With no times, rows are in order."""
    with open_sheet(path, (*FEATURES, _FLOW), decimal) as sheet:
        unknown = np.full(len(sheet), np.nan)
        columns = [
            unknown if name in CONDITIONS and not sheet.header.has(name) else sheet.numbers(name)
            for name in (*COLUMNS, _FLOW)
        ]
        types = [aircraft] * len(sheet) if aircraft else _texts(sheet, "type")
        order = np.argsort(_times(sheet, date_format), kind="stable")
        return _by_type(np.column_stack(columns), types, _texts(sheet, *_TAIL), order)


def _texts(sheet: CsvSheet, *names: str) -> list[str]:
    name = sheet.first_of(*names)
    texts = sheet.texts(name) if name else [""] * len(sheet)
    return ["" if cells.is_empty(text) else text for text in texts]


def _times(sheet: CsvSheet, date_format: str | None) -> Floats:
    """The rows' times, in any unit, as only their order matters."""
    times = np.zeros(len(sheet))
    for name in filter(sheet.header.has, _TIME):
        if sheet.holds_numbers(name):
            return sheet.numbers(name)
        column = sheet.column(name)
        words = [word for word in column.words or () if not cells.is_empty(word)]
        with replacing_advice('give its form with --date-format, such as "%d/%m/%Y"'):
            if all(":" in word for word in words):
                times += dates.times_of_day(column)[:, 0]
            if not all(":" in word[:3] for word in words):
                return np.asarray(times + dates.midnights(column, date_format)[:, 0])
    return np.zeros(len(sheet))


def _by_type(
    values: Floats, types: Sequence[str | None], tails: Sequence[str], order: Indices
) -> dict[str, ClimbDataset]:
    keys = np.array([tail_key(tail) for tail in tails])
    numbers = np.where(keys == "", -1, np.unique(keys, return_inverse=True)[1])
    every = ClimbDataset(values[:, :-1], values[:, -1], numbers).rows(order)
    names = np.array([type_name(each) for each in types])[order]
    return {str(name): every.rows(names == name) for name in np.unique(names)}
