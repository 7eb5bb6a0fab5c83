"""Matching of on-blocks and pilots' reports with the landings that were recorded."""

from collections.abc import Iterable, Sequence

from flarewatch.aircraft.history.entries import EpisodeEntry
from flarewatch.records.events import FlightEvent

GRACE_S = 120
"""How long an on-block waits for its landing's frames."""
TAXI_S = 3 * 3600
"""The longest time from a landing to its on-block."""
REPORT_S = 12 * 3600
"""The longest time from a landing to a pilot's report of it."""
# Operations systems round to the minute, and their clocks are not the recorder's.
_SLACK_S = 120
_SHORTEST_LEG_S = 20 * 60


def is_hard_landing_report(event: FlightEvent) -> bool:
    if event.event != "pilot_report" or not event.report:
        return False
    return event.report.lower().replace("-", " ").replace("_", " ").split() == ["hard", "landing"]


def is_accounted_for(
    on_block_t: float, events: Sequence[FlightEvent], entries: Iterable[EpisodeEntry]
) -> bool:
    """Whether frames show how the leg that ended at this on-block came to a stop."""
    since_t = on_block_t - TAXI_S
    for event in events:
        if event.event in ("off_block", "take_off") and event.t < on_block_t:
            since_t = max(since_t, event.t - _SLACK_S)
        # A second on-block soon after the first is a correction, or a tow.
        elif event.event == "on_block" and event.t < on_block_t - _SHORTEST_LEG_S:
            since_t = max(since_t, event.t)
    leg = [e for e in entries if e.outcome and since_t <= e.t <= on_block_t + _SLACK_S]
    outcomes = [entry.outcome for entry in leg if entry.episode != "unrecorded"]
    return "full_stop" in outcomes or outcomes[-1:] == ["rejected"]


def reported_landing(
    report: FlightEvent, landings: Iterable[tuple[EpisodeEntry, str | None]]
) -> EpisodeEntry | None:
    """The last landing before the report; if that names a flight, the last of that flight."""
    before = [pair for pair in landings if -_SLACK_S <= report.t - pair[0].t <= REPORT_S]
    named = [pair for pair in before if report.flight and pair[1] == report.flight]
    return (named or before)[-1][0] if before else None
