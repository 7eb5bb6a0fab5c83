"""Tells an outage of the frames feed from the silence of one aircraft, and raises one alert for it.

It is the one thing that aircraft share. It delays alerts about missing data, and changes no result.
"""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.tracking.feeds import LONGEST_PAUSE_S, QUIET_S
from flarewatch.aircraft.tracking.track import Track
from flarewatch.engine.alerts import standalone_alert
from flarewatch.records.outputs import Alert, record_id

OUTAGE_KEY = " feed"
"""The checkpoint key of the alert. No tail begins with a space."""
# One aircraft that falls silent says nothing about the feed.
_FEWEST_AIRCRAFT = 2
_STALE_TICKS = 5


class _Reading(NamedTuple):
    """The feed of one partition, at one tick."""

    silent_s: float
    flying_idle_s: list[float]
    """How long each aircraft in flight has been silent, unless frames are arriving."""
    has_alert: bool


class PartitionActivity:
    """The latest reading of each partition of one worker, so that they raise a single alert."""

    def __init__(self) -> None:
        self._latest: dict[object, tuple[int, _Reading]] = {}
        self._count = 0

    def post(self, partition: object, reading: _Reading) -> None:
        self._latest[partition] = (self._count, reading)

    def exchange(self, partition: object, reading: _Reading) -> list[_Reading]:
        """Post a reading, and get all. A partition that has stopped ticking is left out."""
        self._count += 1
        self.post(partition, reading)
        oldest = self._count - _STALE_TICKS * len(self._latest)
        self._latest = {key: each for key, each in self._latest.items() if each[0] >= oldest}
        return [reading for _, reading in self._latest.values()]


class OutageDetector:
    """One partition's view of the feed."""

    def __init__(self, readings: PartitionActivity) -> None:
        self.is_interrupted = False
        """Whether frames that are missing now may be only delayed."""
        self._readings = readings
        self._alert: Alert | None = None
        self._catching_up_s = 0.0

    def tick(self, elapsed_s: float, tracks: Iterable[Track]) -> list[Alert]:
        """Call it before the tracks' own tick. Returns the alert, if it is raised or resolved."""
        live = []
        for track in tracks:
            if track.upload is None:
                if not track.idle_s and elapsed_s < LONGEST_PAUSE_S:
                    live = [track]
                    break
                live.append(track)
        flying = [track for track in live if track.is_flying]
        own_s = min((track.idle_s for track in live), default=inf)
        own = _Reading(own_s, [track.idle_s for track in flying], self._alert is not None)
        readings = self._readings.exchange(self, own)
        silent_s = min(reading.silent_s for reading in readings)
        cut_off_s = silent_s + LONGEST_PAUSE_S
        count = sum(idle_s < cut_off_s for each in readings for idle_s in each.flying_idle_s)
        has_alert = any(reading.has_alert for reading in readings)

        alerts = []
        if self._alert and silent_s < QUIET_S:
            message = "Frames are arriving again, after an outage of the feed"
            alerts.append(replace(self._alert, revision=2, withdrawn=True, message=message))
            self._alert = None
        is_out = count >= _FEWEST_AIRCRAFT and silent_s + elapsed_s >= LONGEST_PAUSE_S
        last = min(flying, key=lambda track: track.idle_s, default=None)
        if is_out and (alerts or not has_alert) and last and last.idle_s < cut_off_s:
            self._alert = _outage_alert(last, count)
            alerts.append(self._alert)
            self._readings.post(self, own._replace(has_alert=True))

        # When the feed returns, each aircraft gets the time of one burst to be heard.
        is_down = is_out or has_alert
        self._catching_up_s = LONGEST_PAUSE_S if is_down else self._catching_up_s - elapsed_s
        is_paused = silent_s > 0 and count >= _FEWEST_AIRCRAFT
        self.is_interrupted = is_paused or self._catching_up_s > 0
        return alerts

    def snapshot(self) -> dict[str, bytes]:
        return {"alert": msgspec.msgpack.encode(self._alert)} if self._alert else {}

    def restore(self, data: bytes) -> None:
        self._alert = msgspec.msgpack.decode(data, type=Alert)
        self._readings.post(self, _Reading(inf, [], has_alert=True))


def _outage_alert(last: Track, count: int) -> Alert:
    """It is named and dated by the last frame from an aircraft in flight."""
    id_ = record_id("alert", "feed_outage", last.tail, last.latest_t)
    message = f"Frames have stopped with {count:,} aircraft in flight: no landing is being checked"
    return standalone_alert(id_, None, last.latest_t, "feed_outage", 2, message, value=float(count))
