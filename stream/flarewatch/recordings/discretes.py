"""A column as a discrete parameter, by the words that a layout gives for true and false."""

import math

import numpy as np

from flarewatch.recordings.layout import ParameterSource
from flarewatch.tables.cells import Cell, is_empty, number, translate
from flarewatch.tables.columns import Column, Floats, key


def read_discretes(column: Column, decimal: str, channel: ParameterSource) -> Floats:
    """The column as 1 and 0, by the layout's words."""
    states: dict[Cell, float] = {_cell(cell, "."): math.nan for cell in channel.no_data}
    states |= {_cell(cell, "."): 1.0 for cell in channel.true}
    states |= {_cell(cell, "."): 0.0 for cell in channel.false}
    if column.words is None:
        codes, indices = np.unique(column.values, return_inverse=True)
        places = np.where(np.isnan(column.values), np.nan, indices.reshape(column.values.shape))
        words = [f"{each:.15g}".replace(".", decimal) for each in codes]
        column = Column(column.name, places, words, column.row_numbers)
    blank = states.get("", math.nan)
    meanings = [
        states.get(_cell(word, decimal), blank if is_empty(word) else None)
        for word in column.words or ()
    ]
    values = translate(column, meanings, "is in neither `true` nor `false`")
    return np.where(np.isnan(column.values), blank, values)


def _cell(cell: Cell, decimal: str) -> Cell:
    if not isinstance(cell, str):
        return cell
    value = number(cell, decimal)
    return key(cell) if value is None or math.isnan(value) else value
