"""Takes the catalogue's measurements, from the samples as recorded."""

from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np

from flarewatch.flight.checks.configuration import FLAP_MOVED_DEG
from flarewatch.flight.checks.corroboration import sensor_errors
from flarewatch.flight.measurements import FlightPart, KeyMoments, Measurement, measured_in
from flarewatch.flight.sections import Section, ValueEvidence
from flarewatch.flight.series import Floats, Series
from flarewatch.flight.signals import Signals

NormalRanges = Mapping[str, tuple[float, float]]
"""For each measurement that a rule reads, the open range in which no profile objects to it."""

_LONGEST_GAP_S = 4.0
_M_PER_KT_S = 1852 / 3600

_MAX_SAMPLES = 600
# Turns and straights interrupt each other, and no rule looks above the 1,000 ft gate.
_MAY_HAVE_HOLES = ("taxi", "upper")
_BY_PART = {part: measured_in(part) for part in get_args(FlightPart)}


class TimedPart(NamedTuple):
    """One part of a flight with its key moments, ready to be measured."""

    part: FlightPart
    t: float
    moments: KeyMoments
    given: Mapping[str, float | None] = {}
    """The value of each of the part's measurements whose statistic is `given`."""
    starts_late: bool = False
    """The recording begins below the part's top."""


class _Measured(NamedTuple):
    """A measurement's value, its time and the samples that it was taken from."""

    value: float
    t: float
    samples: Series | None = None
    is_lower_bound: bool = False


def measure(signals: Signals, timed: TimedPart, normal_ranges: NormalRanges) -> Section:
    """Take a part's measurements. One whose key moments or inputs are missing is left out."""
    section = Section(round(timed.t, 3))
    for row in _BY_PART[timed.part]:
        start_t, end_t = timed.moments.get(row.start[0]), timed.moments.get(row.end[0])
        if start_t is None or end_t is None:
            continue
        start_t, end_t = start_t + row.start[1], end_t + row.end[1]
        measured = _read(signals, timed, row, start_t, end_t) if start_t <= end_t else None
        if measured is None:
            continue
        value = section.values[row.name] = round(measured.value, 3) + 0.0
        section.lower_bounds += [row.name] * measured.is_lower_bound
        if row.name not in normal_ranges:
            continue
        if end_t > start_t and timed.part not in _MAY_HAVE_HOLES:
            gap_s = signals[row.signal].longest_gap_s(start_t, end_t)
            if gap_s > _LONGEST_GAP_S or (timed.starts_late and row.start[0] == "top"):
                section.incomplete.append(row.name)
        low, high = normal_ranges[row.name]
        if not low < value < high:
            section.evidence[row.name] = _evidence(signals, measured, low, high)
    section.sensor_errors = sensor_errors(signals, timed.part, timed.moments, section)
    return section


def _read(
    signals: Signals, timed: TimedPart, row: Measurement, start_t: float, end_t: float
) -> _Measured | None:
    if row.statistic == "given":
        return _point(timed.given[row.name], start_t)
    if row.statistic == "seconds":
        return _Measured(end_t - start_t, end_t)
    series = signals[row.signal]
    if not len(series.t):
        return None
    if row.statistic == "at":
        return _point(series.at(start_t), start_t)
    if row.statistic == "around":
        near = sorted(series.between(start_t - 1.5, start_t + 1.5).values.tolist())
        return _point(near[len(near) // 2] if near else None, start_t)
    if row.statistic == "distance":
        return _point(_distance_m(series, start_t, end_t), end_t)
    samples = series.between(start_t, end_t)
    if samples.is_empty:
        return None
    if row.statistic == "set_by":
        return _set_by(signals, timed.part, row, series.between(start_t - 2, end_t))
    if row.statistic == "mean":
        return _Measured(float(samples.values.sum()) / len(samples.t), start_t)
    values = np.abs(samples.values) if row.statistic == "largest" else samples.values
    index = values.argmin() if row.statistic == "lowest" else values.argmax()
    return _Measured(float(values[index]), float(samples.t[index]), Series(samples.t, values))


def _point(value: float | None, t: float) -> _Measured | None:
    return None if value is None else _Measured(value, t)


def _distance_m(speed: Series, start_t: float, end_t: float) -> float | None:
    if speed.longest_gap_s(start_t, end_t) > _LONGEST_GAP_S:
        return None
    midpoints = start_t + (np.arange(32) + 0.5) / 32 * (end_t - start_t)
    return float(np.interp(midpoints, *speed).sum()) / 32 * (end_t - start_t) * _M_PER_KT_S


def _set_by(
    signals: Signals, part: FlightPart, row: Measurement, setting: Series
) -> _Measured | None:
    """The height of the last change of gear or flap; with none, a lower bound on it."""
    if row.signal == "gear_down":
        unset = setting.values == 0
    else:
        unset = np.abs(setting.values - setting.values[-1]) > FLAP_MOVED_DEG
    changes = unset.nonzero()[0]
    if len(changes):
        t = float(setting.t[changes[-1]])
        return _point(signals["height_ft"].at(t), t)
    if part != "upper":
        return None
    highest_ft = signals["height_ft"].between(setting.t[0], setting.t[-1]).highest()
    if highest_ft is None or highest_ft <= 1000:
        return None
    return _Measured(highest_ft, float(setting.t[0]), is_lower_bound=True)


def _evidence(signals: Signals, measured: _Measured, low: float, high: float) -> ValueEvidence:
    height_ft = signals["height_ft"].at(measured.t)
    evidence = ValueEvidence(
        round(measured.t, 3), None if height_ft is None else round(height_ft, 1)
    )
    if measured.samples is not None:
        t, values = measured.samples
        step_s = min(1 / (measured.samples.rate_hz() or 1), 1)
        # One lost sample does not end an exceedance, so each stands until the next but one.
        ends = np.minimum(np.append(t[1:], t[-1] + step_s), t + 2 * step_s)
        near = ((values <= low) | (values >= high)).nonzero()[0]
        evidence.runs = _worst_samples(t[near], ends[near], values[near], measured.value >= high)
    return evidence


def _worst_samples(
    starts: Floats, ends: Floats, values: Floats, is_high: bool
) -> list[tuple[float, float, float]]:
    """The worst samples, in time order."""
    kept = np.sort(np.argsort(-values if is_high else values, kind="stable")[:_MAX_SAMPLES])
    rows = np.stack((starts, ends, values), axis=1)[kept].round(3).tolist()
    return [(start, end, value) for start, end, value in rows]
