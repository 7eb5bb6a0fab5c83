"""The Redis views of fuel, with its totals by month."""

from flarewatch.engine.view import FLIGHT_FIELDS, UNSHOWN_SHARE, Tallies, View
from flarewatch.records.burns import FuelBurn, FuelGap
from flarewatch.records.ledger import FlightFuel
from flarewatch.records.months import month_label, month_of

FUEL_TOTALS = "fuel:totals"


def _fuel_tallies(fuel: FlightFuel) -> Tallies:
    amounts = {"flights": 1, "gaps": int(fuel.is_gap)}
    if fuel.source and fuel.fuel_kg is not None:
        amounts[f"{fuel.source}_kg"] = round(min(max(fuel.fuel_kg, 0), 1e9))
    month = month_label(month_of(fuel.t))
    return [(FUEL_TOTALS, f"{month}|{name}", n) for name, n in amounts.items()]


FUEL_GAPS = View("fuel_gaps", FuelGap, (*FLIGHT_FIELDS, "cause"))
FUEL_BURNS = View("fuel_burns", FuelBurn, FLIGHT_FIELDS, share=UNSHOWN_SHARE)
FLIGHT_FUEL = View(
    "flight_fuel",
    FlightFuel,
    (*FLIGHT_FIELDS, "origin", "destination", "source", "is_gap"),
    tallies=_fuel_tallies,
)
