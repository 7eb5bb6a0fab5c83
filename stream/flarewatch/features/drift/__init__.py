"""Drift: what has changed across a fleet, where, and since when. See docs/drift.md."""

from flarewatch.engine.feature import Feature
from flarewatch.engine.view import View
from flarewatch.features.drift.settings import DriftSettings
from flarewatch.records.drift import Drift, SignalSeries


def _load_monitor() -> type:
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
