"""The features from other flights' delays: by airport, carrier, route and the past week."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flarewatch.features.delay.event_index import EventIndex, pair_codes, ratio
from flarewatch.features.delay.timetable import Timetable
from flarewatch.flight.series import Floats
from flarewatch_models.arrays import Flags, Indices

HOUR_S = 3600
DAY_S = 24 * HOUR_S

_LATE_S = 15 * 60
# One aircraft that is ten hours late says little more about the rest than one that is three.
_LONGEST_S = 3 * HOUR_S
# A mean of delays cut off here follows the usual flight, not the worst.
_USUAL_S = (-10 * 60, 30 * 60)

Columns = Iterator[tuple[str, Floats]]


class FeatureQuery(NamedTuple):
    """Departures, each with the moment for which its features are wanted."""

    table: Timetable
    rows: Indices
    now_t: Floats
    is_reporting: Flags
    """Whether the airport reports departures. If not, none of its flights counts as overdue."""


class _FlightGroup(NamedTuple):
    """Flights that tend to be late together, and over how many hours to take each measure."""

    subject: str
    members: Indices
    mean_h: tuple[int, ...] = ()
    usual_h: tuple[int, ...] = ()
    late_h: tuple[int, ...] = ()
    arrival_h: tuple[int, ...] = ()


def traffic(query: FeatureQuery) -> Columns:
    for group in _groups(query.table):
        yield from _delays(query, group)
        if not group.subject.startswith("history"):
            yield from _queue(query, group)


def _groups(table: Timetable) -> list[_FlightGroup]:
    station = pair_codes(table.origin, table.carrier)
    route = pair_codes(station, table.destination)
    hour = (table.local_t % DAY_S // HOUR_S).astype(np.intp)
    # Storms close the routes out of an airport one direction at a time.
    sector = (np.nan_to_num(table.bearing_deg, nan=360) // 45).astype(np.intp)
    return [
        _FlightGroup("airport", table.origin, (3,), (1, 24), (1, 3)),
        _FlightGroup("airport_all", np.zeros_like(table.origin), (3,), (), (1,)),
        _FlightGroup("carrier", table.carrier, (4,), (3, 24), (2,), (4,)),
        _FlightGroup("carrier_here", station, (1, 3, 24), (2,), (2,)),
        _FlightGroup("destination", table.destination, (6,), (2,), (3,), (4,)),
        _FlightGroup("destination_sector", pair_codes(table.origin, sector), (2,)),
        _FlightGroup("history_flight", pair_codes(table.origin, table.flight), (30, 180), (180,)),
        _FlightGroup("history_hour", pair_codes(route, hour), (), (180,)),
        _FlightGroup("history_slot", pair_codes(station, hour // 3), (180,), (180,)),
        _FlightGroup("history_route", route, (6,), (180,)),
    ]


def _delays(query: FeatureQuery, group: _FlightGroup) -> Columns:
    table, rows, now_t, is_reporting = query
    longest_s = (-HOUR_S, _LONGEST_S)
    arrival_s = (table.on_block_t - table.arrival_t).clip(*longest_s)
    # A quarter of an hour after it fell due, a flight is known to be late, gone or not.
    late_t = table.due_t + _LATE_S
    is_late = (table.left_t >= late_t).astype(float)
    for name, times_t, values, hours, scale in (
        ("delay_{}h_min", table.left_t, table.delay_s.clip(*longest_s), group.mean_h, 60),
        ("usual_{}h_min", table.left_t, table.delay_s.clip(*_USUAL_S), group.usual_h, 60),
        ("arrival_{}h_min", table.on_block_t, arrival_s, group.arrival_h, 60),
        ("late_{}h_share", late_t, is_late, group.late_h, np.where(is_reporting, 1, np.nan)),
    ):
        if hours:
            index = EventIndex(group.members, times_t)
            for span_h in hours:
                mean = index.mean(values, group.members[rows], now_t - span_h * HOUR_S, now_t)
                yield f"{group.subject}_{name.format(span_h)}", mean / scale


def _queue(query: FeatureQuery, group: _FlightGroup) -> Columns:
    """The flights that fell due in the last three hours and have not left."""
    table, rows, now_t, is_reporting = query
    own = group.members[rows]
    until_t = table.left_t.clip(table.due_t, table.due_t + _LONGEST_S)
    joined, gone = EventIndex(group.members, table.due_t), EventIndex(group.members, until_t)
    ins, outs = joined.before(own, now_t), gone.before(own, now_t)
    waiting = np.where(is_reporting, ins - outs, np.nan)
    due_sum_t = joined.cumulative_sum(table.due_t)[ins] - gone.cumulative_sum(table.due_t)[outs]
    due = joined.count(own, now_t - _LONGEST_S, now_t)
    yield f"{group.subject}_overdue", waiting
    yield f"{group.subject}_overdue_share", ratio(waiting, due)
    yield f"{group.subject}_overdue_min", ratio(waiting * now_t - due_sum_t, waiting) / 60
