"""The flight monitor's cost on whole flights: python -m benchmarks.monitor RECORDING...

Time is compared with a full typed decode in the same run. Memory is averaged over each flight.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.recordings import read
from flarewatch.records.frames import read_frame
from flarewatch.records.inputs import Feed

Flights = list[list[bytes]]


def monitor(flights: Flights) -> None:
    for frames in flights:
        flight_monitor, feed = FlightMonitor(None), Feed.FRAMES
        for frame in frames:
            flight_monitor.feed(feed, frame)
        flight_monitor.finish()
        flight_monitor.drain()


def decode(flights: Flights) -> None:
    for frames in flights:
        for frame in frames:
            read_frame(frame)


def us_a_frame(work: Callable[[Flights], None], flights: Flights) -> float:
    times = []
    for _ in range(7):
        start = time.process_time()
        work(flights)
        times.append(time.process_time() - start)
    return 1e6 * min(times) / sum(map(len, flights))


def sizes(frames: list[bytes]) -> NDArray[np.int64]:
    """The bytes held, and the bytes of a checkpoint, every tenth second."""
    flight_monitor, table = FlightMonitor(None), np.zeros((len(frames) // 10 + 1, 2), np.int64)
    tracemalloc.start()
    for number, frame in enumerate(frames, 1):
        # A copy, as a frame from Kafka is memory that only the monitor holds.
        flight_monitor.feed(Feed.FRAMES, bytes(bytearray(frame)))
        flight_monitor.drain()
        if number % 10 == 0:
            snapshots = map(flight_monitor.snapshot, flight_monitor.fleet)
            saved = sum(len(part) for parts in snapshots for part in parts.values())
            table[number // 10] = tracemalloc.get_traced_memory()[0], saved
    tracemalloc.stop()
    return table[1:]


def main() -> None:
    flights = [[x.data for x in read(Path(name)) if x.feed is Feed.FRAMES] for name in sys.argv[1:]]
    if not flights:
        sys.exit(__doc__)
    monitor_us, decode_us = us_a_frame(monitor, flights), us_a_frame(decode, flights)
    print(f"{monitor_us:.1f} us a frame: {monitor_us / decode_us:.2f} times {decode_us:.1f} us")
    table_kb = np.concatenate([sizes(frames) for frames in flights]) / 1000
    for name, values in zip(("memory", "checkpoint"), table_kb.T, strict=True):
        print(f"{name}: mean {values.mean():.0f} KB an aircraft, most {values.max():.0f} KB")


if __name__ == "__main__":
    main()
