"""Landings: the moment of contact, the impact, the inspection verdict and the model's window."""

from flarewatch.engine.feature import Feature
from flarewatch.features.landing.views import LANDINGS, TRACES
from flarewatch.records.outputs import EARLY_WARNING, INSPECTION_CODES, Landing, Trace

FEATURE = Feature(
    aircraft_records=(Landing, Trace),
    aircraft_alert_codes=(*sorted(INSPECTION_CODES), "abnormal_landing", EARLY_WARNING),
    views=(LANDINGS, TRACES),
)
