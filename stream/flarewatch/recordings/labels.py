"""Reads a recording's labels: tail, flight number and aircraft type."""

from collections.abc import Iterator

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.layout import LabelSource
from flarewatch.recordings.series import forward_fill
from flarewatch.tables import cells
from flarewatch.tables.columns import Column, Ints, Table


def read_label(table: Table, label: LabelSource) -> Column | None:
    """The label of each row. An empty cell takes the one above, as in a spreadsheet."""
    column = _as_words(table.named(label.column)[0]) if table.named(label.column) else None
    if column is None or np.isnan(column.values).all():
        fixed = np.zeros((len(table), 1))
        return Column("", fixed, [label.value]) if label.value else None
    present = column.values[~np.isnan(column.values)]
    if label.whole_file:
        indices = np.full_like(column.values, np.bincount(present.astype(int)).argmax())
    else:
        indices = np.nan_to_num(forward_fill(column.values), nan=present[0])
    return Column(column.name, indices, column.words)


def split_by_tail(table: Table, label: LabelSource) -> Iterator[tuple[str | None, Ints | None]]:
    """Each aircraft's tail, with its rows unless it has them all."""
    column = read_label(table, label)
    if column is None or column.words is None:
        yield None, None
        return
    indices = column.values[:, 0].astype(np.int64)
    if (indices == indices[0]).all():
        yield column.words[indices[0]], None
        return
    order = np.argsort(indices, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(indices[order])) + 1):
        yield column.words[indices[rows[0]]], rows


def check_tail(tail: str) -> str:
    """Refuse here, once, a tail for which every frame would be rejected."""
    if not (0 < len(tail) <= 64 and tail.isprintable() and tail == tail.strip()):
        raise FlarewatchError(f"bad tail {tail[:70]!a}: it needs 1 to 64 printable characters")
    return tail


def _as_words(column: Column) -> Column:
    """Convert a column to text, merging entries that differ only in outer spaces or case."""
    values = column.values[:, :1]
    if column.words is None:
        # A recorder writes 0 for a number that it has not been given.
        given = np.isfinite(values) & (values != 0)
        return Column(column.name, np.where(given, values, np.nan)).as_text()
    places: dict[str, int] = {}
    meanings = [
        np.nan if cells.is_empty(word) else places.setdefault(word.strip().upper(), len(places))
        for word in column.words
    ]
    return Column(column.name, column.translate(meanings)[:, :1], list(places))
