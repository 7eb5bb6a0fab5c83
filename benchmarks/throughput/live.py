"""The worker on a live fleet: its lag, and the time from a deciding frame to a consumer."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

import numpy as np
import psutil
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from msgspec.structs import replace
from redis import Redis

from benchmarks.throughput.backlog import frames_read
from benchmarks.throughput.rig import Rig, cpu_s, finish_sending, frame_sender, memory_kb
from benchmarks.throughput.workload import Workload, number_of
from flarewatch.demo.local_worker import local_worker
from flarewatch.engine.registry import read_output
from flarewatch.errors import FlarewatchError
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import Alert
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.clients import new_consumer
from flarewatch.worker.flights import flight_monitor_factory

WARM_UP_S = 10
STRICT_PROFILE = Path(__file__).with_name("strict.toml")
_SLICES = 50
"""Each second's frames go out in this many even parts."""
_HELD_LAG_S = 0.5

Seen = list[tuple[Alert, float]]


class Live(NamedTuple):
    """Rates, lags and latencies are counted after the warm-up."""

    lags_s: list[float]
    """Each second: the frames due but unread, as seconds of the feed."""
    latencies_ms: list[float]
    """For each frame that decided any alert: until the last of them was read."""
    feed_late_s: float
    """How far the load generator was behind its schedule at the end."""
    cores: float
    peak_kb: float
    bytes_a_s: dict[str, float]
    redis_bytes: Counter[str]
    """At the end, by view."""
    landings: int
    """All that those views have been given."""

    @property
    def holds(self) -> bool:
        return median(self.lags_s[-len(self.lags_s) // 3 :]) <= _HELD_LAG_S

    def latency_ms(self, percentile: float) -> float | None:
        """A latency that was really seen, and never one below the percentile."""
        if not self.latencies_ms:
            return None
        return round(float(np.percentile(self.latencies_ms, percentile, method="higher")))


def run_live(
    rig: Rig, aircraft: int, seconds: int, is_one_record: bool = False, is_strict: bool = False
) -> Live:
    with rig.run() as (settings, folder):
        settings = replace(settings, profile=[str(STRICT_PROFILE)] if is_strict else [])
        ending = Event()
        with (
            local_worker(settings, folder) as worker,
            ProcessPoolExecutor(1, get_context("spawn")) as generator,
            ThreadPoolExecutor(1) as reader,
        ):
            process = psutil.Process(worker.process.pid)

            def totals() -> tuple[float, dict[str, int]]:
                return cpu_s(process), rig.topic_bytes(settings)

            generator.submit(_wake).result()
            worker.wait_until_ready()
            start = time.monotonic() + 1
            load = (rig.workload, settings, aircraft, WARM_UP_S + seconds, is_one_record, start)
            sending = generator.submit(_send_live, *load)
            reading = reader.submit(_read_alerts, settings, ending)
            try:
                time.sleep(start + WARM_UP_S - time.monotonic())
                before, lags_s, peak_kb = totals(), [], 0.0
                for second in range(seconds):
                    time.sleep(max(start + WARM_UP_S + second + 0.9 - time.monotonic(), 0))
                    read = frames_read(worker)
                    lags_s.append(max(time.monotonic() - start - read / aircraft, 0))
                    peak_kb = max(peak_kb, memory_kb(process))
                after, span_s = totals(), time.monotonic() - start - WARM_UP_S
                sent_at = sending.result()
                frames = aircraft * len(sent_at)
                worker.wait_until("up to date", lambda: frames_read(worker) >= frames)
                time.sleep(2)
                landings = worker.metric("flarewatch_published_total", kind="landing") or 0
                redis_bytes = _redis_bytes(settings)
            finally:
                ending.set()
    return Live(
        lags_s,
        list(_latencies_ms(rig.workload, settings, reading.result(), sent_at)),
        sent_at[-1][-1] - start - len(sent_at),
        (after[0] - before[0]) / span_s,
        peak_kb,
        {topic: (size - before[1].get(topic, 0)) / span_s for topic, size in after[1].items()},
        redis_bytes,
        int(landings),
    )


def _redis_bytes(settings: Settings) -> Counter[str]:
    sizes: Counter[str] = Counter()
    with closing(Redis.from_url(settings.redis, decode_responses=True)) as redis:
        keys, asking = list(set(redis.scan_iter(count=1000))), redis.pipeline(transaction=False)
        for key in keys:
            asking.memory_usage(key, samples=0)
        for key, size in zip(keys, asking.execute(), strict=True):
            sizes[key.split(":")[1]] += size or 0
    return sizes


def _wake() -> None:
    """Calling this makes the generator's process do its imports before the clock starts."""


def _send_live(
    workload: Workload,
    settings: Settings,
    aircraft: int,
    seconds: int,
    is_one_record: bool,
    start: float,
) -> list[list[float]]:
    """Returns the moment just before each slice of each second was produced."""
    sender = frame_sender(settings, is_one_record, linger_ms=5)
    sent_at: list[list[float]] = [[] for _ in range(seconds)]
    for second, moments in enumerate(sent_at):
        for part in range(_SLICES):
            time.sleep(max(start + second + part / _SLICES - time.monotonic(), 0))
            moments.append(time.monotonic())
            for key, data in workload.frames(range(part, aircraft, _SLICES), second):
                sender.send(Feed.FRAMES, key, data)
    finish_sending(sender, settings, aircraft * seconds)
    return sent_at


def _read_alerts(settings: Settings, ending: Event) -> Seen:
    seen, topic = [], settings.prefix + names.ALERTS
    with closing(new_consumer(settings, "stopwatch")) as consumer:
        consumer.assign(
            [TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(settings.partitions)]
        )
        while not ending.is_set():
            if (message := consumer.poll(0.2)) is not None:
                seen.append((read_output(message.value()), time.monotonic()))
    return seen


def _latencies_ms(
    workload: Workload, settings: Settings, seen: Seen, sent_at: list[list[float]]
) -> Iterator[float]:
    """The frame that decided an alert is found by replaying its aircraft, a frame at a time."""
    read_at = {(alert.id, alert.revision): at for alert, at in seen}
    monitor = flight_monitor_factory(settings)()
    for number in {number_of(alert.tail) for alert, _ in seen if alert.tail}:
        for second, moments in enumerate(sent_at):
            ((_, data),) = workload.frames(range(number, number + 1), second)
            monitor.feed(Feed.FRAMES, data)
            decided = {(r.id, r.revision) for r in monitor.drain() if isinstance(r, Alert)}
            if missing := decided - read_at.keys():
                raise FlarewatchError(f"the worker never published {min(missing)}")
            if decided and second >= WARM_UP_S:
                yield 1000 * (max(map(read_at.get, decided)) - moments[number % _SLICES])
