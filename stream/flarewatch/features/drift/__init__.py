"""Drift: what has changed across a fleet, where, and since when. See docs/drift.md."""

from typing import TYPE_CHECKING

from flarewatch.engine.feature import Feature
from flarewatch.engine.view import View
from flarewatch.features.drift.settings import DriftSettings
from flarewatch.records.drift import Drift, SignalSeries

if TYPE_CHECKING:
    from flarewatch.engine.fleet_monitor import FleetMonitor


def _load_monitor() -> "type[FleetMonitor]":
    from flarewatch.features.drift.monitor import DriftMonitor

    return DriftMonitor


DRIFTS = View("drifts", Drift, ("tail", "type", "airport", "scope", "status"))
SERIES = View("series", SignalSeries, is_listed=False)

FEATURE = Feature(
    load_monitor=_load_monitor,
    fleet_records=(Drift, SignalSeries),
    fleet_alert_codes=("drift",),
    settings={"drift": DriftSettings},
    views=(DRIFTS, SERIES),
)
