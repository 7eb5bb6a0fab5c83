"""Runway notices: several aircraft in succession meet the same trouble. See docs/learning.md."""

from flarewatch.engine.feature import Feature
from flarewatch.engine.view import View
from flarewatch.features.learning_settings import LearningSettings
from flarewatch.records.drift import RunwayNotice


def _load_monitor() -> type:
    from flarewatch.features.runways.monitor import RunwayMonitor

    return RunwayMonitor


NOTICES = View("runway_notices", RunwayNotice, ("airport",), order="until_t")

FEATURE = Feature(
    load_monitor=_load_monitor,
    fleet_records=(RunwayNotice,),
    fleet_alert_codes=("runway_tailwind", "runway_unstable_approach", "runway_long_landing"),
    settings={"learning": LearningSettings},
    views=(NOTICES,),
)
