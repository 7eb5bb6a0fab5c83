"""Novelty: landings unlike the others of their type. See docs/learning.md."""

from flarewatch.engine.feature import Feature
from flarewatch.engine.view import FLIGHT_FIELDS, View
from flarewatch.features.learning_settings import LearningSettings
from flarewatch.records.learning import Novelty


def _load_monitor() -> type:
    from flarewatch.features.novelty.monitor import NoveltyMonitor

    return NoveltyMonitor


NOVELTIES = View("novelties", Novelty, FLIGHT_FIELDS, key="result_id")

FEATURE = Feature(
    load_monitor=_load_monitor,
    fleet_records=(Novelty,),
    fleet_alert_codes=("novel_landing",),
    settings={"learning": LearningSettings},
    views=(NOVELTIES,),
)
