"""Which second, and which part of it, each row belongs to."""

from dataclasses import dataclass

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings.layout import MAX_RATE_HZ, Layout
from flarewatch.recordings.notices import warn
from flarewatch.recordings.series import middle
from flarewatch.recordings.table import Floats, Ints, Table, check_size

# A clock that jumps away and is back within this many readings had a glitch, not a gap.
_GLITCH_READINGS = 8


@dataclass(frozen=True)
class Timeline:
    """The frames of a recording, in time order."""

    seconds: Ints
    numbers: Ints
    """Each frame's position in the file, in seconds from 1."""
    rows_per_second: int
    rows: Ints
    places: Ints
    """Where each of `rows` goes, on a grid of `rows_per_second` places to a frame."""
    in_order: bool
    """Every place has a row, and no row moves."""

    def fold(self, values: Floats) -> Floats:
        """Turn a row for each of the file's into a row for each second, at the native rate."""
        if not self.in_order:
            grid = np.full((len(self.seconds) * self.rows_per_second, values.shape[1]), np.nan)
            grid[self.places] = values[self.rows]
            values = grid
        folded = values.reshape(len(self.seconds), -1)
        return _thin(folded) if self.rows_per_second > 1 else folded


def make_timeline(table: Table, readings_s: Floats | None, layout: Layout) -> Timeline:
    """Place the rows. With no clock they are evenly spaced, and start at 0."""
    rate = table.rows_per_second or layout.rows_per_second or _rate(readings_s)
    rows = np.arange(len(table))
    if readings_s is None:
        ticks = rows
    elif layout.clock.tolerance_s:
        ticks = rows + rate * _starts_s(readings_s - rows / rate, layout.clock.tolerance_s)
    else:
        rows = np.flatnonzero(~np.isnan(readings_s))
        if len(rows) < len(table):
            warn(f"rows left out for having no valid time: {len(table) - len(rows)}")
        ticks = _ticks(readings_s[rows], rate)
    if (np.diff(ticks) <= 0).any():
        rows, ticks = _sort(table, rows, ticks)
    opens = np.diff(ticks // rate, prepend=ticks[0] // rate - 1) > 0
    places = (np.cumsum(opens) - 1) * rate + ticks % rate
    size = int(opens.sum()) * rate
    check_size(size * len(table.every()))
    in_order = size == len(table) and np.array_equal(rows, np.arange(size))
    return Timeline(ticks[opens] // rate, rows[opens] // rate + 1, rate, rows, places, in_order)


def _rate(readings_s: Floats | None) -> int:
    """Rows a second, from a clock that shows fractions of one."""
    if readings_s is None:
        return 1
    steps_s = np.diff(np.unique(readings_s[~np.isnan(readings_s)]))
    if not steps_s.size:
        return 1
    # The mean of the ordinary steps is right even when each is rounded, as 0.12 and 0.13 are.
    step_s = float(steps_s[steps_s < 1.5 * middle(steps_s)].mean())
    if step_s * MAX_RATE_HZ < 0.99:
        raise FlarewatchError(
            f"the clock steps by {step_s:.2g}, so it is not in seconds, or is over {MAX_RATE_HZ} Hz"
        )
    return max(1, round(1 / step_s))


def _ticks(readings_s: Floats, rate: int) -> Ints:
    """Round about the rows' own phase, so that jitter cannot put two on one tick."""
    exact = readings_s * rate
    phase = np.angle(np.exp(2j * np.pi * (exact[:1000] % 1)).mean()) / (2 * np.pi)
    phase += 1 if phase < -0.1 else 0
    return np.asarray(np.rint(exact - phase), np.int64)


def _starts_s(offsets_s: Floats, tolerance_s: float) -> Ints:
    """For each row, when the file would have started had it run unbroken to that row."""
    rows = np.flatnonzero(~np.isnan(offsets_s))
    runs = _runs(rows, offsets_s, tolerance_s)
    steady = [run for run in runs if len(run) > _GLITCH_READINGS] or runs
    starts_s = np.empty(len(offsets_s), np.int64)
    for index, run in enumerate(_runs(np.concatenate(steady), offsets_s, tolerance_s)):
        starts_s[run[0] if index else 0 :] = round(middle(offsets_s[run]))
    return starts_s


def _runs(rows: Ints, offsets_s: Floats, tolerance_s: float) -> list[Ints]:
    return np.split(rows, np.flatnonzero(np.abs(np.diff(offsets_s[rows])) > tolerance_s) + 1)


def _sort(table: Table, rows: Ints, ticks: Ints) -> tuple[Ints, Ints]:
    """Put rows in time order and drop copies. Two different rows at one time are ambiguous."""
    order = np.argsort(ticks, kind="stable")
    rows, ticks = rows[order], ticks[order]
    repeats = np.flatnonzero(np.diff(ticks) == 0)
    for column in table.every():
        first, second = column.values[rows[repeats]], column.values[rows[repeats + 1]]
        differ = ~np.isclose(first, second, rtol=0, atol=0, equal_nan=True).all(axis=1)
        if differ.any():
            pair = rows[repeats[differ.argmax()] :][:2]
            one, other = pair + 1 if column.row_numbers is None else column.row_numbers[pair]
            raise FlarewatchError(
                f"data rows {one} and {other} differ but have the same time; if rows are evenly "
                "spaced and the clock is coarse, set clock.tolerance_s and rows_per_second"
            )
    return np.delete(rows, repeats + 1), np.delete(ticks, repeats + 1)


def _thin(folded: Floats) -> Floats:
    """Drop the places that a slow channel never fills on a fast grid."""
    filled = np.flatnonzero(~np.isnan(folded).all(axis=0))
    stride = int(np.gcd.reduce([folded.shape[1], *np.diff(filled)]))
    first = filled[0] % stride if filled.size else 0
    return np.ascontiguousarray(folded[:, first::stride])
