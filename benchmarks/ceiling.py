"""The ceiling: the worker's Kafka client, doing nothing but a full typed decode of each frame."""

import time

import msgspec
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from flarewatch.records.frames import Frame
from flarewatch.records.inputs import Feed
from flarewatch.settings import Settings
from flarewatch.topics.clients import new_consumer
from flarewatch.worker.app import calm_collector
from flarewatch.worker.stage import BATCH_RECORDS, BATCH_WAIT_S


def frames_per_cpu_s(settings: Settings, frames: int) -> float:
    """Run it in a process of its own: all of the process's threads are counted."""
    consumer = new_consumer(settings, "ceiling")
    topic = settings.prefix + Feed.FRAMES
    consumer.assign(
        [TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(settings.partitions)]
    )
    decode = msgspec.json.Decoder(Frame).decode
    calm_collector()
    read, started = 0, time.process_time()
    while read < frames:
        batch = consumer.consume(BATCH_RECORDS, BATCH_WAIT_S)
        for message in batch:
            decode(message.value())
        read += len(batch)
    spent = time.process_time() - started
    consumer.close()
    return read / spent
