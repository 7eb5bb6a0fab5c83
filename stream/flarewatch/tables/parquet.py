"""Reads Parquet files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from flarewatch.tables.arrow import to_column
from flarewatch.tables.cells import decimal_mark
from flarewatch.tables.columns import Dialect, HeaderRow, Table, check_size
from flarewatch.tables.messages import parsing

_WHAT = "a Parquet file"


class ParquetFile:
    """The reader of a Parquet file, which loads only the wanted columns."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with parsing(_WHAT), pq.ParquetFile(path) as file:
            self._metadata = file.metadata
            self._header = HeaderRow(file.schema_arrow.names)

    def headers(self, dialect: Dialect) -> Sequence[HeaderRow]:
        return [self._header]

    def load(self, header: HeaderRow, positions: Sequence[int], dialect: Dialect) -> Table:
        check_size(self._metadata.num_rows * len(positions))
        names = list(dict.fromkeys(header.names[position] for position in positions))
        with parsing(_WHAT), pq.ParquetFile(self._path, metadata=self._metadata) as file:
            # Files are read side by side, a process each, so threads would only compete.
            table = file.read(names, use_threads=False)
            columns = list(map(to_column, table.column_names, table.columns))
        text = [column for column in columns if column.words is not None]
        return Table(columns, dialect.decimal or decimal_mark(text))
