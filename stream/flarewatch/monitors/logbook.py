"""What has been said about one aircraft's landings, so that nothing is said twice.

A landing seen again, in an upload or with more frames, keeps its id. A record goes out again only
if it has changed, and then with a higher revision.
"""

import zlib
from bisect import insort
from hashlib import blake2b
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from flarewatch.flight.arrival import Arrival
from flarewatch.flight.identity import Identity, identify
from flarewatch.flight.inspection import assess
from flarewatch.monitors.landings import judge, trace_of
from flarewatch.records.events import FlightEvent
from flarewatch.records.outputs import Alert, Landing, Output, Trace, encode

_MAX_LANDINGS = 100
_MAX_EVENTS = 500
# Separate landings have 20 s of flight between them, so this cannot match a neighbour.
_SAME_LANDING_S = 10

_Revisable = TypeVar("_Revisable", Landing, Trace, Alert)


class Entry(msgspec.Struct, gc=False):
    """One landing."""

    id: str
    noted_s: float
    """The logbook's clock when it was first seen."""
    span: tuple[float, float] = (0.0, 0.0)
    source: tuple[str | None, int] = (None, 0)
    merit: tuple[bool, bool, int] = (False, False, 0)
    is_full_stop: bool = True
    identity: Identity | None = None
    labels: tuple[float, str | None, str | None] = (0.0, None, None)
    """The time of contact, and the flight and type that the frames gave."""
    packed: bytes = b""
    """The landing before it was judged, compressed, as it is seldom needed again."""
    said: dict[str, tuple[int, bytes]] = {}
    """The revision and a digest of each record published, by id."""
    alerts: list[Alert] = []

    def revise(self, record: _Revisable) -> list[_Revisable]:
        """The record as it should go out now, or nothing if that has been said already."""
        digest = blake2b(encode(record), digest_size=8).digest()
        revision, said_digest = self.said.get(record.id, (0, b""))
        if digest == said_digest:
            return []
        self.said[record.id] = (revision + 1, digest)
        return [replace(record, revision=revision + 1)]


class Logbook(msgspec.Struct):
    """Recent landings in the order first seen, and flight events in time order."""

    entries: list[Entry] = []
    events: list[FlightEvent] = []
    forgotten_t: float = -1.0
    """The end of the landing last dropped. An upload from before it could repeat an alert."""

    def note_landing(self, arrival: Arrival, landing: Landing, clock_s: float) -> list[Output]:
        entry = self._entry_for(arrival.span, landing.id, clock_s)
        source = (arrival.clip.upload, arrival.clip.opened_t)
        is_conclusive = assess(arrival.measurements).inspection != "cannot_assess"
        merit = (is_conclusive, arrival.clip.upload is not None, arrival.frame_count)
        if merit < entry.merit and source != entry.source:
            return []
        entry.span, entry.source, entry.merit = arrival.span, source, merit
        entry.is_full_stop = landing.outcome == "full_stop"
        entry.labels = (landing.t, landing.flight, landing.type)
        entry.packed = zlib.compress(msgspec.msgpack.encode(replace(landing, id=entry.id)), 1)
        entry.identity = None
        outputs = [*self._rejudge(landing.t), *entry.revise(trace_of(arrival, entry.id))]
        self._forget(len(self.entries) - _MAX_LANDINGS)
        return outputs

    def note_event(self, event: FlightEvent) -> list[Output]:
        """An event applies by its own time, so it may name a landing already published."""
        if event in self.events:
            return []
        insort(self.events, event, key=lambda event: (event.t, encode(event)))
        del self.events[:-_MAX_EVENTS]
        return self._rejudge(event.t)

    def forget_before(self, clock_s: float) -> bool:
        """Drop the landings noted before a moment. Returns True if there were any."""
        count = sum(entry.noted_s < clock_s for entry in self.entries)
        self._forget(count)
        return count > 0

    def identity_at(self, t: float, flight: str | None, type_: str | None) -> Identity:
        if not self.events:
            return Identity(flight=flight, type=type_, origin=None, destination=None)
        stops = [e.span[1] for e in self.entries if e.is_full_stop and e.span[1] < t]
        return identify(self.events, t, max(stops, default=0.0), flight, type_)

    def _entry_for(self, span: tuple[float, float], new_id: str, clock_s: float) -> Entry:
        for entry in self.entries:
            apart_s = max(span[0] - entry.span[1], entry.span[0] - span[1])
            if apart_s < _SAME_LANDING_S or entry.id == new_id:
                return entry
        self.entries.append(Entry(new_id, clock_s))
        return self.entries[-1]

    def _rejudge(self, near_t: float) -> list[Output]:
        """Judge again each landing whose identity may have changed, and did."""
        outputs: list[Output] = []
        for entry in self.entries:
            if abs(entry.labels[0] - near_t) > 2 * 24 * 3600:
                continue
            identity = self.identity_at(*entry.labels)
            if identity != entry.identity:
                entry.identity = identity
                outputs += _publish(entry, identity)
        return outputs

    def _forget(self, count: int) -> None:
        for entry in self.entries[: max(count, 0)]:
            self.forgotten_t = entry.span[1]
            start_t = entry.span[0] - 2 * 24 * 3600
            self.events = [e for e in self.events if not start_t <= e.t < start_t + 24 * 3600]
        del self.entries[: max(count, 0)]


def _publish(entry: Entry, identity: Identity) -> list[Output]:
    unjudged = msgspec.msgpack.decode(zlib.decompress(entry.packed), type=Landing)
    landing, alerts = judge(unjudged, identity)
    standing = {alert.id for alert in alerts}
    withdrawn = [replace(old, withdrawn=True) for old in entry.alerts if old.id not in standing]
    entry.alerts = alerts
    revised = [revision for alert in alerts + withdrawn for revision in entry.revise(alert)]
    return [*entry.revise(landing), *revised]
