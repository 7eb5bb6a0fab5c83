"""Records as a table."""

from collections.abc import Iterable
from typing import Any, get_args

import msgspec
import pandas as pd

from flarewatch.errors import FlarewatchError
from flarewatch.records.outputs import Output

KINDS = {shape.__struct_config__.tag: shape for shape in get_args(Output)}


def to_dataframe(records: Iterable[Output], kind: str) -> pd.DataFrame:
    """`time` is `t` as a UTC timestamp. With no records, the table still has its fixed columns."""
    if kind not in KINDS:
        raise FlarewatchError(f"unknown kind {kind!r}: choose from {', '.join(KINDS)}")
    rows = [_row(record) for record in records if record.kind == kind]
    fields = [name for name in KINDS[kind].__struct_fields__ if name != "measurements"]
    table = pd.DataFrame(rows, columns=None if rows else fields)
    milliseconds = (table["t"].astype(float) * 1000).round()
    table.insert(0, "time", pd.to_datetime(milliseconds, unit="ms", utc=True))
    return table


def _row(record: Output) -> dict[str, Any]:
    row = msgspec.structs.asdict(record)
    measurements = row.pop("measurements", {})
    return row | {name: float("nan") if v is None else v for name, v in measurements.items()}
