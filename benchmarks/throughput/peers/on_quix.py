"""Quix Streams: a stateful `apply`, with State in RocksDB and a changelog topic.

State takes only bytes, so its tutorials save on every message. The fast form saves each aircraft
once a checkpoint instead, from a sink's `flush`, which Quix calls before it commits the state.
Both keep the live objects in memory, and read State only for an aircraft that is new to them.
"""

from quixstreams import Application, State
from quixstreams.sinks import BaseSink

from benchmarks.throughput.job import (
    COMMIT_S,
    DRAIN_FRAMES,
    FETCHING,
    Job,
    disable_gc,
    open_counter,
)
from benchmarks.throughput.peers.logic import FRAMES, new_monitor, restore, save

_SLOT = b"aircraft"

job, done, monitor = Job.from_arguments(), open_counter(), new_monitor()
unsaved: dict[str, State] = {}


def follow(frame: bytes):
    monitor.feed(FRAMES, frame)
    done[0] = count = done[0] + 1
    return () if count % DRAIN_FRAMES else monitor.drain()


def follow_with_state(frame: bytes, key: bytes, _timestamp, _headers, state: State):
    tail = key.decode()
    if tail not in monitor.fleet and (saved := state.get_bytes(_SLOT)):
        restore(monitor, tail, saved)
    records = follow(frame)
    if not job.is_plain:
        unsaved[tail] = state
        return records
    records = [*records, *monitor.drain()]
    state.set_bytes(_SLOT, save(monitor, tail))
    return records


class Publisher(BaseSink):
    def __init__(self, app: Application) -> None:
        super().__init__()
        self._producer = app.get_producer()

    def add(self, value, **_) -> None:
        topic, key, data = job.producer_record(value)
        self._producer.produce(topic, data, key)

    def flush(self) -> None:
        for record in monitor.drain():
            self.add(record)
        self._producer.flush()
        for tail, state in unsaved.items():
            state.set_bytes(_SLOT, save(monitor, tail))
        unsaved.clear()


def main() -> None:
    app = Application(
        job.broker,
        consumer_group="quix",
        auto_offset_reset="earliest",
        commit_interval=COMMIT_S,
        consumer_extra_config=FETCHING,
        loglevel="WARNING",
        # The benchmark supervises it, which spares two checks a message.
        broker_availability_timeout=0,
    )
    frames = app.dataframe(app.topic(job.frames_topic, value_deserializer="bytes"))
    if job.is_durable:
        records = frames.apply(follow_with_state, stateful=True, metadata=True, expand=True)
    else:
        records = frames.apply(follow, expand=True)
    records.sink(Publisher(app))
    disable_gc()
    app.run()


if __name__ == "__main__":
    main()
