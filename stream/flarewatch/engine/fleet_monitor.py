"""The base class of a monitor of the whole fleet."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from msgspec import Struct

from flarewatch.engine.spill import NewStore
from flarewatch.records.base import Record
from flarewatch.settings import Settings

FleetInput = Struct
"""A flight event, a review, a record of a feature's own topic, or any published record."""


class FleetMonitor(ABC):
    """A monitor that gets every record of the types that it `reads`, from all aircraft.

    Given the same records and ticks in the same order, it gives the same outputs.
    One key's records on one topic come in order. Beyond that there is no order: in a backlog one
    partition or topic can be days ahead of another. A record may come twice, and a result comes
    again with each revision. What any monitor emits, this one too, comes back as input.
    `FleetMonitors` acknowledges its alerts, so it need not read reviews for that.

    Its state is saved key by key, all changed keys together, with each batch of outputs. So a key
    should hold what changes together, and little else.
    """

    name: ClassVar[str]
    reads: ClassVar[tuple[type, ...]]
    state_version: ClassVar[int] = 1
    """Raise it whenever a snapshot's meaning changes, and migrate older ones in `restore`."""

    def __init__(self, settings: Settings, new_store: NewStore = dict) -> None:
        self.settings = settings
        self.new_store = new_store
        """Makes a place for state that need not stay in memory. The worker's are on disk."""
        self.changed: set[str] = set()
        """Keys whose state has changed. Whoever saves them removes them."""
        self._outputs: list[Record] = []

    @abstractmethod
    def take(self, record: FleetInput) -> None:
        """Take one record. If this raises `BadRecordError`, the record changed nothing."""

    def tick(self, elapsed_s: float) -> None:  # noqa: B027
        """Note that time has passed, and that all that was written before the last tick is in."""

    def finish(self) -> None:  # noqa: B027
        """Note that the input has ended. Only other monitors' last outputs can follow."""

    def emit(self, records: Iterable[Record]) -> None:
        self._outputs += records

    def drain(self) -> list[Record]:
        """The outputs since the last call. When it is called must not change their final form."""
        outputs, self._outputs = self._outputs, []
        return outputs

    @abstractmethod
    def snapshot(self, key: str) -> bytes | None:
        """A key's state, or None if it has none. It is called only after `drain`."""

    @abstractmethod
    def restore(self, key: str, data: bytes, version: int) -> None:
        """Take back a snapshot made at the given `state_version`. Keys come in any order."""
