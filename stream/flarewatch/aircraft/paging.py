"""Paging of aircraft histories, which are large and needed only a few times a flight."""

from collections.abc import Mapping, MutableMapping

import msgspec

from flarewatch.aircraft.history.aircraft_history import AircraftHistory, HistorySummary
from flarewatch.aircraft.state import LIVE, AircraftState

_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(dict[str, bytes]).decode


class HistoryPager:
    """The pager that swaps a saved history for its summary, and brings it back on demand."""

    def __init__(self) -> None:
        self.archive: MutableMapping[str, bytes] = {}
        """The histories that are paged out, by tail. The worker puts a store on disk here."""

    def page_in(self, tail: str, aircraft: AircraftState) -> AircraftHistory:
        if isinstance(aircraft.history, HistorySummary):
            aircraft.history = AircraftHistory.restore(_unpack(self.archive.pop(tail)))
        return aircraft.history

    def page_out(self, tail: str, aircraft: AircraftState, saved: Mapping[str, bytes]) -> None:
        """Archive a history, given the parts that it was saved in, unless it is in use."""
        if aircraft.may_be_paged_out:
            parts = {name: part for name, part in saved.items() if name != LIVE}
            self.archive[tail], aircraft.history = _pack(parts), aircraft.summary

    def snapshot(self, tail: str, aircraft: AircraftState) -> dict[str, bytes]:
        if isinstance(aircraft.history, HistorySummary):
            return _unpack(self.archive[tail])
        return aircraft.history.snapshot()

    def take_changes(self, tail: str, aircraft: AircraftState) -> dict[str, bytes]:
        """The parts that the caller must save: none if the history is still paged out."""
        if isinstance(aircraft.history, HistorySummary):
            return {}
        parts = aircraft.history.snapshot()
        self.page_out(tail, aircraft, parts)
        return parts
