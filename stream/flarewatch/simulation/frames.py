"""Recorded samples as the JSON frames that an aircraft would send."""

from collections.abc import Mapping

import msgspec
import numpy as np

from flarewatch.records.parameters import PARAMETERS
from flarewatch_models.arrays import Array

_encode = msgspec.json.Encoder().encode


def encode_frames(samples: Mapping[str, Array], labels: Mapping[str, str], t: int) -> list[bytes]:
    """Return one frame for each row of samples, the first at `t`. NaN is written as null."""
    names = ("t", *samples)
    columns = [_column(name, rows) for name, rows in samples.items()]
    times = range(t, t + len(columns[0]))
    return [
        _encode({**labels, **dict(zip(names, second, strict=True))})
        for second in zip(times, *columns, strict=True)
    ]


def _column(name: str, rows: Array) -> list[object]:
    values = rows[:, 0] if rows.shape[1] == 1 else rows
    if not PARAMETERS[name].is_discrete:
        return list(values.tolist())
    flags = (values == 1).astype(object)
    flags[np.isnan(values)] = None
    return list(flags.tolist())
