"""The readers of each format. Each is imported only when met, as its library is slow to load."""

from pathlib import Path
from typing import TYPE_CHECKING

from flarewatch.tables.file_formats import EXCEL, MATLAB, PARQUET

if TYPE_CHECKING:
    from flarewatch.tables.columns import TableFile


def open_table_file(path: Path, kind: str) -> "TableFile":
    if kind == MATLAB:
        from flarewatch.recordings.formats.matlab import MatlabFile

        return MatlabFile(path)
    if kind == PARQUET:
        from flarewatch.tables.parquet import ParquetFile

        return ParquetFile(path)
    if kind == EXCEL:
        from flarewatch.tables.excel import Workbook

        return Workbook(path)
    from flarewatch.tables.delimited import DelimitedText

    return DelimitedText(path)
