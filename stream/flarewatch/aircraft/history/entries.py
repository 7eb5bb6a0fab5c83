"""One episode in an aircraft's logbook: who saw it, what was measured, and what has been said."""

import zlib
from collections.abc import Collection
from hashlib import blake2b
from math import inf
from typing import Literal

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.history.results import EpisodeContext, Result, ResultBuilder, whole_of
from flarewatch.aircraft.segment_analysis import Findings
from flarewatch.aircraft.tracking.events import Clip
from flarewatch.engine.publisher import revise, withdraw
from flarewatch.features.landing.arrival import MeasuredLanding
from flarewatch.features.landing.inspection import recording_doubt
from flarewatch.flight.measurements import FlightPart
from flarewatch.flight.profiles import Profiles
from flarewatch.flight.sections import EpisodeOutcome, Section
from flarewatch.flight.segments import Episode
from flarewatch.records.base import Record
from flarewatch.records.outputs import INSPECTION_CODES, Alert, Trace, encode, record_id

# Two recorders' clocks differ by a few seconds, while two episodes of a kind lie further apart.
_CLOCK_SLACK_S = 10

_Source = tuple[str | None, int]
"""An upload, or the live feed, and the second at which the episode opened in it."""


class Sighting(msgspec.Struct, array_like=True, gc=False):
    upload: str | None
    opened_t: int
    end_t: int


class _Kept(msgspec.Struct, array_like=True, gc=False):
    source: _Source
    merit: list[float]
    section: Section


class Page(msgspec.Struct):
    """The bulk of an entry. It is seldom needed again, so it is kept compressed."""

    kept: dict[FlightPart, _Kept] = {}
    said: dict[str, Result | Alert] = {}
    trace: tuple[int, bytes] = (0, b"")
    """The revision and a digest of the trace last published."""

    def whole(self) -> tuple[FlightPart, Section]:
        return whole_of({part: kept.section for part, kept in self.kept.items()})


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    episode: Episode | Literal["unrecorded"]
    noted_s: float
    """The aircraft's count of ticks when it was first seen."""
    t: float
    sightings: list[Sighting] = []
    flight: str | None = None
    type: str | None = None
    outcome: EpisodeOutcome | None = None
    is_guess: bool = False
    """A landing known only from frames on the ground after a gap."""
    flight_id: str | None = None
    context: EpisodeContext | None = None
    """What it was last judged in; None if it must be judged again."""
    result_id: str | None = None
    is_assessed: bool = False
    alert_ids: list[str] = []
    open_inspections: list[Alert] = []
    packed: bytes = b""

    @property
    def is_landing(self) -> bool:
        return self.outcome in ("full_stop", "touch_and_go")

    def open(self) -> Page:
        if not self.packed:
            return Page()
        return msgspec.msgpack.decode(zlib.decompress(self.packed), type=Page)

    def overlap_s(self, clip: Clip) -> float:
        """How well a clip fits this episode. It is of another one if this is negative."""
        cut, best_s = clip.cut, -inf
        for seen in self.sightings if cut.episode == self.episode else ():
            shared_s = min(seen.end_t, cut.end_t) - max(seen.opened_t, cut.opened_t)
            if seen.upload == clip.upload:
                if seen.opened_t == cut.opened_t:
                    return inf
                if shared_s <= 0:
                    return -inf
            best_s = max(best_s, shared_s + _CLOCK_SLACK_S)
        return best_s

    def absorb(self, page: Page, clip: Clip, findings: Findings) -> list[Record]:
        """Keep the better of each part. Returns the trace, if there is a new one."""
        cut, outputs = clip.cut, []
        source = (clip.upload, cut.opened_t)
        self.sightings = [s for s in self.sightings if (s.upload, s.opened_t) != source]
        self.sightings.append(Sighting(*source, cut.end_t))
        self.flight, self.type = clip.flight or self.flight, clip.type or self.type
        for part, section in findings.sections.items():
            old = page.kept.get(part)
            if section is None:
                if old and old.source == source:
                    del page.kept[part]
                continue
            new = _Kept(source, _merit(section, clip, findings.arrival), section)
            if old is None or old.source == source or _is_better(new, old):
                page.kept[part] = new
                if part == "landing" and findings.arrival:
                    outputs += self._trace(page, clip.tail, findings.arrival)
        self.take_stock(page)
        return outputs

    def take_stock(self, page: Page) -> None:
        """Bring what is known without opening the page up to date."""
        _, whole = page.whole()
        self.t, self.outcome, self.context = whole.t or self.t, whole.outcome, None
        self.is_guess = bool(whole.touchdown and not whole.touchdown.cues)

    def publish(
        self,
        page: Page,
        tail: str,
        context: EpisodeContext,
        reviewed: Collection[str],
        profiles: Profiles,
    ) -> list[Record]:
        """Judge the episode, and close the page. Returns whatever has changed."""
        result, alerts = self._word(page, tail, context, profiles)
        alerts = [replace(alert, acknowledged=alert.id in reviewed) for alert in alerts]
        records: list[Result | Alert] = [result, *alerts] if result else [*alerts]
        outputs: list[Record] = [new for record in records for new in revise(page.said, record)]
        outputs += withdraw(page.said, page.said.keys() - {record.id for record in records})

        self.context, self.result_id = context, result.id if result else None
        self.is_assessed = bool(alerts and not self.is_guess) or bool(
            result and len(result.unassessed) < len(result.limits)
        )
        self.alert_ids = [alert.id for alert in alerts]
        self.open_inspections = [alert for alert in alerts if alert.code in INSPECTION_CODES]
        self.packed = zlib.compress(msgspec.msgpack.encode(page), 1)
        return outputs

    def _word(
        self, page: Page, tail: str, context: EpisodeContext, profiles: Profiles
    ) -> tuple[Result | None, list[Alert]]:
        if context.is_superseded:
            return None, []
        if self.episode != "unrecorded":
            if (landing := page.kept.get("landing")) and landing.source[0] not in context.doubted:
                context = replace(context, doubted=())
            return ResultBuilder(self.id, tail, *page.whole(), context, profiles).records()
        whole = Section(self.t, outcome="full_stop")
        whole.degraded = ["no landing was recorded: the time is that of on-block"]
        return ResultBuilder(self.id, tail, "landing", whole, context, profiles).unrecorded()

    def _trace(self, page: Page, tail: str, arrival: MeasuredLanding) -> list[Record]:
        landing_id = record_id("landing", self.id)
        steps: dict[str, list[float | None]] = {
            name: [value if value == value else None for value in values.tolist()]
            for name, values in arrival.window.items()
        }
        t, (revision, said_digest) = arrival.section.t, page.trace
        digest = blake2b(encode((t, steps)), digest_size=8).digest()
        if digest == said_digest:
            return []
        page.trace = (revision + 1, digest)
        trace_id = record_id("trace", landing_id)
        return [
            Trace(
                id=trace_id,
                revision=revision + 1,
                t=t,
                tail=tail,
                result_id=landing_id,
                steps=steps,
            )
        ]


def _is_better(new: _Kept, old: _Kept) -> bool:
    """One feed gives two landings at one time only if its clock went back. Neither is a copy."""
    new_g, old_g = (each.section.values.get("peak_g", 0) for each in (new, old))
    is_rival = new.source[0] == old.source[0] and new_g != old_g
    return new_g > old_g if is_rival else new.merit > old.merit


def _merit(section: Section, clip: Clip, arrival: MeasuredLanding | None) -> list[float]:
    """Which of two recordings of a part to believe. An upload wins a tie."""
    is_upload, touch = clip.upload is not None, section.touchdown
    if touch is None:
        return [float(len(section.values) - len(section.incomplete)), float(is_upload)]
    is_sound = recording_doubt(section, inf) is None
    # Each of two poor recordings gives a lower bound on the peak, so the higher is nearer to it.
    bound_g = 0 if is_sound else section.values.get("peak_g", 0)
    frame_count = arrival.frame_count if arrival else 0
    return [*map(float, (bool(touch.cues), is_sound, bound_g, is_upload, frame_count))]
