"""Detects a file's format from its first bytes and its name."""

import re
import stat
from codecs import BOM_UTF8
from pathlib import Path

from flarewatch.errors import FlarewatchError

JSON_LINES, MATLAB, PARQUET, EXCEL, TEXT = "JSON Lines", "MATLAB", "Parquet", "Excel", "text"
GZIP_SIGNATURE = b"\x1f\x8b"

_SIGNATURES = {
    b"MATLAB ": MATLAB,
    b"PAR1": PARQUET,
    b"PK\x03\x04": EXCEL,
    b"\xd0\xcf\x11\xe0": EXCEL,
    b"{": JSON_LINES,
}
# Not .xls: decoding tools give that name to tab-separated text.
_SUFFIXES = {
    ".jsonl": JSON_LINES,
    ".ndjson": JSON_LINES,
    ".mat": MATLAB,
    ".parquet": PARQUET,
    ".xlsx": EXCEL,
}
# A table is read whole. A workbook is compressed, and every cell becomes a Python object.
_MAX_MIB = {MATLAB: 256, PARQUET: 512, TEXT: 512, EXCEL: 64}


def identify(path: Path) -> str:
    """The format, by the first bytes and then by the name."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FlarewatchError("not a regular file")
    with path.open("rb") as file:
        start = file.read(64).removeprefix(BOM_UTF8)
    if not start:
        raise FlarewatchError("the file is empty")
    if re.match(rb"\[\s*\{", start):
        raise FlarewatchError("it is a JSON array; save it as JSON Lines, one record on each line")
    kind = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
    kind = kind or kind_by_name(path) or TEXT
    if start.startswith(GZIP_SIGNATURE) and kind != JSON_LINES:
        raise FlarewatchError("it is gzipped, which only .jsonl.gz may be; unpack it")
    if kind in _MAX_MIB and status.st_size > _MAX_MIB[kind] << 20:
        raise FlarewatchError(
            f"too large: {status.st_size >> 20:,} MiB; the limit for {kind} is {_MAX_MIB[kind]} MiB"
        )
    return kind


def kind_by_name(path: Path) -> str | None:
    return _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def starts_with_record(path: Path) -> bool:
    """Whether JSON under another name is frames or events, and not, say, settings."""
    with path.open("rb") as file:
        return b'"tail"' in file.readline(4096)
