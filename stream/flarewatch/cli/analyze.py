"""`flarewatch analyze`."""

from contextlib import closing
from pathlib import Path

import typer

from flarewatch.cli.options import Files, Json, Layout, Start, Tail, Year
from flarewatch.errors import FlarewatchError


def analyze(
    files: Files,
    json: Json = False,
    layout: Layout = None,
    tail: Tail = None,
    year: Year = None,
    start: Start = None,
) -> None:
    """Find, measure and score the landings in recordings. Needs no servers."""
    from flarewatch.analysis.api import new_monitor
    from flarewatch.analysis.results import Results
    from flarewatch.analysis.run import run_files
    from flarewatch.cli.display import show_results
    from flarewatch.cli.terminal import complain, progress_bar, show_file_warnings
    from flarewatch.recordings import ReadOptions, find

    show_file_warnings()
    options = ReadOptions(layout, tail, year, start)
    paths = find(files, options)
    unread = []

    with closing(Results()) as results:
        with progress_bar() as progress:
            task = progress.add_task("Analysing", total=len(paths))

            def on_file(path: Path, error: FlarewatchError | None) -> None:
                progress.advance(task)
                if error is not None:
                    unread.append(path)
                    complain(str(error))

            results.add(run_files(new_monitor(), paths, options, on_file))
        if len(unread) < len(paths) or any(results.as_json()):
            show_results(results, json)
    if unread:
        raise typer.Exit(1)
