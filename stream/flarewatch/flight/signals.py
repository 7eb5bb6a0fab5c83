"""Decodes a segment's frames into one series of valid samples for each parameter."""

from collections.abc import Iterable
from itertools import chain, compress
from typing import Any

import numpy as np
from msgspec.structs import astuple

from flarewatch.errors import BadRecordError
from flarewatch.flight.checks.repeats import repeated_frames
from flarewatch.flight.checks.samples import has_real_noise, validate
from flarewatch.flight.derived import DERIVED
from flarewatch.flight.series import EMPTY, Floats, Mask, Series
from flarewatch.records.frames import Frame, read_frame
from flarewatch.records.parameters import PARAMETERS

_MOVING_KT = 50
_MOVING_FPM = 100


class Signals:
    """The series of a segment, recorded or derived, each built when it is first asked for."""

    def __init__(self, frames: Iterable[bytes]) -> None:
        self.faults: list[str] = []
        """What validation has found so far, in words."""
        rows = _decode(frames)
        self._load(rows)
        if (is_stale := self._stale(rows)).any():
            self._load([*compress(rows, ~is_stale)])
            self.note_fault(f"{np.count_nonzero(is_stale)} frames repeat earlier ones")

    def _load(self, rows: list[tuple[Any, ...]]) -> None:
        columns = zip(*rows, strict=True)
        self._cells = dict(zip(Frame.__struct_fields__, columns, strict=False))
        self._series: dict[str, Series] = {}
        self._raw: dict[str, Series] = {}
        self._slots: dict[str, int] = {}
        self._times: dict[int, Floats] = {}
        self.seconds: Floats = np.floor(np.array(self._cells.get("t", ()), float) + 0.5)

    def _stale(self, rows: list[tuple[Any, ...]]) -> Mask:
        """Which frames are stale. One repeats soundly only at rest, or in computed level flight."""
        is_repeat = repeated_frames(rows)
        if not is_repeat.any():
            return is_repeat

        def at_least(name: str, least: float) -> Mask:
            return np.abs(self.in_range(name).held_at(self.seconds)) >= least

        is_moving = at_least("cas_kt", _MOVING_KT) | at_least("groundspeed_kt", _MOVING_KT)
        is_in_real_air = is_moving & has_real_noise(self.in_range)
        return is_repeat & (is_in_real_air | at_least("vertical_speed_fpm", _MOVING_FPM))

    def note_fault(self, words: str) -> None:
        if words not in self.faults:
            self.faults.append(words)

    def carries(self, name: str) -> bool:
        """Whether the frames have a place for a parameter's samples, however bad those are."""
        self.in_range(name)
        return self._slots[name] > 0

    def __getitem__(self, name: str) -> Series:
        series = self._series.get(name)
        if series is None:
            if name in DERIVED:
                series = DERIVED[name].derive(self.__getitem__)
            else:
                series, faults = validate(name, self.in_range)
                self.faults += faults
            self._series[name] = series
        return series

    def __setitem__(self, name: str, series: Series) -> None:
        self._series[name] = series

    def in_range(self, name: str) -> Series:
        """A recorded parameter, with its jumps and frozen stretches still in it."""
        if name not in self._raw:
            series, parameter = self._gather(self._cells.get(name, ())), PARAMETERS[name]
            self._slots[name] = len(series.t)
            valid = (series.values >= parameter.low) & (series.values <= parameter.high)
            if np.count_nonzero(valid) < len(valid):
                if not np.isnan(series.values[~valid]).all():
                    self.note_fault(f"{name} has samples out of range")
                series = series.where(valid)
            self._raw[name] = series
        return self._raw[name]

    def invalid_pct(self, names: Iterable[str]) -> float | None:
        """The share of some recorded parameters' samples that are null, or failed validation."""
        counts = [(len(self[name].t), self._slots[name]) for name in names]
        slots = sum(slots for _, slots in counts)
        return 100 * (1 - sum(sound for sound, _ in counts) / slots) if slots else None

    def _gather(self, cells: tuple[Any, ...]) -> Series:
        if cells.count(None) == len(cells):
            return EMPTY
        if list not in map(type, cells):
            return Series(self.seconds, np.fromiter(cells, float, len(cells)))
        rows = [cell if type(cell) is list else (cell,) for cell in cells]
        t = self._sample_times(list(map(len, rows)))
        return Series(t, np.fromiter(chain.from_iterable(rows), float, len(t)))

    def _sample_times(self, counts: list[int]) -> Floats:
        rate = counts[0]
        if counts.count(rate) < len(counts):
            each = np.array(counts)
            in_second = np.arange(each.sum()) - (each.cumsum() - each).repeat(each)
            return np.asarray(self.seconds.repeat(each) + in_second / each.repeat(each))
        if rate not in self._times:
            self._times[rate] = (self.seconds[:, None] + np.arange(rate) / max(rate, 1)).ravel()
        return self._times[rate]


def _decode(frames: Iterable[bytes]) -> list[tuple[Any, ...]]:
    rows = []
    for data in frames:
        try:
            rows.append(astuple(read_frame(data)))
        except BadRecordError:
            # Reading a header skips over most of a frame, so damage can still come to light here.
            continue
    return rows
