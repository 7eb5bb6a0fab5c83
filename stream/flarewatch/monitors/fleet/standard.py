"""The fleet monitors that the worker and `analyze` run. A new one is a line here."""

from flarewatch.monitors.fleet.base import FleetMonitor
from flarewatch.monitors.fleet.challenger import ChallengerMonitor
from flarewatch.monitors.fleet.delay import DelayMonitor
from flarewatch.monitors.fleet.drift.monitor import DriftMonitor
from flarewatch.monitors.fleet.ledger.monitor import LedgerMonitor
from flarewatch.monitors.fleet.novelty import NoveltyMonitor
from flarewatch.monitors.fleet.roster import Roster
from flarewatch.monitors.fleet.runways import RunwayMonitor
from flarewatch.monitors.fleet.spares import SparesMonitor
from flarewatch.monitors.fleet.spill import NewStore
from flarewatch.settings import Settings

MONITORS: tuple[type[FleetMonitor], ...] = (
    DriftMonitor,
    SparesMonitor,
    DelayMonitor,
    LedgerMonitor,
    NoveltyMonitor,
    ChallengerMonitor,
    RunwayMonitor,
)


def new_roster(settings: Settings, new_store: NewStore = dict) -> Roster:
    return Roster((monitor(settings, new_store) for monitor in MONITORS), new_store)
