"""Reads a recording of any format as records."""

from collections.abc import Iterator
from pathlib import Path

from flarewatch.recordings.formats.json_lines import read_json_lines
from flarewatch.recordings.options import DEFAULTS, ReadOptions
from flarewatch.records.inputs import InputRecord
from flarewatch.tables import messages
from flarewatch.tables.file_formats import JSON_LINES, identify


def read(path: Path, options: ReadOptions = DEFAULTS) -> Iterator[InputRecord]:
    """Each record of a file, or a `FlarewatchError` that names the file and the cause."""
    with messages.errors_about(path):
        kind = identify(path)
        if kind == JSON_LINES:
            yield from read_json_lines(path)
            return
        from flarewatch.recordings.decoding import decode

        with messages.warnings_about(path):
            lines = decode(path, kind, options)
    yield from lines
