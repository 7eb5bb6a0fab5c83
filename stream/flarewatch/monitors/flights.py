"""The flight monitor: frames and flight events in; landings, traces and alerts out."""

from collections.abc import Mapping

from flarewatch.errors import BadRecordError, LateFrameError
from flarewatch.flight.arrival import study
from flarewatch.flight.track import Clip
from flarewatch.monitors.aircraft import Aircraft
from flarewatch.monitors.base import Monitor
from flarewatch.monitors.landings import Scorer, describe, score_arrivals
from flarewatch.records.events import read_event
from flarewatch.records.frames import read_glance, second_of
from flarewatch.records.inputs import Feed, check_tail
from flarewatch.records.outputs import Output
from flarewatch.records.status import AircraftStatus

DAY_S = 24 * 3600
MAX_AIRCRAFT = 200_000
_FRAMES = Feed.FRAMES


class FlightMonitor(Monitor):
    """Follows any number of aircraft, keyed by tail. With no scorer, landings have no score.

    `horizon_s` is how long a landing can still be revised by an upload or a late event.
    """

    state_version = 1

    def __init__(self, scorer: Scorer | None, horizon_s: float = 7 * DAY_S) -> None:
        super().__init__()
        self.fleet: dict[str, Aircraft] = {}
        self.duplicates = 0
        self._scorer = scorer
        self._horizon_s = horizon_s
        self._clips: list[Clip] = []
        self._outputs: list[Output] = []

    def feed(self, feed: Feed, data: bytes) -> None:
        if feed is not _FRAMES:
            return self._take_event(data)
        glance = read_glance(data)
        tail, t = glance.tail, second_of(glance)
        aircraft = self.fleet.get(tail) or self._enrol(tail)
        if glance.upload is not None and t <= aircraft.logbook.forgotten_t:
            raise LateFrameError("late: this upload is older than the horizon for revisions")
        if aircraft.feeds.take(t, glance, data, self._clips):
            self.changed.add(tail)
        else:
            self.duplicates += 1
        return None

    def key_of(self, feed: Feed, data: bytes) -> str:
        return read_glance(data).tail if feed is _FRAMES else read_event(data).tail

    def tick(self, elapsed_s: float) -> None:
        for tail, aircraft in list(self.fleet.items()):
            if aircraft.tick(elapsed_s, self._horizon_s, self._clips):
                self.changed.add(tail)
                if aircraft.is_forgotten(self._horizon_s):
                    del self.fleet[tail]

    def finish(self) -> None:
        for tail, aircraft in self.fleet.items():
            aircraft.feeds.finish(self._clips)
            self.changed.add(tail)

    def drain(self) -> list[Output]:
        arrivals = [arrival for clip in self._clips if (arrival := study(clip))]
        self._clips.clear()
        for arrival, score in zip(arrivals, score_arrivals(arrivals, self._scorer), strict=True):
            aircraft = self.fleet[arrival.clip.tail]
            landing = describe(arrival, score, self._scorer)
            self._say(landing.tail, aircraft.logbook.note_landing(arrival, landing, aircraft.age_s))
        outputs, self._outputs = self._outputs, []
        return outputs

    def snapshot(self, key: str) -> dict[str, bytes]:
        return self.fleet[key].snapshot() if key in self.fleet else {}

    def restore(self, key: str, parts: Mapping[str, bytes], version: int) -> None:
        self.fleet[key] = Aircraft.restore(parts)

    def take_statuses(self) -> list[AircraftStatus]:
        """The status of each aircraft for which there is news since the last call."""
        return [status for aircraft in self.fleet.values() if (status := aircraft.take_status())]

    def count_tracked(self) -> int:
        """How many aircraft have not been evicted for silence."""
        return sum(bool(aircraft.feeds.tracks) for aircraft in self.fleet.values())

    def count_unfinished(self) -> int:
        """How many tracks hold frames that may yet give a result."""
        return sum(t.is_unfinished for each in self.fleet.values() for t in each.feeds.tracks)

    def _take_event(self, data: bytes) -> None:
        event = read_event(data)
        aircraft = self.fleet.get(event.tail) or self._enrol(event.tail)
        aircraft.heard_s = aircraft.age_s
        self._say(event.tail, aircraft.logbook.note_event(event))

    def _enrol(self, tail: str) -> Aircraft:
        check_tail(tail)
        self.claim(tail)
        if len(self.fleet) >= MAX_AIRCRAFT:
            raise BadRecordError(f"too many aircraft: the limit is {MAX_AIRCRAFT:,} a partition")
        aircraft = self.fleet[tail] = Aircraft()
        return aircraft

    def _say(self, tail: str, outputs: list[Output]) -> None:
        self.changed.add(tail)
        if outputs:
            self._outputs += outputs
            self.spoke.add(tail)
