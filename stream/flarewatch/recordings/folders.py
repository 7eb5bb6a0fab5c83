"""The recordings in a folder."""

from collections.abc import Iterable
from pathlib import Path

from flarewatch.recordings.options import DEFAULTS, ReadOptions


def find(paths: Iterable[Path], options: ReadOptions = DEFAULTS) -> list[Path]:
    """Expand folders to the recordings in them, sorted."""
    suffixes = (".mat", ".parquet", ".jsonl", ".jsonl.gz")
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file == path or file.name.lower().endswith(suffixes)
    ]
