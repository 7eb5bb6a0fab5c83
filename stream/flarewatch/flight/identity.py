"""Identifies the flight that a moment belongs to, from the flight events around it."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict

from flarewatch.records.events import FlightEvent

_LONGEST_FLIGHT_S = 24 * 3600
_LONGEST_TAXI_S = 2 * 3600


class Identity(TypedDict):
    """A flight's number, aircraft type and route."""

    flight: str | None
    type: str | None
    origin: str | None
    destination: str | None


def identify(
    events: Sequence[FlightEvent], t: float, since_t: float, flight: str | None, type_: str | None
) -> Identity:
    """The flight under way at `t`, given the events in time order and the labels in its frames.

    `since_t` is the aircraft's previous arrival: a departure before that was another flight's.
    """
    known = events[: bisect(events, t + _LONGEST_TAXI_S, key=time_of)]
    events = known[bisect(known, t - _LONGEST_FLIGHT_S, key=time_of) :]
    anchor = _anchor(events, t, max(since_t, t - _LONGEST_FLIGHT_S))
    flight = (anchor and anchor.flight) or flight
    same_flight = [e for e in events if flight and e.flight == flight]
    # One number can serve several legs, so the events nearest to this one's come first.
    same_flight.sort(key=lambda event: abs(event.t - (anchor.t if anchor else t)))
    sources = [anchor, *same_flight] if anchor else same_flight
    return Identity(
        flight=flight,
        type=_first(sources, "type") or type_ or _first(known[::-1], "type"),
        origin=_first(sources, "origin"),
        destination=_first(sources, "destination"),
    )


def identity_change_times(events: Iterable[FlightEvent]) -> Iterator[float]:
    """The only moments at which `identify` can change its answer."""
    for event in events:
        yield from (event.t - _LONGEST_TAXI_S, event.t, event.t + _LONGEST_FLIGHT_S)


def _anchor(events: Sequence[FlightEvent], t: float, since_t: float) -> FlightEvent | None:
    """The event that best names the flight. What happened outranks what was scheduled."""
    since_t = max([since_t, *(e.t for e in events if e.event == "on_block" and e.t < t)])
    leg = [event for event in events if since_t <= event.t <= t]
    departures = [e for e in reversed(leg) if e.event in ("off_block", "take_off")]
    arrivals = [e for e in events if e.event == "on_block" and t <= e.t <= t + _LONGEST_TAXI_S]
    cancelled = {(e.t, e.flight) for e in leg if e.event == "cancellation"}
    schedules = [e for e in leg if e.event == "schedule" and (e.t, e.flight) not in cancelled]
    # A late aircraft lands after its next flight was due out, so the earliest schedule is the one.
    candidates = [*departures, *arrivals[:1], *schedules]
    return next((e for e in candidates if e.flight), next(iter(candidates), None))


def time_of(event: FlightEvent) -> float:
    return event.t


def _first(events: Sequence[FlightEvent], field: str) -> str | None:
    return next((value for event in events if (value := getattr(event, field))), None)
