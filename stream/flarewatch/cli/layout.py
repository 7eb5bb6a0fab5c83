"""The `flarewatch layout` commands, for the files that describe how to read an export."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from flarewatch.errors import FlarewatchError

app = typer.Typer(help="Draft and inspect layouts for recording files.", no_args_is_help=True)


@app.command()
def suggest(
    file: Annotated[Path, Argument(help="An export that no layout fits yet.")],
    encoding: Annotated[str, Option(help="For text, such as cp1252 or gbk.")] = "utf-8",
) -> None:
    """Print a draft layout for a file. Save it, complete it, and pass it as --layout."""
    from flarewatch.recordings.suggestion import suggest_layout

    typer.echo(suggest_layout(file, encoding).encode(), nl=False)


@app.command("list")
def list_layouts() -> None:
    """List the layouts that are chosen with no flag."""
    from flarewatch.recordings.library import PLAIN, shipped_layouts

    descriptions = {name: layout.description for name, layout in shipped_layouts().items()}
    descriptions[PLAIN] = "Any table whose columns have the catalogue's names and units"
    for name, description in descriptions.items():
        typer.echo(f"{name:<18}{description}")


@app.command()
def show(layout: Annotated[str, Argument(help="A shipped name, or a TOML file.")]) -> None:
    """Check a layout and print it."""
    from flarewatch.recordings.library import PLAIN, layout_path, load_layout

    if layout == PLAIN:
        raise FlarewatchError(f"the {PLAIN} layout has no file: it is made from a table's header")
    load_layout(layout)
    typer.echo(layout_path(layout).read_bytes(), nl=False)
