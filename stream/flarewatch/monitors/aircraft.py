"""All that the flight monitor holds about one aircraft."""

from collections.abc import Mapping

import msgspec

from flarewatch.errors import BadRecordError
from flarewatch.flight.stance import latest
from flarewatch.flight.track import Clip, Track
from flarewatch.monitors.coverage import Coverage
from flarewatch.monitors.feeds import Feeds
from flarewatch.monitors.logbook import Logbook
from flarewatch.records.frames import Header, read_frame, read_glance
from flarewatch.records.parameters import PARAMETERS
from flarewatch.records.status import AircraftStatus

_HOUR_S = 3600
_OUT_OF_TOUCH_S = 60
# Past the horizon only a few numbers are left. They still stop an old upload from alerting again.
_REMEMBERED_S = 90 * 24 * _HOUR_S

_Live = tuple[float, float, list[Track]]
_Past = tuple[Coverage, Logbook]
_encode = msgspec.msgpack.Encoder().encode


class Aircraft(msgspec.Struct):
    """Its clock counts ticks, not frames, so a wrong `t` cannot expire anything."""

    feeds: Feeds = msgspec.field(default_factory=Feeds)
    logbook: Logbook = msgspec.field(default_factory=Logbook)
    age_s: float = 0.0
    heard_s: float = 0.0
    reported: tuple[int, bool] | None = None

    def tick(self, elapsed_s: float, horizon_s: float, clips: list[Clip]) -> bool:
        """Let time pass. Returns True if there is a change worth saving."""
        hour = self.age_s // _HOUR_S
        self.age_s += elapsed_s
        if self.feeds.tracks:
            self.heard_s = self.age_s
        acted = self.feeds.tick(elapsed_s, clips)
        if self.age_s // _HOUR_S == hour:
            return acted
        self.logbook.forget_before(self.age_s - horizon_s)
        return True

    def is_forgotten(self, horizon_s: float) -> bool:
        has_landed = bool(self.logbook.entries) or self.logbook.forgotten_t >= 0
        return self.age_s - self.heard_s > horizon_s + has_landed * _REMEMBERED_S

    def take_status(self) -> AircraftStatus | None:
        """Where the aircraft is, if that is news. Uploads say nothing about the present."""
        live = [track for track in self.feeds.tracks if track.upload is None and track.latest]
        if not live:
            return None
        track = live[-1]
        silent = track.idle_s >= _OUT_OF_TOUCH_S
        if self.reported == (track.order.next_t, silent):
            return None
        self.reported = (track.order.next_t, silent)
        glance = read_glance(track.latest)
        try:
            frame = read_frame(track.latest)
        except BadRecordError:
            frame = glance
        # On the ground, the aircraft belongs to its next flight as soon as that is named.
        identity = self.logbook.identity_at(glance.t, track.flight, track.type)
        return AircraftStatus(
            tail=track.tail,
            t=glance.t,
            phase=track.phases.phase(glance),
            silent=silent,
            **identity,
            lat_deg=_value(frame, "lat_deg"),
            lon_deg=_value(frame, "lon_deg"),
            pressure_alt_ft=_value(frame, "pressure_alt_ft"),
            groundspeed_kt=_value(frame, "groundspeed_kt"),
            heading_deg=_value(frame, "heading_deg"),
        )

    def snapshot(self) -> dict[str, bytes]:
        """Two parts, as one changes every second and the other a few times a day."""
        return {
            "live": _encode((self.age_s, self.heard_s, self.feeds.tracks)),
            "past": _encode((self.feeds.coverage, self.logbook)),
        }

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> "Aircraft":
        age_s, heard_s, tracks = msgspec.msgpack.decode(parts["live"], type=_Live)
        coverage, logbook = msgspec.msgpack.decode(parts["past"], type=_Past)
        return cls(Feeds(tracks, coverage), logbook, age_s, heard_s)


def _value(frame: Header, name: str) -> float | None:
    parameter = PARAMETERS[name]
    value = latest(getattr(frame, name, None), (parameter.low, parameter.high))
    return value if value == value else None
