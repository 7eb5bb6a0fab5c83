"""Faust: an agent on a topic of Records, with state in a Table and its changelog topic.

Each assignment to a Table is sent to the changelog, and its tutorials assign on every event. The
fast form assigns once a commit interval instead, and only then acknowledges the events.
The Table is in memory, which costs less than RocksDB and is as durable.
"""

import asyncio
import time

import faust
import msgspec
import uvloop
from faust.serializers import codecs

from benchmarks.throughput.job import COMMIT_S, Job, disable_gc, open_counter
from benchmarks.throughput.peers.logic import FRAMES, new_monitor, restore, save

_PUBLISH_S = 0.5

job, done, monitor = Job.from_arguments(), open_counter(), new_monitor()


class _Unparsed(codecs.Codec):
    """The monitor reads a frame's bytes itself, so parsing them here would be work done twice."""

    def _loads(self, data: bytes) -> dict:
        return {"data": data}


class _Msgpack(codecs.Codec):
    _dumps = staticmethod(msgspec.msgpack.encode)
    _loads = staticmethod(msgspec.msgpack.decode)


codecs.register("unparsed", _Unparsed())
codecs.register("msgpack", _Msgpack())


class Frame(faust.Record, serializer="unparsed"):
    data: bytes


class Aircraft(faust.Record, serializer="msgpack", include_metadata=False):
    saved: bytes


asyncio.set_event_loop(loop := uvloop.new_event_loop())
app = faust.App(
    "faust",
    broker=f"kafka://{job.broker}",
    loop=loop,
    store="memory://",
    web_enabled=False,
    topic_partitions=job.partitions,
    topic_disable_leader=True,
    broker_commit_interval=COMMIT_S,
    broker_check_crcs=False,
    cython_optimizations=True,
    stream_buffer_maxsize=16_384,
    stream_recovery_delay=0,
    stream_wait_empty=False,
    producer_linger=0.005,
    producer_max_batch_size=512 * 1024,
)
frames = app.topic(job.frames_topic, key_type=str, key_serializer="raw", value_type=Frame)
# The default partitioner puts a tail's changes on the partition that its frames come on.
fleet = app.Table("fleet", key_type=str, value_type=Aircraft, use_partitioner=not job.is_plain)


async def publish() -> None:
    for record in monitor.drain():
        topic, key, value = job.producer_record(record)
        await app.producer.send(topic, key, value, None, None, None)


@app.task
async def stop_counting() -> None:
    """Faust's own statistics cost several calls an event."""
    app.sensors.remove(app.monitor)


@app.timer(_PUBLISH_S)
async def publish_regularly() -> None:
    await publish()


@app.agent(frames)
async def follow(stream) -> None:
    unsaved, due = [], time.monotonic() + COMMIT_S
    stream = stream if job.is_plain else stream.noack()
    async for frame in stream:
        event = stream.current_event
        if event.key not in monitor.fleet and event.key in fleet:
            restore(monitor, event.key, fleet[event.key].saved)
        monitor.feed(FRAMES, frame.data)
        done[0] += 1
        if job.is_plain:
            await save_changes()
            continue
        unsaved.append(event)
        if time.monotonic() >= due:
            await save_changes()
            await app.producer.flush()
            for each in unsaved:
                await stream.ack(each)
            unsaved, due = [], time.monotonic() + COMMIT_S


async def save_changes() -> None:
    await publish()
    for tail in monitor.changed:
        fleet[tail] = Aircraft(save(monitor, tail))
    monitor.changed.clear()


if __name__ == "__main__":
    disable_gc()
    # At any higher level Faust shows a spinner, and makes every debug message to drive it.
    faust.Worker(app, loop=loop, loglevel="INFO", redirect_stdouts=False).execute_from_commandline()
