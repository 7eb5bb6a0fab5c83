"""What a user can say about a recording that the file does not."""

from datetime import datetime
from pathlib import Path

import msgspec


class ReadOptions(msgspec.Struct, frozen=True):
    """None of these applies to JSON Lines, whose records pass through as they are."""

    layout: str | Path | None = None
    """A shipped layout's name or a TOML file. Without it, the header chooses a shipped one."""
    tail: str | None = None
    """Replaces any tail that the file gives."""
    year: int | None = None
    """For a clock that has no year."""
    start: datetime | float | None = None
    """For a file with no clock: Unix seconds, or a date and time (UTC unless it has a zone)."""
    extras: bool = False
    """Carry the columns that the layout does not use, under their own names."""


DEFAULTS = ReadOptions()
