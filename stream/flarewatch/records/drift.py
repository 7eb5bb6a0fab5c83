"""The records of the drift and runway monitors."""

from typing import Literal

from flarewatch.records.base import Record

Scope = Literal["tail", "runway", "airport", "type", "fleet"]


class Drift(Record, tag="drift", kw_only=True, frozen=True):
    """One drift incident, however many signals it moved. `t` is its detection."""

    scope: Scope
    tail: str | None = None
    type: str | None = None
    airport: str | None = None
    runway: str | None = None
    signal: str
    before: float
    after: float
    unit: str
    start_t: float
    """An estimate."""
    also_moved: list[str] = []
    status: Literal["open", "returned", "accepted"] = "open"
    closed_t: float | None = None
    series_id: str
    """The id of the `signal_series` record that shows it."""


class SignalSeries(Record, tag="signal_series", kw_only=True, frozen=True):
    """The recent values of one scope's signals. `t` is the time of the last."""

    scope: Scope
    tail: str | None = None
    type: str | None = None
    airport: str | None = None
    runway: str | None = None
    points: dict[str, list[tuple[float, float]]]
    """Times and values, by signal."""
    units: dict[str, str]


class RunwayNotice(Record, tag="runway_notice", kw_only=True, frozen=True):
    """A notice that several aircraft in turn met one condition on a runway. It names no flight."""

    airport: str
    runway: str
    condition: str
    message: str
    until_t: float
