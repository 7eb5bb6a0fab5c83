"""The reasons for a position's risk: the values whose change would lower it most."""

import numpy as np

from flarewatch_models.arrays import Array
from flarewatch_models.spares.columns import StockColumn, cleaned
from flarewatch_models.spares.model import SparesModel
from flarewatch_models.spares.names import DEMAND, IN_TRANSIT, ON_HAND

_MAX_REASONS = 3
_MIN_DROP = 0.3
"""The share of the risk that a value must answer for."""
_BATCH_ROWS = 20_000


def explain(model: SparesModel, table: Array, risks: Array, least_risk: float) -> list[list[str]]:
    """Return each row's causes of a risk of `least_risk` or more, and the cells that it lacks."""
    table = cleaned(table, model.columns)
    found: list[list[str]] = [[] for _ in table]
    risky = np.flatnonzero(risks >= least_risk)
    step = _BATCH_ROWS // (2 * len(model.columns)) + 1
    for rows in (risky[start : start + step] for start in range(0, len(risky), step)):
        for row, causes in zip(rows, _causes(model, table[rows], risks[rows]), strict=True):
            found[row] = causes
    imputed = np.isnan(table) & [not column.may_lack for column in model.columns]
    for row in np.flatnonzero(imputed.any(axis=1)):
        names = ", ".join(model.columns[index].name for index in np.flatnonzero(imputed[row]))
        found[row].append(f"not given, so taken as usual: {names}")
    return found


def _causes(model: SparesModel, table: Array, risks: Array) -> list[list[str]]:
    """Try each column at its low and high. Demand columns are redundant, so change together."""
    demands = model.roles[DEMAND]
    groups = [demands] * bool(demands) + [[p] for p in range(table.shape[1]) if p not in demands]
    ends = np.array([(column.low, column.high) for column in model.columns]).T
    # Parts on order are a sign of low stock, but fewer of them are no cure.
    supplies = model.roles[ON_HAND] + model.roles[IN_TRANSIT]
    ends[0, supplies] = np.nan
    trials = np.tile(table, (len(groups), 2, 1, 1))
    for trial, indices in zip(trials, groups, strict=True):
        given, tried = table[:, indices], ends[:, None, indices]
        trial[:, :, indices] = np.where(np.isnan(given + tried), given, tried)
    others = model.risks(trials.reshape(-1, table.shape[1])).reshape(trials.shape[:3])
    causes = []
    for row, risk, own in zip(table, risks, others.transpose(2, 0, 1), strict=True):
        least = own.min(axis=1)
        ranked = np.argsort(least, kind="stable")[:_MAX_REASONS]
        strong = [group for group in ranked if least[group] < (1 - _MIN_DROP) * risk]
        cited = [(_first_given(row, groups[group]), own[group].argmin()) for group in strong]
        causes.append([_phrase(model.columns[at], row[at], better) for at, better in cited])
    return causes


def _first_given(row: Array, indices: list[int]) -> int:
    return next((index for index in indices if row[index] > 0), indices[0])


def _phrase(column: StockColumn, value: float, more_is_better: bool) -> str:
    if column.words:
        return f"{column.name} is {column.words[int(value)] if value >= 0 else 'new to the model'}"
    if column.is_flag:
        return f"{column.name} is {'yes' if value else 'no'}"
    change = "more" if more_is_better else "less"
    return f"{column.name} is {value:,.10g}; {change} would lower the risk"
