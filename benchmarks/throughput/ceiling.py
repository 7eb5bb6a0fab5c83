"""The ceiling: the worker's Kafka client, doing nothing but a full typed decode of each frame."""

import msgspec
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from benchmarks.throughput.job import Job, disable_gc, open_counter
from flarewatch.records.frames import Frame
from flarewatch.settings import Settings
from flarewatch.topics.clients import new_consumer
from flarewatch.worker.flight_stage import BATCH_RECORDS, BATCH_WAIT_S


def main(job: Job) -> None:
    consumer = new_consumer(Settings(job.broker), "ceiling")
    consumer.assign(
        [TopicPartition(job.frames_topic, n, OFFSET_BEGINNING) for n in range(job.partitions)]
    )
    decode, done = msgspec.json.Decoder(Frame).decode, open_counter()
    disable_gc()
    while True:
        batch = consumer.consume(BATCH_RECORDS, BATCH_WAIT_S)
        for message in batch:
            decode(message.value())
        done[0] += len(batch)


if __name__ == "__main__":
    main(Job.from_arguments())
