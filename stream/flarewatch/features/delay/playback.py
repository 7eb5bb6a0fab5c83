"""Departures and weather as the records that a live feed would have sent."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import inf

import msgspec

from flarewatch.features.delay.timetable import Departure
from flarewatch.records.delays import WEATHER_TOPIC, Weather
from flarewatch.records.events import FlightEvent
from flarewatch.records.inputs import Feed, InputRecord

_NOTICE_S = 6 * 3600


def as_lines(
    departures: Iterable[Departure], weather: Iterable[Weather], until_t: float = inf
) -> list[InputRecord]:
    """The records in order of sending, up to a moment. A schedule is sent six hours ahead."""
    sent: list[tuple[float, str, msgspec.Struct]] = [(w.t, WEATHER_TOPIC, w) for w in weather]
    sent += [(t, Feed.EVENTS, event) for each in departures for t, event in _events(each)]
    sent.sort(key=lambda each: each[0])
    return [
        InputRecord(feed, number, msgspec.json.encode(record))
        for number, (t, feed, record) in enumerate(sent, 1)
        if t <= until_t
    ]


def _events(departure: Departure) -> Iterator[tuple[float, FlightEvent]]:
    scheduled_t = departure.scheduled_t
    event = partial(
        FlightEvent, flight=departure.flight, origin=departure.origin, tail=departure.tail
    )
    plan = event(
        event="schedule",
        t=scheduled_t,
        destination=departure.destination,
        carrier=departure.carrier,
        arrival_t=departure.arrival_t,
    )
    yield scheduled_t - _NOTICE_S, plan
    if departure.off_block_t is None:
        # A history does not say when a flight was cancelled, and no feature reads it.
        yield scheduled_t - _NOTICE_S, event(event="cancellation", t=scheduled_t)
    # A movement must have a tail. One that is made up for this flight alone links it to no other.
    moved = partial(event, scheduled_t=scheduled_t)
    moved = partial(moved, tail=departure.tail or f"?{departure.flight}-{scheduled_t}")
    if (t := departure.off_block_t) is not None:
        yield t, moved(event="off_block", t=t)
    if (t := departure.take_off_t) is not None:
        yield t, moved(event="take_off", t=t)
    if (t := departure.on_block_t) is not None:
        yield t, moved(event="on_block", t=t, has_recorder=False)
