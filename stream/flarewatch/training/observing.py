"""Frames through the flight monitor, so that a model is trained on what it will be shown."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.analysis.run import OnFile, run_files
from flarewatch.flight.profiles import load_profiles
from flarewatch.recordings import ReadOptions
from flarewatch.records.base import Record
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import EARLY_WARNING, Alert, Landing, final_revisions
from flarewatch_models.landing.assessment import Assessment
from flarewatch_models.landing.history import TimeHistory

_shipped_profiles = cache(load_profiles)


class Observation(NamedTuple):
    """A landing as the monitor saw it."""

    landing: Landing
    alerts: list[Alert]
    """Those of the rules."""
    history: TimeHistory | None
    """None if too little was recorded to score it."""
    approach: TimeHistory | None
    """As it stood at 100 ft."""
    alert_ids: Sequence[str] = ()
    """Those of its alerts, and the two that any model would give it."""


class _Witness:
    """Stands in for a model, and keeps what it is shown.

    Each score is a ticket, so a record's final revision says which history it was made from.
    """

    version = "witness"
    threshold = 0.0
    early_threshold = 0.0

    def __init__(self, parameters: Sequence[str] | None) -> None:
        self.parameters = parameters
        self.shown: list[TimeHistory] = []

    def assess(self, histories: Sequence[TimeHistory]) -> list[Assessment]:
        first = len(self.shown)
        self.shown += histories
        return [Assessment(float(ticket)) for ticket in range(first, len(self.shown))]

    def assess_approaches(self, approaches: Sequence[TimeHistory]) -> list[Assessment]:
        return self.assess(approaches)

    def observations(self, revisions: Iterable[Record]) -> list[Observation]:
        landings, alerts, tickets = [], dict[str, list[Alert]](), {}
        ids = dict[str, list[str]]()
        for record in final_revisions(each for each in revisions if each.kind != "trace"):
            if isinstance(record, Landing):
                landings.append(record)
            elif isinstance(record, Alert):
                ids.setdefault(record.result_id, []).append(record.id)
                if record.code == EARLY_WARNING:
                    tickets[record.result_id] = record.value
                elif record.code != "abnormal_landing":
                    alerts.setdefault(record.result_id, []).append(record)
        return [
            Observation(
                landing,
                alerts.get(landing.id, []),
                self._redeem(landing.score),
                self._redeem(tickets.get(landing.id)),
                ids.get(landing.id, []),
            )
            for landing in landings
        ]

    def _redeem(self, ticket: float | None) -> TimeHistory | None:
        return None if ticket is None else self.shown[int(ticket)]


def observe(
    frames: Iterable[bytes], events: Iterable[bytes] = (), parameters: Sequence[str] | None = ()
) -> list[Observation]:
    """Every landing that a fresh monitor finds, in time order. None is every parameter."""
    witness = _Witness(parameters)
    monitor = FlightMonitor(witness, profiles=_shipped_profiles())
    for feed, records in ((Feed.EVENTS, events), (Feed.FRAMES, frames)):
        for record in records:
            monitor.feed(feed, record)
    monitor.finish()
    return witness.observations(monitor.drain())


def observe_files(
    paths: Sequence[Path], options: ReadOptions, on_file: OnFile
) -> list[Observation]:
    """Every landing in some recordings, with all its parameters."""
    witness = _Witness(None)
    return witness.observations(run_files(FlightMonitor(witness), paths, options, on_file))
