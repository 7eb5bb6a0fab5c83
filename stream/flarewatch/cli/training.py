"""The helpers that the `train` commands share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from rich import box
from rich.table import Table

from flarewatch.analysis.run import OnFile
from flarewatch.cli.terminal import complain, out, plain, progress_bar
from flarewatch.errors import FlarewatchError
from flarewatch.recordings import ReadOptions, find


def need_libraries(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise FlarewatchError("training needs more libraries: pip install 'flarewatch[train]'")


def warn(line: str) -> None:
    complain(line, "warning", "yellow")


@contextmanager
def reading(recordings: list[Path], options: ReadOptions) -> Iterator[tuple[list[Path], OnFile]]:
    """Yield the files, and a callback for after each that shows progress and warns of errors."""
    paths = find(recordings, options)
    with progress_bar() as progress:
        task = progress.add_task("Reading", total=len(paths))

        def on_file(_: Path, error: FlarewatchError | None) -> None:
            progress.advance(task)
            if error is not None:
                warn(f"left out: {error}")

        yield paths, on_file


def say(line: str) -> None:
    out.print(plain(line), soft_wrap=True)


def print_table(title: str, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*names, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(plain, row))
    say(title)
    out.print(table, "")
