"""The `flarewatch demo` command."""

import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import groupby, takewhile
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flarewatch.cli.options import Json, Layout, Start, Tail, Year

if TYPE_CHECKING:
    from flarewatch.analysis.results import ResultStore
    from flarewatch.demo.scenario import DemoScenario
    from flarewatch.demo.system import Demo

_FLEET_SPEED = 20
# With no terminal, nobody can press Ctrl-C.
_UNATTENDED_S = 600


def demo(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings. Default: a simulated fleet.")
    ] = None,
    json: Json = False,
    speed: Annotated[
        float | None,
        typer.Option(min=0, help="Times real time. Default: 20 for the fleet, flat out for files."),
    ] = None,
    stay: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="Seconds to keep the dashboard up afterwards. Default: until Ctrl-C; "
            "with no terminal, 600 for the fleet and 0 for files.",
        ),
    ] = None,
    layout: Layout = None,
    tail: Tail = None,
    year: Year = None,
    start: Start = None,
) -> None:
    """Run the whole system on embedded servers: replay, Kafka, a worker, Redis, the dashboard."""
    from flarewatch.analysis.results import ResultStore
    from flarewatch.cli.display import show_results
    from flarewatch.cli.recording_files import RecordingFiles
    from flarewatch.cli.terminal import err
    from flarewatch.demo.scenario import DemoScenario
    from flarewatch.recordings import ReadOptions
    from flarewatch.topics.replay import as_recorded

    # Leave through the `with` blocks, which stop the servers.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    sources = RecordingFiles(files, ReadOptions(layout, tail, year, start)) if files else None
    if speed is None:
        speed = 0 if files or json else _FLEET_SPEED
    if stay is None:
        stay = 0 if json else inf if err.is_terminal else 0 if files else _UNATTENDED_S
    with closing(ResultStore()) as results, _started() as system, ExitStack() as stack:
        programme = None if sources else DemoScenario(None if json else int(time.time()))
        if programme:
            system.open_with(programme.opening)
        address = stack.enter_context(_dashboard(system)) if stay or not json else None
        if sources:
            with _watching(system, results, sources.estimate_total, not json):
                system.play(as_recorded(sources.lines()), speed)
                system.settle()
        elif programme:
            _perform(system, programme, results, speed, not json)
        err.print()
        show_results(results, json, with_alerts=False)
        if stay:
            sys.stdout.flush()
            err.print(f"\nPress Ctrl-C to stop. The dashboard stays up at {address}")
            _stay(system, not files, stay)
    if sources:
        sources.exit_if_any_unread()


@contextmanager
def _started() -> Iterator["Demo"]:
    from flarewatch.cli.terminal import err
    from flarewatch.demo.system import start_demo

    with ExitStack() as stack:
        with err.status("Starting the servers and a worker"):
            system = stack.enter_context(start_demo())
        err.print(
            f"Started an in-memory Kafka broker on {system.settings.broker}, "
            f"{system.redis_name} on {system.settings.redis} and a worker. They keep nothing.",
            soft_wrap=True,
        )
        yield system


@contextmanager
def _dashboard(system: "Demo") -> Iterator[str]:
    from flarewatch.cli.terminal import err
    from flarewatch.dashboard.server import dashboard_in_background

    with dashboard_in_background(system.settings) as address:
        err.print(f"Dashboard: {address}", style="bold")
        yield address


def _perform(
    system: "Demo",
    programme: "DemoScenario",
    results: "ResultStore",
    speed: float,
    show_alerts: bool,
) -> None:
    """Play the simulated history, showing only the alerts that outlast it, then the arrivals."""
    from flarewatch.cli.terminal import err

    err.print("Playing a simulated airline's past, then eight arrivals, some of them bad.\n")
    total = len(programme.past) + len(programme.arrivals)
    with _watching(system, results, lambda: total, False, programme.supplied):
        system.play(programme.past, 0)
        system.catch_up()
    with _watching(system, results, lambda: total, show_alerts, programme.supplied):
        system.play(programme.arrivals, speed)
        system.settle()


@contextmanager
def _watching(
    system: "Demo",
    results: "ResultStore",
    total: Callable[[], int],
    show_alerts: bool,
    supplied: Collection[str] = (),
) -> Iterator[None]:
    """Show the alerts so far, then new ones as they come, above the fleet as Redis has it."""
    from rich.console import Group
    from rich.live import Live

    from flarewatch.cli.display import AlertLog, fleet_table
    from flarewatch.cli.terminal import err, out, progress_bar
    from flarewatch.records.base import Record
    from flarewatch.records.outputs import Alert
    from flarewatch.views.store import open_views

    alerts, progress = AlertLog(), progress_bar()
    task = progress.add_task("Records sent")
    console = out if show_alerts else err
    live = Live(console=console, transient=True, redirect_stdout=False, auto_refresh=False)
    with closing(open_views(system.settings)) as views, live:
        if show_alerts:
            alerts.show(results.of(Alert))

        def on_news(sent: int, records: list[Record]) -> None:
            records = [record for record in records if record.id not in supplied]
            results.add(records)
            if show_alerts:
                alerts.show({record.id: record for record in records}.values())
            progress.update(task, completed=sent, total=total())
            if console.is_terminal:
                live.update(Group("", fleet_table(views.fleet()), "", progress), refresh=True)

        system.on_progress = on_news
        yield
        system.on_progress = lambda sent, records: None


def _stay(system: "Demo", is_simulated: bool, stay_s: float) -> None:
    """Keep the dashboard up. Simulated aircraft fly on in real time, so the pages stay live."""
    from flarewatch.demo.scenario import shuttles

    until, now_t = time.monotonic() + stay_s, int(time.time())
    with suppress(KeyboardInterrupt):
        cues = (
            takewhile(lambda _: time.monotonic() < until, shuttles(now_t)) if is_simulated else ()
        )
        for is_to_come, part in groupby(cues, lambda cue: (cue.t or 0) > now_t):
            system.play(part, speed=1 if is_to_come else 0)
        while time.monotonic() < until:
            time.sleep(0.2)
