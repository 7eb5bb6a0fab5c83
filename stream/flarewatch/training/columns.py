"""Converts a sheet's columns to a model's features. A text column is one-hot encoded."""

from collections.abc import Mapping, Sequence

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.tables import cells
from flarewatch.tables.columns import Floats, key
from flarewatch.tables.csv_sheet import CsvSheet

MOST_WORDS = 20
_IS = " == "


def features_of(sheet: CsvSheet, name: str) -> list[str]:
    """The features that a column gives. Free text, names and dates give none."""
    if sheet.holds_numbers(name):
        return [name]
    words = {key(word) for word in sheet.column(name).words or () if not cells.is_empty(word)}
    return [f"{name}{_IS}{word}" for word in sorted(words)] if len(words) <= MOST_WORDS else []


def column_of(feature: str) -> str:
    return feature.partition(_IS)[0]


def feature_table(sheet: CsvSheet, features: Sequence[str]) -> Floats:
    """The features' values, with a row for each of the sheet's."""
    columns = dict.fromkeys(map(column_of, features))
    if absent := [name for name in columns if not sheet.header.has(name)]:
        raise FlarewatchError(f"it lacks columns that the model reads: {', '.join(absent)}")
    return np.column_stack([_values(sheet, feature) for feature in features])


def parse_flags(sheet: CsvSheet, name: str, words: Mapping[str, float]) -> list[float | None]:
    """Each distinct entry of a column as a number, by `words` or as written. None if neither."""
    return [
        np.nan if cells.is_empty(word) else words.get(key(word), cells.number(word, sheet.decimal))
        for word in sheet.column(name).words or ()
    ]


def read_labels(sheet: CsvSheet, name: str, words: Mapping[str, float], choices: str) -> Floats:
    """A column of labels as 1 and 0, with NaN for an empty cell."""
    column, flags = sheet.column(name), parse_flags(sheet, name, words)
    for index, flag in enumerate(flags):
        if flag is None or not (flag in (0, 1) or np.isnan(flag)):
            raise FlarewatchError(f"{column.describe_cell(index)}; a label is {choices}")
    return cells.translate(column, flags, "")[:, 0]


def _values(sheet: CsvSheet, feature: str) -> Floats:
    name, is_word, wanted = feature.partition(_IS)
    if not is_word:
        return sheet.numbers(name)
    column = sheet.column(name)
    meanings = [np.nan if cells.is_empty(w) else key(w) == wanted for w in column.words or ()]
    return column.translate(meanings)[:, 0]
