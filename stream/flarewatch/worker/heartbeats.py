"""The times at which this worker's stages last ticked, for the dashboard's banner.

Being up is not enough: a stage can hang, and a worker that owns nothing is up too. So a worker
reports only the ticks that it has made, and Redis keeps the latest for each partition and stage.
"""

import time

from flarewatch.views.heartbeats import FLEET_STAGE, partition_heartbeat
from flarewatch.worker import metrics


class StageHeartbeats:
    """The last ticks. The flight stage's thread writes them, and the view writer's reads them."""

    def __init__(self, partitions: int) -> None:
        self.partitions = partitions
        self._times: dict[str, float] = {}
        self._fleet_ticks = _count_fleet_ticks()

    def note_partition(self, partition: int) -> None:
        self._times[partition_heartbeat(partition)] = time.time()

    def read(self) -> dict[str, float]:
        """The fleet stage ticks only where it is owned, and only when it is up to date."""
        if (ticks := _count_fleet_ticks()) != self._fleet_ticks:
            self._fleet_ticks, self._times[FLEET_STAGE] = ticks, time.time()
        return self._times.copy()


def _count_fleet_ticks() -> float:
    (counter,) = metrics.TICKS.collect()
    return counter.samples[0].value
