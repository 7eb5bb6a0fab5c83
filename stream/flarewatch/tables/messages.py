"""Errors and warnings about a file. Each is one line, and names the file."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from flarewatch.errors import FlarewatchError

_log = logging.getLogger("flarewatch.recordings")
_file: ContextVar[Path] = ContextVar("file")


@contextmanager
def errors_about(path: Path) -> Iterator[None]:
    """Prefix the file's path to any error in reading it."""
    try:
        yield
    except (OSError, FlarewatchError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        line = "".join(c if c.isprintable() else " " for c in f"{path}: {cause}")
        raise FlarewatchError(line) from None


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Convert a file library's errors, which on damaged input may be of any class."""
    try:
        yield
    except (FlarewatchError, PermissionError):
        raise
    except Exception as error:
        raise FlarewatchError(f"truncated, damaged or not {what} ({str(error)[:160]})") from None


@contextmanager
def warnings_about(path: Path) -> Iterator[None]:
    """Prefix the file's path to each `warn` within."""
    token = _file.set(path)
    try:
        yield
    finally:
        _file.reset(token)


def warn(message: str) -> None:
    _log.warning("%s: %s", _file.get(), message)


def shortlist(names: Iterable[str], most: int) -> str:
    """Join the first names, and count the rest."""
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
