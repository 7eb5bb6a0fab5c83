"""The default tail and start time for a recording that lacks them.

Both come from the samples, not from the bytes: a file saved another way is still the same flight,
and two files with one name are not.
"""

import re
import zlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.clock import FIRST_YEAR, LAST_YEAR
from flarewatch.recordings.layout import Layout
from flarewatch.tables.columns import Floats


def fingerprint(signals: Iterable[Floats]) -> int:
    checksum = 0
    for samples in signals:
        checksum = zlib.crc32(np.where(np.isnan(samples), np.inf, samples).tobytes(), checksum)
    return checksum


def generated_tail(path: Path, checksum: int) -> str:
    stem = re.sub(r"[^\w-]+", "_", path.stem)[:48]
    return f"{stem}-{checksum:08x}"


def tail_in_name(path: Path, layout: Layout) -> str | None:
    return _name_groups(path, layout).get("tail")


def start_in_name(path: Path, layout: Layout) -> int | None:
    """The time in the name's `start` group: year, month, day, and any hour, minute and second."""
    digits = re.sub(r"\D", "", _name_groups(path, layout).get("start") or "")
    try:
        start = datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        return unix_seconds(start) - round(layout.clock.utc_offset_h * 3600)
    except (ValueError, FlarewatchError):
        return None


def unix_seconds(start: datetime | float) -> int:
    if isinstance(start, datetime):
        start = start.replace(tzinfo=start.tzinfo or UTC).timestamp()
    if not 0 <= start < datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC).timestamp():
        raise FlarewatchError(f"the start must be from 1970 to {LAST_YEAR}, in seconds")
    return int(start)


def check_year(year: int | None) -> int | None:
    if year is not None and not FIRST_YEAR <= year <= LAST_YEAR:
        raise FlarewatchError(f"the year must be from {FIRST_YEAR} to {LAST_YEAR}, not {year}")
    return year


def _name_groups(path: Path, layout: Layout) -> dict[str, str | None]:
    match = re.match(layout.file_name, path.name) if layout.file_name else None
    return match.groupdict() if match else {}
