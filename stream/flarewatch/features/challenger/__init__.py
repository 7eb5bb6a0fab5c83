"""The challenger: a landing model that learns from analysts' verdicts. See docs/learning.md."""

from flarewatch.engine.feature import Feature
from flarewatch.engine.view import View
from flarewatch.features.learning_settings import LearningSettings
from flarewatch.records.learning import ModelReport


def _load_monitor() -> type:
    from flarewatch.features.challenger.monitor import ChallengerMonitor

    return ChallengerMonitor


FEATURE = Feature(
    load_monitor=_load_monitor,
    fleet_records=(ModelReport,),
    fleet_alert_codes=("retraining_recommended",),
    settings={"learning": LearningSettings},
    views=(View("model_reports", ModelReport),),
)
