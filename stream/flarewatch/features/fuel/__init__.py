"""Fuel: each flight's burn and gaps from its frames, and the ledger of the whole fleet."""

from typing import TYPE_CHECKING

from flarewatch.engine.feature import Feature
from flarewatch.features.fuel.settings import FuelSettings
from flarewatch.features.fuel.views import FLIGHT_FUEL, FUEL_BURNS, FUEL_GAPS
from flarewatch.records.burns import FuelBurn, FuelGap
from flarewatch.records.ledger import FUEL_CODES, FlightFuel

if TYPE_CHECKING:
    from flarewatch.engine.fleet_monitor import FleetMonitor


def _load_monitor() -> "type[FleetMonitor]":
    from flarewatch.features.fuel.ledger.monitor import LedgerMonitor

    return LedgerMonitor


FEATURE = Feature(
    load_monitor=_load_monitor,
    aircraft_records=(FuelGap, FuelBurn),
    fleet_records=(FlightFuel,),
    fleet_alert_codes=FUEL_CODES,
    settings={"fuel": FuelSettings},
    views=(FUEL_GAPS, FUEL_BURNS, FLIGHT_FUEL),
)
