"""The flight monitor: frames, flight events and reviews in; results, traces and alerts out."""

from collections.abc import Iterable, Mapping, MutableMapping, Sequence

import msgspec

from flarewatch.aircraft.batch_analysis import Study, study_all
from flarewatch.aircraft.history.aircraft_history import Docket, Papers
from flarewatch.aircraft.history.episode_history import Logbook
from flarewatch.aircraft.outages import OUTAGE_KEY, OutageDetector, PartitionActivity
from flarewatch.aircraft.scoring import Scorer, extras_of
from flarewatch.aircraft.state import LIVE, Aircraft
from flarewatch.aircraft.tracking.events import Clip, Doubt, FuelNews, News
from flarewatch.aircraft.tracking.feeds import LONGEST_PAUSE_S, Waits
from flarewatch.aircraft.tracking.runs import follow_runs
from flarewatch.aircraft.tracking.track import Track
from flarewatch.engine.alerts import standalone_alert
from flarewatch.engine.monitor import Monitor, RecordFailure, SnapshotUpdate
from flarewatch.errors import BadRecordError, LateFrameError
from flarewatch.features.fuel.burns.fuel_history import Desk
from flarewatch.flight.profiles import Profiles, load_profiles
from flarewatch.records.base import Record
from flarewatch.records.events import FUEL_EVENTS, read_event
from flarewatch.records.frames import FrameHeader, read_header, second_of
from flarewatch.records.inputs import Feed, check_tail
from flarewatch.records.outputs import INSPECTION_CODES, Alert, FlightSummary, record_id
from flarewatch.records.reviews import read_review
from flarewatch.records.status import AircraftStatus
from flarewatch_models.climb.model import ClimbModel

DAY_S = 24 * 3600
MAX_AIRCRAFT = 200_000
# An event names a flight in the air at most this long after it, or before it.
_NAMING_S = 6 * 3600
_SAME_FLIGHT_S = 120
# With fewer frames than this from each aircraft, grouping them costs more than it saves.
_WORTH_GROUPING = 2
_FRAMES = Feed.FRAMES
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(dict[str, bytes]).decode


class FlightMonitor(Monitor):
    """Follows any number of aircraft, keyed by tail. With no scorer, landings have no score.

    `horizon_s` is how long a result can still be revised by an upload or a late event.
    `profiles` and `climb_model` are by default the shipped ones.
    Monitors that are given the same `readings` raise one alert between them for a feed outage.
    """

    state_version = 2
    volatile_parts = frozenset({LIVE})

    def __init__(
        self,
        scorer: Scorer | None,
        horizon_s: float = 7 * DAY_S,
        profiles: Profiles | None = None,
        climb_model: ClimbModel | None = None,
        readings: PartitionActivity | None = None,
    ) -> None:
        super().__init__()
        self.fleet: dict[str, Aircraft] = {}
        self.archive: MutableMapping[str, bytes] = {}
        """Papers that have been saved and are not in use. The worker keeps these on disk."""
        self.touchdown_wait_s: float = LONGEST_PAUSE_S
        self.duplicates = 0
        self.profiles = profiles or load_profiles()
        self.reads_extras = scorer is not None and extras_of(scorer) != []
        self._scorer = scorer
        self._climb_model = climb_model
        self._horizon_s = horizon_s
        self._outage = OutageDetector(readings or PartitionActivity())
        self._last_tracks: dict[str, Track] = {}
        """A short cut to each tail's last-used track: the long way misses the CPU's cache."""
        self._news: list[News] = []
        self._outputs: list[Record] = []

    def feed(self, feed: str, data: bytes) -> None:
        if feed != _FRAMES:
            return self._take_event(data) if feed == Feed.EVENTS else self._take_review(data)
        header = read_header(data)
        track = self._last_tracks.get(header.tail)
        if track is not None and track.follow(header, data, self._news):
            return self.changed.add(header.tail)
        return self._take_frame(header, data)

    def feed_all(
        self, feed: str, keys: Iterable[bytes | None], records: Sequence[bytes]
    ) -> list[RecordFailure]:
        """Each aircraft's unbroken run of frames goes first, and then the rest in their order."""
        if feed != _FRAMES or len(records) < _WORTH_GROUPING * len(self.fleet):
            return super().feed_all(feed, keys, records)
        moved, failures, rest = follow_runs(self._last_tracks, keys, records, self._news)
        self.changed.update(moved)
        return [*failures, *self._feed_each(feed, ((place, records[place]) for place in rest))]

    def key_of(self, feed: str, data: bytes) -> str:
        if feed == _FRAMES:
            return read_header(data).tail
        return (read_event(data) if feed == Feed.EVENTS else read_review(data)).tail or ""

    def tick(self, elapsed_s: float) -> None:
        self._digest()
        tracks = (track for aircraft in self.fleet.values() for track in aircraft.feeds.tracks)
        if alerts := self._outage.tick(elapsed_s, tracks):
            self.changed.add(OUTAGE_KEY)
            self._say(OUTAGE_KEY, [*alerts])
        waits = Waits(self._outage.is_interrupted, self.touchdown_wait_s)
        for tail, aircraft in self.fleet.items():
            if aircraft.tick(elapsed_s, self._news, waits):
                self.changed.add(tail)
                if not aircraft.feeds.tracks:
                    self._last_tracks.pop(tail, None)
        self._digest()
        for tail in [tail for tail, each in self.fleet.items() if each.age_s >= each.rests_until_s]:
            self._mind_papers(tail, self.fleet[tail])

    def finish(self) -> None:
        for aircraft in self.fleet.values():
            aircraft.feeds.finish(self._news)
        self._digest()
        for tail in self.fleet:
            self._check_arrivals(tail, list(self._logbook(tail).awaited))

    def drain(self) -> list[Record]:
        self._digest()
        outputs, self._outputs = self._outputs, []
        return outputs

    def snapshot(self, key: str) -> dict[str, bytes]:
        if (aircraft := self.fleet.get(key)) is None:
            return self._outage.snapshot() if key == OUTAGE_KEY else {}
        papers = aircraft.papers
        past = _unpack(self.archive[key]) if isinstance(papers, Docket) else papers.snapshot()
        return aircraft.snapshot_live() | past

    def update(self, key: str) -> SnapshotUpdate:
        """Papers that are saved can be filed away, and then cost no memory and no saving."""
        if (aircraft := self.fleet.get(key)) is None:
            return SnapshotUpdate(self.snapshot(key))
        if isinstance(aircraft.papers, Docket):
            return SnapshotUpdate(aircraft.snapshot_live(), is_whole=False)
        past = aircraft.papers.snapshot()
        self._file(key, aircraft, past)
        return SnapshotUpdate(aircraft.snapshot_live() | past)

    def restore(self, key: str, parts: Mapping[str, bytes], version: int) -> None:
        if key == OUTAGE_KEY:
            self._outage.restore(parts["alert"])
            return
        aircraft = self.fleet[key] = Aircraft.restore(parts)
        self._file(key, aircraft, {name: part for name, part in parts.items() if name != LIVE})
        if aircraft.feeds.tracks:
            self._last_tracks[key] = aircraft.feeds.tracks[-1]

    def take_statuses(self, now_t: float | None = None) -> list[AircraftStatus]:
        """The status of each aircraft with news. Uploads say nothing about the present.

        Given the wall clock's `now_t`, each says when its last frame arrived.
        """
        statuses, arrived_t = [], self.arrived_t.get(_FRAMES)
        for tail, aircraft in self.fleet.items():
            if (track := aircraft.feeds.live()) is None:
                continue
            if now_t is not None and aircraft.reporter.hear(track, now_t, arrived_t):
                self.changed.add(tail)
            status = aircraft.reporter.report(track, self._logbook, self.profiles)
            # One that was restored with no such time must not pass for just heard.
            if status and (now_t is None or status.heard_t or status.silent):
                statuses.append(status)
        return statuses

    def count_tracked(self) -> int:
        """How many aircraft have not been evicted for silence."""
        return sum(bool(aircraft.feeds.tracks) for aircraft in self.fleet.values())

    def count_unfinished(self) -> int:
        """How many tracks hold frames that may yet give a result."""
        return sum(t.is_unfinished for each in self.fleet.values() for t in each.feeds.tracks)

    def _mind_papers(self, tail: str, aircraft: Aircraft) -> None:
        """Do what has come due: forgetting, giving up on a landing, escalating."""
        docket, past_s = aircraft.docket, aircraft.age_s - self._horizon_s
        if docket.oldest_s < past_s:
            self._papers(tail).forget_before(past_s)
        if overdue := aircraft.overdue_arrivals(self._outage.is_interrupted):
            self._check_arrivals(tail, overdue)
        if docket.due_t <= aircraft.now_t or docket.due_s <= aircraft.age_s:
            self._say(tail, self._logbook(tail).escalate(aircraft.now_t, aircraft.age_s))
        if aircraft.has_deadline:
            self.changed.add(tail)
        if not aircraft.feeds.tracks and aircraft.age_s > aircraft.forgotten_s(self._horizon_s):
            self._papers(tail)
            del self.fleet[tail]
        aircraft.plan_rest(self._horizon_s)

    def _digest(self) -> None:
        """Study the clips that have been cut, scoring their landings in one batch."""
        news, self._news = self._news, []
        cuts = [each.cut for each in news if isinstance(each, Clip)]
        studies = iter(study_all(cuts, self.profiles.normal_ranges, self._scorer))
        for each in news:
            if isinstance(each, Clip):
                self._note_study(each, next(studies))
            elif isinstance(each, Doubt):
                self._say(each.tail, self._logbook(each.tail).note_doubt(each, self.profiles))
            elif isinstance(each, FuelNews):
                fuel, age_s = self._papers(each.tail).fuel, self.fleet[each.tail].age_s
                self._say(each.tail, fuel.note(each.account, age_s, self._desk(each.tail)))
            else:
                logbook = self._logbook(each.tail)
                self._say(each.tail, [*logbook.notices.note_break(each, logbook.reviewed)])

    def _note_study(self, clip: Clip, study: Study) -> None:
        tail, cut, aircraft = clip.tail, clip.cut, self.fleet[clip.tail]
        if study.findings is not None:
            logbook = self._logbook(tail)
            self._say(tail, logbook.note_clip(clip, study.findings, aircraft.age_s, self.profiles))
        t = cut.contact_t if clip.upload is None else None
        if t is not None and aircraft.feeds.has_rival_landings(t, cut.end_t):
            doubt = Doubt(tail, None, t, cut.end_t)
            self._say(tail, self._logbook(tail).note_doubt(doubt, self.profiles))
        if study.failure is not None:
            id_ = record_id("alert", tail, "failed", cut.opened_t)
            message = f"Cannot assess this {cut.episode}: its analysis failed: {study.failure!r}"
            alert = standalone_alert(id_, tail, cut.opened_t, "analysis_failed", 2, message)
            logbook = self._logbook(tail)
            self._say(tail, [*logbook.notices.say(alert, logbook.reviewed)])

    def _take_frame(self, header: FrameHeader, data: bytes) -> None:
        tail, t = header.tail, second_of(header)
        aircraft = self.fleet.get(tail) or self._enrol(tail)
        if header.upload is not None and t <= aircraft.docket.forgotten_t:
            raise LateFrameError("late: this upload is older than the horizon for revisions")
        # Even a frame that is late, or seems a duplicate, tells something of the feed's clock.
        self.changed.add(tail)
        if aircraft.feeds.take(t, header, data, self._news):
            self._last_tracks[tail] = aircraft.feeds.tracks[-1]
        else:
            self.duplicates += 1

    def _take_event(self, data: bytes) -> None:
        event = read_event(data)
        if event.tail is None:
            return
        aircraft = self._hear(event.tail)
        tail, papers = event.tail, self._papers(event.tail)
        self._say(tail, papers.logbook.note_event(event, aircraft.age_s, self.profiles))
        if papers.fuel.sheets and event.event not in FUEL_EVENTS:
            self._say(tail, papers.fuel.rename(event.t, _NAMING_S, self._desk(tail)))

    def _take_review(self, data: bytes) -> None:
        review = read_review(data)
        if review.tail is None:
            return
        self._hear(review.tail)
        logbook = self._logbook(review.tail)
        self._say(review.tail, logbook.note_review(review.alert_id, self.profiles))

    def _check_arrivals(self, tail: str, times: list[float]) -> None:
        age_s = self.fleet[tail].age_s
        self._say(tail, self._logbook(tail).check_arrivals(times, age_s, self.profiles))

    def _papers(self, tail: str) -> Papers:
        """An aircraft's papers, which from now count as changed."""
        aircraft = self.fleet[tail]
        if isinstance(aircraft.papers, Docket):
            aircraft.papers = Papers.restore(_unpack(self.archive.pop(tail)))
        aircraft.reporter.naming, aircraft.rests_until_s = None, 0.0
        self.changed.add(tail)
        return aircraft.papers

    def _logbook(self, tail: str) -> Logbook:
        return self._papers(tail).logbook

    def _file(self, tail: str, aircraft: Aircraft, past: Mapping[str, bytes]) -> None:
        if aircraft.may_be_filed:
            self.archive[tail], aircraft.papers = _pack(past), aircraft.docket

    def _hear(self, tail: str) -> Aircraft:
        aircraft = self.fleet.get(tail) or self._enrol(tail)
        aircraft.heard_s = aircraft.age_s
        return aircraft

    def _enrol(self, tail: str) -> Aircraft:
        check_tail(tail)
        self.claim(tail)
        if len(self.fleet) >= MAX_AIRCRAFT:
            raise BadRecordError(f"too many aircraft: the limit is {MAX_AIRCRAFT:,} a partition")
        aircraft = self.fleet[tail] = Aircraft(Papers(Logbook(tail)))
        return aircraft

    def _say(self, tail: str, outputs: list[Record]) -> None:
        if outputs:
            self._outputs += outputs
            self.emitting_keys.add(tail)
        for output in outputs:
            if type(output) is Alert and output.code in INSPECTION_CODES:
                aircraft = self.fleet[tail]
                is_live = any(
                    t.upload is None and t.latest_t >= output.t - 1 for t in aircraft.feeds.tracks
                )
                self._logbook(tail).start_clock(output, aircraft.age_s, is_live)
            if type(output) is FlightSummary and (fuel := self._papers(tail).fuel).sheets:
                t = output.takeoff_t or output.landing_t or output.t
                self._outputs += fuel.rename(t, _SAME_FLIGHT_S, self._desk(tail))

    def _desk(self, tail: str) -> Desk:
        return Desk(self._logbook(tail), self.profiles, self._climb_model)
