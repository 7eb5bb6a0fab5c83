"""The declaration of a feature, from which its topics, schemas, settings and views are derived.

A declaration is imported by every command, so it must not import its monitor or a model.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec import Struct

from flarewatch.engine.view import View
from flarewatch.records.base import Record

if TYPE_CHECKING:
    from flarewatch.engine.fleet_monitor import FleetMonitor


@dataclass(frozen=True)
class InputTopic:
    """A topic that only fleet monitors read."""

    name: str
    description: str
    record_type: type[Struct]
    read: Callable[[bytes], Struct]
    """Decodes one record, or raises `BadRecordError`."""
    key: str
    """The text field that is its Kafka key. In a file, it tells the record from any other kind."""
    retention_days: float = 30


@dataclass(frozen=True, kw_only=True)
class Feature:
    """All that the rest of Flarewatch needs to know about one feature."""

    aircraft_records: tuple[type[Record], ...] = ()
    aircraft_alert_codes: tuple[str, ...] = ()
    """The records and alerts that the flight monitor emits for it, from one aircraft's data."""
    inputs: tuple[InputTopic, ...] = ()
    load_monitor: "Callable[[], type[FleetMonitor]] | None" = None
    """Imports its fleet monitor."""
    fleet_records: tuple[type[Record], ...] = ()
    fleet_alert_codes: tuple[str, ...] = ()
    """The records and alerts that its fleet monitor emits."""
    settings: Mapping[str, type[Struct]] = field(default_factory=dict)
    """Its tables in the settings file, by name. Every field needs a default."""
    views: tuple[View, ...] = ()
    """One for each type of record."""
