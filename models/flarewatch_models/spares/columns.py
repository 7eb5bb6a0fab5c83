"""The columns of a stock table, and the features that are made of them.

A table holds one number for each cell: the value, 1 or 0 for yes or no, the index of a word among
its column's words (-1 for a new one), or NaN.
"""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import msgspec
import numpy as np

from flarewatch_models.arrays import Array
from flarewatch_models.spares import names
from flarewatch_models.spares.names import DEMAND, IN_TRANSIT, LEAD_TIME, MINIMUM, ON_HAND, OWED

FLAGS = dict.fromkeys(("yes", "y", "true"), 1.0) | dict.fromkeys(("no", "n", "false"), 0.0)
NO_DATA = (-99, -999, -9999)
_MAX_DEMANDS = 12
LARGEST = 1e30
_MIN_MISSING_ROWS = 20


class StockColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    """The statistics of one column in training. `words` holds its categories, if it has any."""

    name: str
    low: float
    usual: float
    high: float
    """Percentiles 2, 50 and 98. All three are the commonest of a column of words."""
    words: tuple[str, ...] = ()
    is_flag: bool = False
    is_signed: bool = False
    """Whether training saw negative values. If not, each of `NO_DATA` stands for an empty cell."""
    may_lack: bool = False
    """Whether training saw enough empty cells to learn what one means. If not, `usual` fills it."""


def places_by_role(columns: Sequence[StockColumn]) -> dict[str, list[int]]:
    roles = [None if column.words else names.role_of(column.name) for column in columns]
    return {role: [index for index, own in enumerate(roles) if own == role] for role in names.ROLES}


def place_of(word: str, words: Sequence[str]) -> float:
    return words.index(plain) if (plain := names.normalise_name(word)) in words else -1


def cleaned(table: Array, columns: Sequence[StockColumn]) -> Array:
    """Return the table with no-data codes and overflowing values as NaN."""
    is_code = np.isin(table, NO_DATA) & [not column.is_signed for column in columns]
    return np.where(is_code | (abs(table) > LARGEST), np.nan, table)


def features(table: Array, columns: Sequence[StockColumn]) -> dict[str, Array]:
    """Return each column, and then the comparisons between them that trees are slow to find."""
    fills = [np.nan if column.may_lack else column.usual for column in columns]
    table = cleaned(table, columns)
    table = np.where(np.isnan(table), fills, table)
    found: dict[str, Any] = {}
    for column, values in zip(columns, table.T, strict=True):
        if column.words:
            found |= {f"{column.name} == {w}": values == at for at, w in enumerate(column.words)}
        else:
            found[column.name] = np.arcsinh(values)
    by_role = {
        role: [(columns[index].name, table[:, index]) for index in indices]
        for role, indices in places_by_role(columns).items()
    }
    return found | _comparisons(by_role)


def feature_table(table: Array, columns: Sequence[StockColumn]) -> Array:
    return np.column_stack([*features(table, columns).values()]).astype(float)


def _comparisons(by_role: dict[str, list[tuple[str, Array]]]) -> dict[str, Array]:
    """Compare stock with each measure of need, and the measures of need with one another."""
    demands = by_role[DEMAND][:_MAX_DEMANDS]
    needs = demands + by_role[MINIMUM][:1]
    if demands and by_role[LEAD_TIME]:
        (name, demand), (_, lead_time) = demands[0], by_role[LEAD_TIME][0]
        # The units are not known, but trees do not mind a constant factor.
        needs.append((f"{name} over the lead time", demand * lead_time / 30))
    stocks = by_role[ON_HAND][:1]
    if stocks and by_role[IN_TRANSIT]:
        stocks.append(("supply", stocks[0][1] + by_role[IN_TRANSIT][0][1]))
    others = by_role[IN_TRANSIT][:1] + by_role[MINIMUM][:1] + by_role[OWED][:2]
    pairs = [*pairwise(demands), *product(stocks, needs), *product(others, demands[:1])]
    pairs += product(by_role[OWED][:2], stocks[:1])
    found = {f"{a} / {b}": _log_ratio(one, other) for (a, one), (b, other) in pairs}
    for (a, one), (b, other) in pairwise(demands):
        found[f"{b} - {a}"] = np.arcsinh(other - one)
    # Demand scatters by about its root, so this is the margin in standard deviations.
    for (a, stock), (b, need) in product(stocks[-1:], needs):
        found[f"{a} beyond {b}"] = np.arcsinh((stock - need) / np.sqrt(abs(need) + 1))
    return found


def _log_ratio(one: Array, other: Array) -> Array:
    """Return the log of a ratio, with half a unit added to each side as most counts are zero."""
    return np.asarray(np.log((one.clip(min=0) + 0.5) / (other.clip(min=0) + 0.5)))


def describe(name: str, values: Array, words: tuple[str, ...] = ()) -> StockColumn:
    """Return the statistics of a column that has at least one value."""
    is_code = np.isin(values, NO_DATA)
    is_signed = bool((values[~is_code] < 0).any())
    known = values[(abs(values) <= LARGEST) & (is_signed | ~is_code)]
    may_lack = len(values) - len(known) >= _MIN_MISSING_ROWS
    if words:
        commonest = float(np.bincount(known.astype(int)).argmax())
        return StockColumn(name, commonest, commonest, commonest, words, may_lack=may_lack)
    percentiles = np.percentile(known, (2, 50, 98), method="nearest") if len(known) else np.zeros(3)
    low, usual, high = percentiles.tolist()
    return StockColumn(name, low, usual, high, is_signed=is_signed, may_lack=may_lack)
