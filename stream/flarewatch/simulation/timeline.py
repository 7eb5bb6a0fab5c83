"""Overlapping flights as one stream of JSON Lines."""

import heapq
from collections.abc import Iterable, Iterator

from flarewatch.simulation.flights import SimulatedFlight


def in_time_order(flights: Iterable[SimulatedFlight]) -> Iterator[bytes]:
    """Merge flights that come in order of their start. Only those in the air are held."""
    waiting: list[tuple[float, int, bytes]] = []
    for place, flight in enumerate(flights):
        lines = flight.lines()
        while waiting and waiting[0][0] < lines[0][0]:
            yield heapq.heappop(waiting)[2] + b"\n"
        for t, data in lines:
            heapq.heappush(waiting, (t, place, data))
    for _, _, data in sorted(waiting):
        yield data + b"\n"
