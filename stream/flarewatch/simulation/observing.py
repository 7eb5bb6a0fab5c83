"""Frames through the flight monitor, so that a model is trained on what it will be shown."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from flarewatch.monitors.flights import FlightMonitor
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import Landing, Trace, final_revisions
from flarewatch_models.landing.window import Window


class Observation(NamedTuple):
    """A landing as the monitor saw it."""

    landing: Landing
    window: Window


def observe(frames: Iterable[bytes]) -> list[Observation]:
    """Every landing that a fresh monitor finds, in time order."""
    monitor = FlightMonitor(scorer=None)
    for frame in frames:
        monitor.feed(Feed.FRAMES, frame)
    monitor.finish()
    records = final_revisions(monitor.drain())
    windows = {
        record.result_id: {name: np.array(v, dtype=np.float64) for name, v in record.steps.items()}
        for record in records
        if isinstance(record, Trace)
    }
    return [Observation(r, windows[r.id]) for r in records if isinstance(r, Landing)]
