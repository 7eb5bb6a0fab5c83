"""MATLAB files: a variable for each column, as a vector or as a struct of `data` and `Rate`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.layout import MAX_RATE_HZ, Layout
from flarewatch.recordings.notices import parsing
from flarewatch.recordings.table import Column, Floats, Header, Table, check_size, key

_WHAT = "a MATLAB file of version 7 or earlier"


class MatlabFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with parsing(_WHAT):
            variables = whosmat(path, appendmat=False)
        self._header = Header([name for name, _, _ in variables])
        self._sizes = [math.prod(shape) for _, shape, _ in variables]

    def headers(self, layout: Layout) -> Sequence[Header]:
        return [self._header]

    def load(self, header: Header, positions: Sequence[int], layout: Layout) -> Table:
        check_size(sum(self._sizes[position] for position in positions))
        names = [header.names[position] for position in positions]
        with parsing(_WHAT):
            # Reading the last variable too shows whether the file was cut short.
            wanted = list(dict.fromkeys([*names, header.names[-1]]))
            variables = loadmat(self._path, appendmat=False, variable_names=wanted)
        used = {key(name) for name in layout.columns()}
        signals = {}
        for name in names:
            if signal := _signal(variables[name]):
                signals[name] = signal
            elif key(name) in used:
                raise FlarewatchError(f"variable {name!r} is not a vector of numbers")
        rows = max((math.ceil(len(data) / rate) for data, rate in signals.values()), default=0)
        check_size(rows * sum(math.ceil(rate) for _, rate in signals.values()))
        _check_lengths(signals, used)
        columns = (Column(name, _by_row(name, *signals[name], rows)) for name in signals)
        has_rates = any(variables[name].dtype.names for name in signals)
        return Table.of(columns, rows_per_second=1 if has_rates else None)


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
    """Vectors of different lengths have different rates, which only a `Rate` can state."""
    spans = {
        name: len(data) / rate
        for name, (data, rate) in signals.items()
        if key(name) in used and len(data) > 1
    }
    shortest, longest = (
        min(spans, key=spans.__getitem__, default=""),
        max(spans.values(), default=0),
    )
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
