"""The flight logic that every peer calls."""

import msgspec

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.records.inputs import Feed
from flarewatch.settings import Settings
from flarewatch.worker.flights import flight_monitor_factory

FRAMES = Feed.FRAMES
new_monitor = flight_monitor_factory(Settings())
"""Makes just what a worker with default settings runs."""

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(dict[str, bytes]).decode


def save(monitor: FlightMonitor, tail: str) -> bytes:
    return _encode(monitor.snapshot(tail))


def restore(monitor: FlightMonitor, tail: str, saved: bytes) -> None:
    monitor.restore(tail, _decode(saved), monitor.state_version)
