"""Where an aircraft is now, as its latest frame says."""

from collections.abc import Callable

import msgspec

from flarewatch.aircraft.history.episode_history import Logbook
from flarewatch.aircraft.tracking.track import Track
from flarewatch.flight.air_ground import latest, latest_readings
from flarewatch.flight.identity import Identity
from flarewatch.flight.profiles import Profiles
from flarewatch.records.frames import NumericSamples, read_position
from flarewatch.records.parameters import PARAMETERS
from flarewatch.records.status import SILENT_AFTER_S, AircraftStatus

_LATITUDE, _LONGITUDE, _HEADING = (
    PARAMETERS[n][2:4] for n in ("lat_deg", "lon_deg", "heading_deg")
)

LastHeard = tuple[int, float | None]
"""How far an aircraft's frames have got, and when they got there by the wall clock, if known."""


class _Naming(msgspec.Struct, frozen=True, gc=False):
    identity: Identity
    labels: tuple[str | None, str | None]
    from_t: float
    until_t: float


class Reporter(msgspec.Struct, gc=False):
    """Only `last_heard` is saved: after a restart each aircraft is reported again, at its age."""

    last_heard: LastHeard = (0, None)
    next_t: int = 0
    silent: bool = False
    naming: _Naming | None = None
    """What the logbook last answered. Whoever changes the logbook clears it."""

    def hear(self, track: Track, now_t: float, arrived_t: float | None) -> bool:
        """Date any new frames, and say if there were some. None came after `arrived_t`."""
        if arrived_t is None or self.last_heard[0] == track.order.next_t:
            return False
        self.last_heard = (track.order.next_t, round(min(now_t - track.idle_s, arrived_t), 1))
        return True

    def report(
        self, track: Track, open_logbook: Callable[[str], Logbook], profiles: Profiles
    ) -> AircraftStatus | None:
        """The status, if that is news."""
        silent = track.idle_s >= SILENT_AFTER_S
        if self.next_t == track.order.next_t and self.silent == silent:
            return None
        self.next_t, self.silent = track.order.next_t, silent
        frame = read_position(track.latest)
        t, labels, naming = frame.t, (track.flight, track.type), self.naming
        if naming is None or naming.labels != labels or not naming.from_t <= t < naming.until_t:
            logbook = open_logbook(track.tail)
            # On the ground, the aircraft belongs to its next flight as soon as that is named.
            identity = logbook.identity_at(t, *labels, profiles)
            naming = self.naming = _Naming(identity, labels, t, logbook.identity_holds_until(t))
        readings = latest_readings(frame)
        return AircraftStatus(
            track.tail,
            t,
            track.cutter.phases.phase(t, readings),
            silent,
            **naming.identity,
            lat_deg=_known(frame.lat_deg, _LATITUDE),
            lon_deg=_known(frame.lon_deg, _LONGITUDE),
            pressure_alt_ft=readings.altitude_ft
            if readings.altitude_ft == readings.altitude_ft
            else None,
            groundspeed_kt=readings.groundspeed_kt if readings.groundspeed_kt >= 0 else None,
            heading_deg=_known(frame.heading_deg, _HEADING),
            heard_t=self.last_heard[1],
        )


def _known(samples: NumericSamples, valid: tuple[float, float]) -> float | None:
    value = latest(samples, valid)
    return value if value == value else None
