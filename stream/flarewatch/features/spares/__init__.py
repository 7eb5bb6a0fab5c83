"""Spares: the risk that a station runs out of a part. See docs/spares.md."""

from flarewatch.engine.feature import Feature, InputTopic
from flarewatch.engine.view import View
from flarewatch.features.spares.settings import SparesSettings
from flarewatch.records.spares import STOCK_TOPIC, Shortage, Stock, read_stock


def _load_monitor() -> type:
    from flarewatch.features.spares.monitor import SparesMonitor

    return SparesMonitor


SHORTAGES = View(
    "shortages",
    Shortage,
    ("part", "station"),
    {"state": lambda part, _: ["over" if part.risk >= part.threshold else "under"]},
    order="risk",
)

FEATURE = Feature(
    load_monitor=_load_monitor,
    inputs=(InputTopic(STOCK_TOPIC, "Stock positions.", Stock, read_stock, key="part"),),
    fleet_records=(Shortage,),
    fleet_alert_codes=("shortage_likely",),
    settings={"spares": SparesSettings},
    views=(SHORTAGES,),
)
