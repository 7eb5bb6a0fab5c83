"""The `flarewatch train climb` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from flarewatch.cli.options import Decimal, Layout, Start, Tail, Year
from flarewatch.errors import FlarewatchError

if TYPE_CHECKING:
    from flarewatch.recordings import ReadOptions
    from flarewatch_models.climb.fitting import ClimbDataset, SamplerTrial

train_app = typer.Typer()


@train_app.command()
def climb(
    out: Annotated[Path, Option(help="A folder for the model.")],
    recordings: Annotated[
        list[Path] | None, Argument(help="Recordings, or folders of them.", show_default=False)
    ] = None,
    table: Annotated[Path | None, Option(help="A CSV file with one climb a row.")] = None,
    aircraft: Annotated[str | None, Option(help="The type of every climb, such as A320.")] = None,
    sampler: Annotated[
        Literal["plain", "smote", "kmsmote"], Option(help="How the saved model balances classes.")
    ] = "kmsmote",
    split: Annotated[
        Literal["aircraft", "time"] | None,
        Option(help="What is held out. Default: aircraft, given five tails."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31, help="The same seed gives the same model.")] = 0,
    decimal: Decimal = None,
    date_format: Annotated[str | None, Option(help="The table's dates, such as %d/%m/%Y.")] = None,
    layout: Layout = None,
    tail: Tail = None,
    year: Year = None,
    start: Start = None,
) -> None:
    """Train a climb model on recordings or a --table, comparing plain forest, SMOTE and KMSMOTE."""
    from flarewatch.cli.terminal import show_file_warnings
    from flarewatch.cli.training import need_libraries, say, warn

    if bool(recordings) == bool(table):
        raise FlarewatchError("give either recordings or --table")
    need_libraries("imblearn", "sklearn")
    from flarewatch.recordings import ReadOptions
    from flarewatch.training.climbs.selection import hold_out, usable
    from flarewatch.training.climbs.sources import from_table
    from flarewatch_models.climb.fitting import compare, fit
    from flarewatch_models.climb.model import save

    show_file_warnings()
    if table:
        found = from_table(table, aircraft, decimal, date_format)
    else:
        found = _observe(recordings or [], ReadOptions(layout, tail, year, start), aircraft)
    by_type = usable(found, warn)
    out.mkdir(parents=True, exist_ok=True)
    fitted = {}
    for name, flown in by_type.items():
        held_by, unseen = hold_out(flown, split, seed)
        title = f"{name}: {len(unseen):,} climbs, {unseen.sum():,} held out by {held_by}"
        _show(title, list(compare(flown, unseen, seed)))
        fitted[name] = fit(flown, sampler, seed)
    count = sum(each.climbs for each in fitted.values())
    origin = f"{count:,} climbs from {table.name if table else 'recordings'}"
    version = save(out, fitted, sampler, origin).version
    say(f"{version}: {sampler} with all inputs, saved in {out}")


def _observe(
    recordings: list[Path], options: "ReadOptions", aircraft: str | None
) -> "dict[str, ClimbDataset]":
    from flarewatch.analysis.api import new_monitor
    from flarewatch.analysis.run import run_files
    from flarewatch.cli.training import reading
    from flarewatch.settings import Settings
    from flarewatch.training.climbs.sources import from_records

    monitor = new_monitor(Settings())
    with reading(recordings, options) as (paths, on_file):
        return from_records(run_files(monitor, paths, options, on_file), aircraft)


def _show(title: str, trials: "list[SamplerTrial]") -> None:
    from flarewatch.cli.training import print_table
    from flarewatch_models.climb.model import CLASSES

    counts = trials[0].confusion.sum(axis=1)
    recalls = [f"Recall, {name} ({count:,})" for name, count in zip(CLASSES, counts, strict=True)]
    rows = [
        [t.inputs, t.sampler, *(f"{x:.1%}" if x == x else None for x in (t.accuracy, *t.recalls))]
        for t in trials
    ]
    print_table(title, ["Inputs", "Sampler", "Accuracy", *recalls], rows)
