"""`flarewatch demo`."""

import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flarewatch.cli.options import Json, Layout, Start, Tail, Year

if TYPE_CHECKING:
    from flarewatch.analysis.results import Results
    from flarewatch.cli.sources import Sources
    from flarewatch.servers.demo import Demo

_FLEET_SPEED = 20


def demo(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings. Default: a simulated fleet.")
    ] = None,
    json: Json = False,
    speed: Annotated[
        float | None,
        typer.Option(min=0, help="Times real time. Default: 20 for the fleet, flat out for files."),
    ] = None,
    layout: Layout = None,
    tail: Tail = None,
    year: Year = None,
    start: Start = None,
) -> None:
    """Run the whole system on embedded servers: replay, Kafka, a worker and Redis."""
    from flarewatch.analysis.results import Results
    from flarewatch.cli.display import show_results
    from flarewatch.cli.sources import Sources
    from flarewatch.cli.terminal import err
    from flarewatch.recordings import ReadOptions
    from flarewatch.servers.demo import start_demo
    from flarewatch.simulation import DEMO_FLEET

    # Leave through the `with` blocks, which stop the servers.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    sources = Sources(files or [DEMO_FLEET], ReadOptions(layout, tail, year, start))
    if speed is None:
        speed = 0 if files or json else _FLEET_SPEED
    with closing(Results()) as results:
        with ExitStack() as stack:
            with err.status("Starting the servers and a worker"):
                system = stack.enter_context(start_demo())
            err.print(
                f"Started an in-memory Kafka broker on {system.settings.broker}, "
                f"{system.redis_name} on {system.settings.redis} and a worker. They keep nothing.",
                soft_wrap=True,
            )
            if not files:
                err.print("Flying a simulated fleet, some of it badly.\n")
            _watch(system, sources, speed, results, show_alerts=not json)
        err.print()
        show_results(results, json, with_alerts=False)
    sources.exit_if_any_unread()


def _watch(
    system: "Demo", sources: "Sources", speed: float, results: "Results", show_alerts: bool
) -> None:
    """Show alerts as they come back from Kafka, above the fleet as Redis has it."""
    from rich.console import Group
    from rich.live import Live

    from flarewatch.cli.display import AlertLog, fleet_table
    from flarewatch.cli.terminal import err, out, progress_bar
    from flarewatch.records.outputs import Output
    from flarewatch.topics.replay import as_recorded
    from flarewatch.views.store import open_views

    alerts, progress = AlertLog(), progress_bar()
    task = progress.add_task("Records sent")
    console = out if show_alerts else err
    live = Live(console=console, transient=True, redirect_stdout=False, auto_refresh=False)
    with closing(open_views(system.settings)) as views, live:

        def on_news(sent: int, records: list[Output]) -> None:
            results.add(records)
            if show_alerts:
                alerts.show(records)
            progress.update(task, completed=sent, total=sources.estimate_total())
            if console.is_terminal:
                live.update(Group("", fleet_table(views.fleet()), "", progress), refresh=True)

        system.play(as_recorded(sources.lines()), speed, on_news)
