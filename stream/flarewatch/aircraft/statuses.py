"""Aircraft statuses: the phase and position in each aircraft's latest live frame."""

from collections.abc import Callable

import msgspec

from flarewatch.aircraft.history.episode_history import EpisodeHistory
from flarewatch.aircraft.tracking.track import Track
from flarewatch.flight.air_ground import latest, latest_readings
from flarewatch.flight.identity import Identity
from flarewatch.flight.profiles import Profiles
from flarewatch.records.frames import NumericSamples, read_position
from flarewatch.records.parameters import PARAMETERS
from flarewatch.records.status import SILENT_AFTER_S, AircraftStatus

_LATITUDE, _LONGITUDE, _HEADING = (
    PARAMETERS[n].valid_range for n in ("lat_deg", "lon_deg", "heading_deg")
)

LastHeard = tuple[int, float | None]
"""How far an aircraft's frames have got, and when they got there by the wall clock, if known."""


class _CachedIdentity(msgspec.Struct, frozen=True, gc=False):
    """A flight's identity, and the frame labels and times for which it holds."""

    identity: Identity
    labels: tuple[str | None, str | None]
    from_t: float
    until_t: float


class StatusReporter(msgspec.Struct, gc=False):
    """The builder of one aircraft's statuses.

    Only `last_heard` is saved: after a restart each aircraft is reported again, at its age.
    """

    last_heard: LastHeard = (0, None)
    next_t: int = 0
    silent: bool = False
    cached_identity: _CachedIdentity | None = None
    """It spares paging the history in for each status. Any use of the history clears it."""

    def date_frames(self, track: Track, now_t: float, arrived_t: float | None) -> bool:
        """Note when any new frames came, at most `arrived_t`. Returns True if there were some."""
        if arrived_t is None or self.last_heard[0] == track.order.next_t:
            return False
        self.last_heard = (track.order.next_t, round(min(now_t - track.idle_s, arrived_t), 1))
        return True

    def report(
        self, track: Track, load_episodes: Callable[[str], EpisodeHistory], profiles: Profiles
    ) -> AircraftStatus | None:
        """The status, or None if it has not changed."""
        silent = track.idle_s >= SILENT_AFTER_S
        if self.next_t == track.order.next_t and self.silent == silent:
            return None
        self.next_t, self.silent = track.order.next_t, silent
        frame = read_position(track.latest)
        t, labels, cached = frame.t, (track.flight, track.type), self.cached_identity
        if cached is None or cached.labels != labels or not cached.from_t <= t < cached.until_t:
            episodes = load_episodes(track.tail)
            # On the ground, the aircraft belongs to its next flight as soon as that is named.
            identity = episodes.identity_at(t, *labels, profiles)
            cached = self.cached_identity = _CachedIdentity(
                identity, labels, t, episodes.identity_holds_until(t)
            )
        readings = latest_readings(frame)
        altitude_ft = readings.altitude_ft
        return AircraftStatus(
            track.tail,
            t,
            track.segmenter.phases.phase(t, readings),
            silent,
            **cached.identity,
            lat_deg=_known(frame.lat_deg, _LATITUDE),
            lon_deg=_known(frame.lon_deg, _LONGITUDE),
            pressure_alt_ft=altitude_ft if altitude_ft == altitude_ft else None,
            groundspeed_kt=readings.groundspeed_kt if readings.groundspeed_kt >= 0 else None,
            heading_deg=_known(frame.heading_deg, _HEADING),
            heard_t=self.last_heard[1],
        )


def _known(samples: NumericSamples, valid: tuple[float, float]) -> float | None:
    value = latest(samples, valid)
    return value if value == value else None
