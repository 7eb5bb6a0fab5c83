"""The per-aircraft stage: the flight monitor on frames, flight events and reviews."""

import time
from collections.abc import Callable
from importlib import import_module

from flarewatch.aircraft.monitor import DAY_S, FlightMonitor
from flarewatch.aircraft.outages import PartitionActivity
from flarewatch.features.climb.settings import ClimbSettings
from flarewatch.flight.airports import load_airports
from flarewatch.flight.profiles import load_profiles
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode
from flarewatch.records.status import FleetStatus
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.sending import ProducerRecord
from flarewatch.worker import metrics
from flarewatch.worker.disk_dict import DiskDict
from flarewatch.worker.flight_stage import StageSpec
from flarewatch_models.climb.model import ClimbModel
from flarewatch_models.landing.model import LandingModel

NAME = names.FLIGHT_STAGE
_STATUSES_A_RECORD = 500


def flights_stage(settings: Settings) -> StageSpec[FlightMonitor]:
    """Raises at once if the model or a profile cannot be used."""
    model = LandingModel.load(settings.model_folder)
    profiles = load_profiles(settings.profile_files)
    climb_model = ClimbModel.load(settings.table(ClimbSettings).model_folder)
    # Now, rather than while the first alert waits.
    load_airports()
    import_module("river.linear_model")
    readings = PartitionActivity()

    def new_monitor() -> FlightMonitor:
        horizon_s = settings.horizon_days * DAY_S
        monitor = FlightMonitor(model, horizon_s, profiles, climb_model, readings)
        monitor.pager.archive, monitor.touchdown_wait_s = DiskDict(), settings.touchdown_wait_s
        return monitor

    return StageSpec(
        NAME,
        new_monitor,
        lead=Feed.EVENTS,
        bulk=(Feed.FRAMES, Feed.REVIEWS),
        report=_report,
        observe=_observe,
    )


def _report(monitor: FlightMonitor) -> list[ProducerRecord]:
    statuses = monitor.take_statuses(time.time())
    starts = range(0, len(statuses), _STATUSES_A_RECORD)
    groups = [statuses[start : start + _STATUSES_A_RECORD] for start in starts]
    letters = [
        ProducerRecord(names.STATUS, g[0].tail.encode(), encode(FleetStatus(g))) for g in groups
    ]
    # With no news it is still sent, so that a quiet sky can be told from a stopped worker.
    return letters or [ProducerRecord(names.STATUS, None, encode(FleetStatus([])))]


def _observe(monitor: FlightMonitor, partition: int) -> None:
    metrics.AIRCRAFT.labels(NAME, partition).set(monitor.count_tracked())
    metrics.UNFINISHED.labels(NAME, partition).set(monitor.count_unfinished())
    metrics.DUPLICATES.inc(monitor.duplicates)
    monitor.duplicates = 0


def flight_monitor_factory(settings: Settings) -> Callable[[], FlightMonitor]:
    return flights_stage(settings).new_monitor
