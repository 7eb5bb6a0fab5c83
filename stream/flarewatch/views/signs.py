"""Writes the workers' signs of life. `pulse.py` reads them."""

import time
from collections.abc import Mapping

from flarewatch.views.connection import Connection

FLEET_STAGE = "fleet_stage"
EVERY_PARTITION = "every_partition"


def partition_heartbeat(partition: int) -> str:
    return f"partition={partition}"


def write_heartbeats(
    connection: Connection, has_kafka: bool, stages: Mapping[str, float], partitions: int
) -> None:
    """Say that a worker is writing the views, and when its stages last made their rounds.

    A time never goes back, so a former owner's word does not hide the present one's.
    """
    key, own = connection.root + "health", ("worker", "kafka") if has_kafka else ("worker",)
    pipeline = connection.pipeline().zadd(key, dict.fromkeys(own, time.time()))
    if stages:
        pipeline.zadd(key, stages, gt=True)
    times = pipeline.zmscore(key, [*map(partition_heartbeat, range(partitions))]).execute()[-1]
    if None in times:
        connection.redis.zrem(key, EVERY_PARTITION)
    else:
        connection.redis.zadd(key, {EVERY_PARTITION: min(map(float, times))}, gt=True)
