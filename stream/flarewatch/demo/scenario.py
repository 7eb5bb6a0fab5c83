"""What the demo plays when it is given no files. All of it is simulated."""

import heapq
from collections.abc import Iterator
from itertools import count

from flarewatch.recordings import read
from flarewatch.records.events import FlightEvent
from flarewatch.records.inputs import Feed, read_object
from flarewatch.records.outputs import encode
from flarewatch.simulation import DEMO_FLEET
from flarewatch.simulation.operations import departures, flights, fuel, history, reviews, stock
from flarewatch.topics.replay import ReplayRecord, as_recorded, shifted

_PUBLISHED = (Feed.RESULTS, Feed.ALERTS)
_TURNAROUND_S = 50 * 60
# A new aircraft has no status until it has sent a dozen.
_OPENING_FRAMES = 30
_SHUTTLES = 6
# No other simulated flight is of this type, so one landing, repeated, is no drift from them.
_SHUTTLE_TYPE = "B737"


class DemoScenario:
    """An airline's recent past, and eight arrivals that end at `now_t`: by default, as recorded."""

    def __init__(self, now_t: int | None = None) -> None:
        recorded = list(as_recorded(read(DEMO_FLEET)))
        last_t = max(int(record.t or 0) for record in recorded if record.feed == Feed.FRAMES)
        now_t = now_t or last_t
        self.arrivals = list(shifted(recorded, now_t - last_t))
        parts = (history, reviews, fuel, stock, departures, flights)
        records = as_recorded(line for part in parts for line in part.lines(now_t))
        # One key keeps months of results, sent in a moment, in their order.
        self.past = [c._replace(key=b"past") if c.feed in _PUBLISHED else c for c in records]
        self.supplied = {read_object(c.data)["id"] for c in self.past if c.feed in _PUBLISHED}
        """The ids of results that are played in, not worked out."""
        # The first arrival lands hard, and its inspection counts down to this.
        due = FlightEvent(event="schedule", t=now_t + _TURNAROUND_S, tail="SIM001", flight="SM201")
        self.past.append(ReplayRecord(due.t, Feed.EVENTS, b"SIM001", encode(due)))
        self.opening = [record for record in self.past if record.feed == Feed.FRAMES][
            :_OPENING_FRAMES
        ]
        """An aircraft at its gate, to show that there is a feed before the past floods in."""
        self.past = [record for record in self.past if record not in self.opening]


def shuttles(now_t: int) -> Iterator[ReplayRecord]:
    """Sound flights from gate to gate, without end. At `now_t` each is at a different stage."""
    return heapq.merge(
        *(_shuttle(n, now_t) for n in range(_SHUTTLES)), key=lambda record: record.t or 0
    )


def _shuttle(number: int, now_t: int) -> Iterator[ReplayRecord]:
    plan = flights.PLANS[number % len(flights.PLANS)]
    plan = plan._replace(tail=f"SIMS{number + 1}", flight=f"SM{number + 801}")
    frames, events = flights.fly(plan, now_t)
    flown = [*(event | {"type": _SHUTTLE_TYPE} for event in events), *frames]
    records = [
        ReplayRecord(
            r["t"], Feed.EVENTS if "event" in r else Feed.FRAMES, plan.tail.encode(), encode(r)
        )
        for r in sorted(flown, key=lambda record: record["t"])
    ]
    # The first is on its approach, so that a landing soon comes.
    for to_go_s in count(240 + number * len(frames) // (_SHUTTLES + 1), len(frames)):
        yield from shifted(records, to_go_s)
