"""Climb fuel: each climb's class, and an alert when a tail keeps burning too much."""

from flarewatch.engine.feature import Feature
from flarewatch.engine.view import FLIGHT_FIELDS, RECENT_SHARE, View
from flarewatch.features.climb.settings import ClimbSettings
from flarewatch.records.burns import Climb

FEATURE = Feature(
    aircraft_records=(Climb,),
    aircraft_alert_codes=("climb_fuel_excess",),
    settings={"climb": ClimbSettings},
    views=(View("climbs", Climb, FLIGHT_FIELDS, share=RECENT_SHARE),),
)
