"""One aircraft's recent flights, as far as fuel goes. Each is packed into a few hundred bytes."""

import struct
from math import inf

import msgspec

from flarewatch.aircraft.history.episode_history import MAX_ENTRIES, Logbook
from flarewatch.features.climb.history import ClimbHistory, shipped_model
from flarewatch.features.fuel.burns.flight_entry import LONGEST_SILENCE_S, Names, Sheet
from flarewatch.features.fuel.in_flight.summaries import FuelSummary
from flarewatch.flight.profiles import Profiles
from flarewatch.records.base import Record
from flarewatch_models.climb.model import ClimbModel

_INDEX = struct.Struct("<qqf")
"""Before each sheet: when it was airborne, and the aircraft's count of ticks when first seen."""
_BASELINE_FLIGHTS = 200
_SLACK_S = 60

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Sheet).decode


class Desk(msgspec.Struct, frozen=True):
    """What the book consults. With no model, the shipped one is loaded at the first climb."""

    logbook: Logbook
    profiles: Profiles
    model: ClimbModel | None


class FuelBook(msgspec.Struct, gc=False):
    sheets: tuple[bytes, ...] = ()
    """In the order first seen."""
    climbs: ClimbHistory = msgspec.field(default_factory=ClimbHistory)
    level: float = 0.0
    """The mean over its flights of flow against the engine prior's, and below, their number."""
    levels: int = 0

    def note(self, account: FuelSummary, age_s: float, desk: Desk) -> list[Record]:
        """A flight seen again, in an upload or with more frames, keeps its ids."""
        near = self._near(*account.airborne, LONGEST_SILENCE_S)
        place = max(near, key=lambda each: near[each].overlap_s(account), default=None)
        if place is None or near[place].overlap_s(account) <= 0:
            place = next((each for each in reversed(near) if near[each].adjoins(account)), None)
        if place is None:
            if len(self.sheets) >= MAX_ENTRIES:
                # An upload of the flight that goes is then rejected, and not counted twice.
                down_t = float(_INDEX.unpack_from(self.sheets[0])[1])
                desk.logbook.forgotten_t = max(desk.logbook.forgotten_t, down_t)
            self.sheets = (*self.sheets[1 - MAX_ENTRIES :], _INDEX.pack(0, 0, age_s))
            return self._edit(len(self.sheets) - 1, Sheet(account.first.t), account, desk)
        return self._edit(place, near[place], account, desk)

    def rename(self, t: float, reach_s: float, desk: Desk) -> list[Record]:
        """More is known of the flights around a moment."""
        return [
            output
            for place, sheet in self._near(t, t, reach_s).items()
            if _names_of(sheet, desk) != sheet.names
            for output in self._edit(place, sheet, None, desk)
        ]

    @property
    def oldest_s(self) -> float:
        return float(_INDEX.unpack_from(self.sheets[0])[2]) if self.sheets else inf

    def forget_before(self, age_s: float) -> None:
        self.sheets = tuple(each for each in self.sheets if _INDEX.unpack_from(each)[2] >= age_s)

    def _near(self, start_t: float, end_t: float, reach_s: float) -> dict[int, Sheet]:
        spans = enumerate(map(_INDEX.unpack_from, self.sheets))
        return {
            place: _decode(self.sheets[place][_INDEX.size :])
            for place, (up_t, down_t, _) in spans
            if up_t - reach_s <= end_t and start_t <= down_t + reach_s
        }

    def _edit(
        self, place: int, sheet: Sheet, account: FuelSummary | None, desk: Desk
    ) -> list[Record]:
        logbook, tail = desk.logbook, desk.logbook.tail
        before, old_climb = sheet.records(tail), sheet.climb(tail)
        if account is not None:
            self._absorb(sheet, account)
        sheet.names = _names_of(sheet, desk)
        alerts: list[Record] = []
        if (climb := sheet.climb(tail)) != old_climb and (either := climb or old_climb):
            model = desk.model or shipped_model()
            history = self.climbs.packed
            sheet.verdict = self.climbs.judge(sheet.key_t, climb, model)
            is_news = self.climbs.packed != history
            if is_news and (alert := self.climbs.review(sheet.key_t, either, model)):
                alerts += logbook.notices.say(alert, logbook.reviewed)
        changes = sheet.changes(tail, before)
        noted_s = _INDEX.unpack_from(self.sheets[place])[2]
        packed = _INDEX.pack(*sheet.airborne, noted_s) + _encode(sheet)
        self.sheets = (*self.sheets[:place], packed, *self.sheets[place + 1 :])
        return [*changes, *alerts]

    def _absorb(self, sheet: Sheet, account: FuelSummary) -> None:
        """A flight is compared with the tail's earlier ones, and only then joins them."""
        had_level = any(part.level is not None for part in sheet.parts)
        sheet.absorb(account)
        if not had_level and (level := sheet.parts[-1].level) is not None:
            sheet.baseline = self.level if self.levels else None
            self.levels = min(self.levels + 1, _BASELINE_FLIGHTS)
            self.level += (level - self.level) / self.levels


def _names_of(sheet: Sheet, desk: Desk) -> Names:
    """Those of its `flight` record. One that began in mid-air has none until it lands."""
    up_t, down_t = sheet.airborne
    for each in reversed(desk.logbook.flights.values()):
        t = each.takeoff_t or each.landing_t or each.t
        if up_t - _SLACK_S <= t <= down_t + _SLACK_S and not each.withdrawn:
            return Names(each.flight, each.type, each.origin, each.destination, each.id)
    if sheet.names.flight_id and sheet.names.flight_id not in desk.logbook.flights:
        return sheet.names
    part = sheet.parts[0]
    return Names(
        **desk.logbook.identity_at((up_t + down_t) / 2, part.flight, part.type, desk.profiles)
    )
