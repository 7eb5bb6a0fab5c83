"""Converts Arrow arrays to columns, for CSV and Parquet."""

from typing import Any

import numpy as np
import pyarrow as pa

from flarewatch.errors import FlarewatchError
from flarewatch.tables.columns import Column, Floats

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def to_column(name: str, chunks: Any) -> Column:
    """Convert a chunked array. Timestamps become Unix seconds."""
    kind = chunks.type
    if pa.types.is_nested(kind):
        raise FlarewatchError(f"column {name!r} holds {kind}, not single values")
    if pa.types.is_timestamp(kind):
        return Column(name, _floats(chunks.cast(pa.int64())) / _TICKS_PER_SECOND[kind.unit])
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind):
        return Column(name, _floats(chunks))
    text = chunks.cast(pa.string()).combine_chunks().dictionary_encode()
    return Column(name, _floats(text.indices), text.dictionary.to_pylist())


def _floats(array: Any) -> Floats:
    """Read the buffers, as `to_numpy` would spend a third of a second importing pandas."""
    array = array.cast(pa.float64(), safe=False)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if not len(array):
        return np.empty((0, 1))
    validity, data = array.buffers()
    end = array.offset + len(array)
    values = np.frombuffer(data, np.float64, end)
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
        values = np.where(valid.view(bool), values, np.nan)
    return values[array.offset :, None]
