"""Runs the fleet monitors as one monitor."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from flarewatch.engine.acknowledgements import Acknowledgements
from flarewatch.engine.fleet_monitor import FleetInput, FleetMonitor
from flarewatch.engine.monitor import Monitor
from flarewatch.engine.registry import FEATURES, INPUT_TOPICS, read_output
from flarewatch.engine.spill import NewStore
from flarewatch.errors import BadRecordError, FlarewatchError
from flarewatch.records.base import Record
from flarewatch.records.events import read_event
from flarewatch.records.inputs import Feed
from flarewatch.records.reviews import Review, read_review
from flarewatch.settings import Settings

READERS: dict[str, Callable[[bytes], FleetInput]] = {
    **{name: topic.read for name, topic in INPUT_TOPICS.items()},
    Feed.EVENTS: read_event,
    Feed.REVIEWS: read_review,
    Feed.RESULTS: read_output,
    Feed.ALERTS: read_output,
}
"""The decoder of each feed that fleet monitors read."""
FEEDS = tuple(READERS)


class FleetMonitors(Monitor):
    """All the fleet monitors and their acknowledgements, behind the `Monitor` interface.

    A key is a monitor's name and its own key, and its one part is named after the state version.
    These keys are not independent, so a checkpoint must save all that have changed.
    """

    state_version = 1

    def __init__(self, monitors: Iterable[FleetMonitor], new_store: NewStore = dict) -> None:
        super().__init__()
        self.monitors = {monitor.name: monitor for monitor in monitors}
        self._acknowledgements = Acknowledgements(new_store())
        self._state_owners: dict[str, FleetMonitor | Acknowledgements] = dict(self.monitors)
        self._state_owners[Acknowledgements.name] = self._acknowledgements
        self._outputs: list[Record] = []
        self._monitors_of: dict[type, list[FleetMonitor]] = defaultdict(list)
        for monitor in self.monitors.values():
            for kind in monitor.reads:
                self._monitors_of[kind].append(monitor)

    def feed(self, feed: str, data: bytes) -> None:
        try:
            record = READERS[feed](data)
        except (BadRecordError, ValueError, RecursionError):
            # The flight monitor has already rejected an unreadable event or review.
            if feed in INPUT_TOPICS:
                raise
        else:
            self.take(record)

    def take(self, record: FleetInput) -> None:
        """Give a record to every monitor that reads its type, even if one of them fails on it."""
        failures: list[Exception] = []
        if isinstance(record, Review):
            # What was emitted before the review is numbered before it, wherever the batches end.
            self._collect()
            try:
                self._outputs += self._acknowledgements.answer(record)
            except BadRecordError as error:
                failures.append(error)
        for monitor in self._monitors_of[type(record)]:
            try:
                monitor.take(record)
            except Exception as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def key_of(self, feed: str, data: bytes) -> str:
        return ""

    def tick(self, elapsed_s: float) -> None:
        for monitor in self.monitors.values():
            monitor.tick(elapsed_s)

    def finish(self) -> None:
        for monitor in self.monitors.values():
            monitor.finish()

    def drain(self) -> list[Record]:
        self._collect()
        for name, owner in self._state_owners.items():
            self.changed.update(f"{name}/{key}" for key in owner.changed)
            owner.changed.clear()
        outputs, self._outputs = self._outputs, []
        return outputs

    def snapshot(self, key: str) -> dict[str, bytes]:
        name, _, own_key = key.partition("/")
        owner = self._state_owners[name]
        data = owner.snapshot(own_key)
        return {} if data is None else {str(owner.state_version): data}

    def restore(self, key: str, parts: Mapping[str, bytes], version: int) -> None:
        name, _, own_key = key.partition("/")
        ((own_version, data),) = parts.items()
        if (
            name not in self._state_owners
            or int(own_version) > self._state_owners[name].state_version
        ):
            raise FlarewatchError(f"a later release saved the state of {name}: upgrade this worker")
        self._state_owners[name].restore(own_key, data, int(own_version))

    def _collect(self) -> None:
        for monitor in self.monitors.values():
            self._outputs += self._acknowledgements.stamp(monitor.drain())


def new_fleet_monitors(settings: Settings, new_store: NewStore = dict) -> FleetMonitors:
    """The fleet monitor of every feature that has one."""
    classes = [feature.load_monitor() for feature in FEATURES if feature.load_monitor]
    return FleetMonitors((monitor(settings, new_store) for monitor in classes), new_store)
