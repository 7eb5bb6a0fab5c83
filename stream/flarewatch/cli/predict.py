"""The `flarewatch predict` group, and `predict landing`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from flarewatch.cli.options import CsvOut, Decimal
from flarewatch.cli.terminal import print_note
from flarewatch.errors import FlarewatchError

app = typer.Typer(no_args_is_help=True, help="Score a table with a trained model.")

_ADDED = "score"


@app.command()
def landing(
    table: Annotated[Path, Argument(help="A CSV file with the columns that the model reads.")],
    model: Annotated[Path, Option(help="A folder written by `train landing --table`.")],
    out: CsvOut,
    decimal: Decimal = None,
) -> None:
    """Copy a table, adding each row's score: the chance that the landing is abnormal."""
    from flarewatch.tables.csv_sheet import open_sheet
    from flarewatch.training.columns import column_of, feature_table
    from flarewatch_models.table import TableModel

    scorer = TableModel.load(model)
    with open_sheet(table, [column_of(name) for name in scorer.columns], decimal) as sheet:
        if sheet.header.has(_ADDED):
            raise FlarewatchError(f"it already has a column {_ADDED!r}; rename or remove it")
        scores = scorer.score(feature_table(sheet, scorer.columns))
    sheet.write(out, _ADDED, scores)
    flagged = (scores >= scorer.threshold).sum()
    print_note(f"{flagged:,} of {len(scores):,} rows reach the threshold, {scorer.threshold}")
