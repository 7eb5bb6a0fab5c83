"""Reads MATLAB files: a variable for each column, a vector or a struct of `data` and `Rate`."""

import math
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.formats.matlab_index import PREAMBLE_BYTES, list_variables
from flarewatch.tables.columns import (
    MAX_RATE_HZ,
    Column,
    Dialect,
    Floats,
    HeaderRow,
    Table,
    check_size,
    key,
)
from flarewatch.tables.messages import parsing

_WHAT = "a MATLAB file"


class MatlabFile:
    """The reader of a MATLAB file, which inflates only the wanted variables."""

    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        with parsing(_WHAT):
            self._variables = list_variables(self._data)
        self._header = HeaderRow([variable.name for variable in self._variables])

    def headers(self, dialect: Dialect) -> Sequence[HeaderRow]:
        return [self._header]

    def load(self, header: HeaderRow, positions: Sequence[int], dialect: Dialect) -> Table:
        wanted = [self._variables[position] for position in positions]
        check_size(sum(variable.inflated_bytes for variable in wanted) // 8)
        parts = [self._data[:PREAMBLE_BYTES], *(self._data[v.stored] for v in wanted)]
        with parsing(_WHAT):
            loaded = loadmat(BytesIO(b"".join(parts)))
            variables = {variable.name: loaded[variable.name] for variable in wanted}
        used = {key(name) for name in dialect.columns()}
        signals = {}
        for name in variables:
            if signal := _signal(variables[name]):
                signals[name] = signal
            elif key(name) in used:
                raise FlarewatchError(f"variable {name!r} is not a vector of numbers")
        rows = max((math.ceil(len(data) / rate) for data, rate in signals.values()), default=0)
        check_size(rows * sum(math.ceil(rate) for _, rate in signals.values()))
        _check_lengths(signals, used)
        columns = (Column(name, _by_row(name, *signals[name], rows)) for name in signals)
        has_rates = any(variables[name].dtype.names for name in signals)
        return Table(columns, rows_per_second=1 if has_rates else None)


def _signal(variable: Any) -> tuple[Floats, float] | None:
    """The samples, and how many there are to a row."""
    rate = np.ones(1)
    fields = {name.lower(): name for name in variable.dtype.names or ()}
    if variable.size == 1 and {"data", "rate"} <= fields.keys():
        variable, rate = (variable.flat[0][fields[name]] for name in ("data", "rate"))
    numeric = all(isinstance(a, np.ndarray) and a.dtype.kind in "biuf" for a in (variable, rate))
    if not numeric or variable.squeeze().ndim > 1 or rate.size != 1:
        return None
    rate_hz = float(rate.flat[0])
    return (variable.ravel(), rate_hz) if 1 / 3600 <= rate_hz <= MAX_RATE_HZ else None


def _check_lengths(signals: dict[str, tuple[Floats, float]], used: set[str]) -> None:
    """Refuse vectors of different lengths, whose rates only a `Rate` can state."""
    spans = {
        name: len(data) / rate
        for name, (data, rate) in signals.items()
        if key(name) in used and len(data) > 1
    }
    shortest = min(spans, key=spans.__getitem__, default="")
    longest = max(spans.values(), default=0)
    if spans and spans[shortest] < 0.9 * longest - 4:
        raise FlarewatchError(
            f"variable {shortest!r} covers {spans[shortest]:.0f} rows and others {longest:.0f}; "
            "give each as a struct of `data` and `Rate`"
        )


def _by_row(name: str, data: Floats, rate: float, rows: int) -> Floats:
    per_row, stride = max(1, round(rate)), max(1, round(1 / rate))
    if not math.isclose(per_row / stride, rate, rel_tol=1e-6):
        raise FlarewatchError(f"variable {name!r} is at {rate:g} Hz, which does not fit seconds")
    grid = np.full(rows * per_row, np.nan)
    grid[::stride][: len(data)] = data
    return grid.reshape(rows, per_row)
