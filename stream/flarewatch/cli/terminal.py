"""Terminal output: results on standard output; progress, warnings and errors on standard error."""

import logging
import sys
from collections.abc import Iterable

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

# Piped output is not wrapped, so that one record stays on one line.
out = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
err = Console(highlight=False, stderr=True)


def plain(value: object, style: str = "") -> Text:
    """Make text safe to print: no markup, and no control character to move the cursor."""
    text = "-" if value is None else str(value)
    return Text("".join(each if each.isprintable() else "?" for each in text), style)


def complain(line: str, label: str = "error", style: str = "bold red") -> None:
    err.print(Text(f"{label}: ", style) + plain(line), soft_wrap=True)


def print_json(lines: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(line + b"\n" for line in lines)
    sys.stdout.buffer.flush()


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=not err.is_terminal,
    )


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage(), "warning", "yellow")


def show_file_warnings() -> None:
    logging.getLogger("flarewatch.recordings").handlers = [_Warnings()]
