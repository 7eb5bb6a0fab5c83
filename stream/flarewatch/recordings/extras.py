"""Reads the columns that a layout does not use, which frames carry under their own names."""

import math

from flarewatch.recordings.channels import interleave
from flarewatch.recordings.encoding import FrameField, number_field
from flarewatch.recordings.frame_grid import FrameGrid
from flarewatch.recordings.layout import Layout
from flarewatch.records.frames import Frame
from flarewatch.tables import cells
from flarewatch.tables.columns import Column, Floats, Table, key

# Under one of these names, an unconverted column would pass for part of the record.
_RESERVED = {*Frame.__struct_fields__, "event"}


def read_extras(table: Table, grid: FrameGrid, layout: Layout) -> dict[str, FrameField]:
    """The columns that the layout does not use, as they were recorded."""
    used = {key(name) for name in layout.columns()}
    fields = {}
    for columns in (group for name, group in table.columns.items() if name not in used):
        name = columns[0].name.strip()
        name = f"raw_{name}" if name in _RESERVED else name
        parts = [part for c in columns if (part := _numbers(c, table.decimal)) is not None]
        if len(parts) == len(columns):
            fields[name] = number_field(name, cells.blank_no_data(grid.fold(interleave(parts)), ()))
        else:
            fields[name] = _text(columns, grid)
    return fields


def _numbers(column: Column, decimal: str) -> Floats | None:
    if column.words is None:
        return column.values
    read = [math.nan if cells.is_empty(w) else cells.number(w, decimal) for w in column.words]
    meanings = [meaning for meaning in read if meaning is not None]
    return column.translate(meanings) if len(meanings) == len(read) else None


def _text(columns: list[Column], grid: FrameGrid) -> FrameField:
    words: list[str] = []
    parts = []
    for column in columns:
        own = column.words or ()
        places = [len(words) + index if word else math.nan for index, word in enumerate(own)]
        parts.append(column.translate(places) if own else column.values * math.nan)
        words += own
    return FrameField(grid.fold(interleave(parts)), str, words)
