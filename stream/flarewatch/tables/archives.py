"""Unpacks a table that comes gzipped or zipped."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

from flarewatch.errors import FlarewatchError
from flarewatch.tables import file_formats, messages

MAX_UNPACKED_MIB = 512
_ZIP_SIGNATURE = b"PK\x03\x04"
_IN_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of the one file that it holds."""
    with messages.parsing("an archive"):
        packed = _open_packed(path) if path.is_file() else None
    if packed is None:
        yield path
        return
    with packed, TemporaryDirectory() as folder:
        copy = Path(folder, "table.csv")
        with messages.parsing("an archive"), copy.open("wb") as file:
            while block := packed.read(1 << 20):
                file.write(block)
                if file.tell() > MAX_UNPACKED_MIB << 20:
                    raise FlarewatchError(f"too large: it unpacks to over {MAX_UNPACKED_MIB} MiB")
        yield copy


def _open_packed(path: Path) -> IO[bytes] | BufferedIOBase | None:
    with path.open("rb") as file:
        start = file.read(4)
    if start.startswith(file_formats.GZIP_SIGNATURE):
        return gzip.open(path)
    if start != _ZIP_SIGNATURE:
        return None
    with ZipFile(path) as archive:
        if _IN_A_WORKBOOK.intersection(archive.namelist()):
            return None
        # macOS adds a hidden twin of every file.
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
        ]
        if len(names) != 1:
            raise FlarewatchError(f"the archive holds {len(names)} files; unpack the one to read")
        return archive.open(names[0])
