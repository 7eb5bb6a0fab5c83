"""`make bench`: the worker on a backlog in Apache Kafka, beside the ceiling in the same run."""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks import ceiling
from benchmarks.workload import fleet_frames, load_plans
from deploy.kafka.broker import Broker
from flarewatch.records.inputs import Feed
from flarewatch.servers.embedded import embedded_redis
from flarewatch.servers.local_worker import local_worker
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.clients import connect
from flarewatch.topics.sending import Sender
from flarewatch.worker import flights


class Run(NamedTuple):
    frames_per_cpu_s: float
    grown_kb: float
    """From an idle worker to the peak: state, fetch buffers and batches together."""
    landings: int


def idle_kb(settings: Settings, folder: Path) -> float:
    with local_worker(settings, folder) as worker:
        worker.wait_until_ready()
        return psutil.Process(worker.process.pid).memory_info().rss / 1024


def run_worker(settings: Settings, folder: Path, frames: int, base_kb: float) -> Run:
    """Counts all of the process's CPU, with checkpoints, publishing and Redis switched on."""
    admin, _ = connect(settings)
    for deleted in admin.delete_topics([names.checkpoints(flights.NAME)]).values():
        deleted.result()
    with local_worker(settings, folder) as worker:
        process = psutil.Process(worker.process.pid)

        def sample() -> tuple[float, float, float]:
            read = worker.metric("flarewatch_records_total", feed=Feed.FRAMES) or 0
            return read, sum(process.cpu_times()[:2]), process.memory_info().rss / 1024

        worker.wait_until("reading", lambda: sample()[0])
        samples = [sample()]
        while samples[-1][0] < frames:
            time.sleep(0.5)
            samples.append(sample())
        time.sleep(1)  # The last batches have been read, but not yet scored and committed.
        samples.append(sample())
        landings = worker.metric("flarewatch_published_total", kind="landing") or 0
    (first_read, first_cpu_s, _), (last_read, last_cpu_s, _) = samples[0], samples[-1]
    peak_kb = max(kb for *_, kb in samples)
    return Run(
        (last_read - first_read) / (last_cpu_s - first_cpu_s), peak_kb - base_kb, int(landings)
    )


def run_ceiling(settings: Settings, frames: int) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(ceiling.frames_per_cpu_s, settings, frames).result()


def load(settings: Settings, aircraft: int, seconds: int) -> None:
    origin, plans = load_plans()
    sender = Sender(settings, compression_type="none")
    size = 0
    for _, feed, key, data in fleet_frames(plans, aircraft, seconds):
        sender.send(feed, key, data)
        size += len(data)
    sender.flush()
    frames = aircraft * seconds
    print(f"{frames:,} frames of {size // frames:,} bytes from {aircraft:,} aircraft: {origin}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aircraft", type=int, default=2000)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    frames = options.aircraft * options.seconds

    runs, ceilings = [], []
    with (
        TemporaryDirectory() as name,
        Broker(folder := Path(name)) as broker,
        embedded_redis(folder) as (redis, _),
    ):
        settings = Settings(broker.address, redis)
        prepare_topics(settings)
        base_kb = idle_kb(settings, folder)
        load(settings, options.aircraft, options.seconds)
        for _ in range(options.runs):
            ceilings.append(run_ceiling(settings, frames))
            runs.append(run_worker(settings, folder, frames, base_kb))
            print(
                f"frames per CPU-second: worker {runs[-1].frames_per_cpu_s:,.0f}, "
                f"ceiling {ceilings[-1]:,.0f}; {runs[-1].landings:,} landings",
                flush=True,
            )
    rate = median(run.frames_per_cpu_s for run in runs)
    figures = {
        "frames_per_cpu_s": round(rate),
        "ceiling_frames_per_cpu_s": round(median(ceilings)),
        "share_of_ceiling": round(rate / median(ceilings), 2),
        "kb_per_aircraft": round(median(run.grown_kb for run in runs) / options.aircraft, 1),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
