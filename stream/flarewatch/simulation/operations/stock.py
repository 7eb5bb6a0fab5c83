"""Six weeks of stock positions from simulated stores."""

from flarewatch.records.inputs import InputRecord
from flarewatch.records.spares import STOCK_TOPIC
from flarewatch.simulation.operations import numbered
from flarewatch.simulation.operations.inventory import InventorySimulator

_STATIONS = ("KMSP", "KORD", "KDEN")
_PARTS = {
    "SIM-3241-01": "main wheel",
    "SIM-3242-07": "brake unit",
    "SIM-3244-02": "nose tyre",
    "SIM-2911-04": "hydraulic pump",
    "SIM-2421-03": "generator",
    "SIM-3411-12": "pitot probe",
    "SIM-3611-05": "bleed valve",
    "SIM-7421-09": "igniter",
    "SIM-3342-06": "landing light",
    "SIM-7311-08": "fuel filter",
}
_WEEKS = 6
_SEED = 9


def lines(now_t: int) -> list[InputRecord]:
    """Return weekly positions. Some parts run low and are restocked; some end at risk."""
    places = [(part, station) for part in _PARTS for station in _STATIONS]
    inventory, records = InventorySimulator(len(places), _SEED), []
    for weeks_ago in reversed(range(_WEEKS)):
        t, columns = now_t - weeks_ago * 7 * 86_400, inventory.positions()
        for row, (part, station) in enumerate(places):
            position = {name: float(values[row]) for name, values in columns.items()}
            records.append(
                {"part": part, "station": station, "t": t, "description": _PARTS[part], **position}
            )
        inventory.run(7)
    return numbered(records, STOCK_TOPIC)
