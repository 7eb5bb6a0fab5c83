"""The worker: a Faust app with the flight stage, agents for the fleet and Redis, and probes."""

import asyncio
import gc
import logging
import os
import signal
from tempfile import TemporaryDirectory
from typing import Any

import faust
from faust.app.base import BootStrategy

from flarewatch.engine.fleet_monitors import new_fleet_monitors
from flarewatch.settings import Settings
from flarewatch.topics.admin import has_history, prepare_topics
from flarewatch.topics.names import FLEET_STAGE, FLIGHT_STAGE
from flarewatch.views.store import open_views
from flarewatch.worker.fleet_stage import FleetStage
from flarewatch.worker.flight_stage import FlightMonitorStage
from flarewatch.worker.flights import flight_monitor_factory
from flarewatch.worker.heartbeats import StageHeartbeats
from flarewatch.worker.logs import FAUST_LOG, start_logging
from flarewatch.worker.lost_checkpoints import check_checkpoints
from flarewatch.worker.poll_loop import AgentPollLoop, PollLoop
from flarewatch.worker.probes import Probes
from flarewatch.worker.view_writer import ViewWriter

# Within the minute that Kubernetes and Compose are told to allow.
_STOP_S = 40

log = logging.getLogger(__name__)


class _AgentsOnly(BootStrategy):
    """Starts only the agents, as Faust's web server would listen on every address."""

    def server(self) -> Any:
        return self.agents()


class _App(faust.App):
    """The Faust app, which supervises the poll loops."""

    BootStrategy = _AgentsOnly
    logger = FAUST_LOG


def _poll_loops(app: faust.App, settings: Settings, partitions: int) -> list[PollLoop[Any]]:
    """The worker's three poll loops. The first decides readiness."""
    new_monitor, heartbeats = flight_monitor_factory(settings), StageHeartbeats(partitions)
    new_fleet_monitors(settings)  # A wrong setting is an error now, whoever comes to own the stage.
    beat = heartbeats.note_partition
    return [
        PollLoop(FLIGHT_STAGE, lambda: FlightMonitorStage(new_monitor, settings, partitions, beat)),
        AgentPollLoop(app, FLEET_STAGE, lambda: FleetStage(settings)),
        AgentPollLoop(app, "views", lambda: ViewWriter(settings, heartbeats)),
    ]


def run_worker(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT, then checkpoint and leave the group."""
    if not has_history(settings, FLIGHT_STAGE):
        # At a first start, an absent Redis is a wrong setting. Later it is an outage to ride out.
        open_views(settings).close()
    start_logging(settings)
    partitions = prepare_topics(settings, [FLIGHT_STAGE, FLEET_STAGE])
    check_checkpoints(settings, partitions)
    with TemporaryDirectory(prefix="flarewatch-") as scratch:
        asyncio.run(_serve(settings, partitions, scratch))


def _tune_garbage_collector() -> None:
    """Collect seldom: a batch makes thousands of short-lived objects, and none forms a cycle."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)


async def _serve(settings: Settings, partitions: int, scratch: str) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    app = _App("flarewatch", datadir=scratch, web_enabled=False)
    loops = _poll_loops(app, settings, partitions)
    await app.start()
    try:
        app.flow_control.resume()
        for service in (Probes(settings.http, loops), *loops):
            await app.add_runtime_dependency(service)
        _tune_garbage_collector()

        stopped = asyncio.create_task(stopping.wait())
        await asyncio.wait([stopped, *(p.running for p in loops)], return_when="FIRST_COMPLETED")
        app.loop.call_later(_STOP_S, _force_exit)
        await asyncio.gather(*(loop.finish() for loop in loops))
        for loop in loops:
            loop.running.result()
    finally:
        await app.stop()
    log.info("stopped")


def _force_exit() -> None:
    """Exit while a thread is stuck waiting for Kafka. That is as safe as a crash."""
    log.error("could not stop cleanly within %d s; the last checkpoint stands", _STOP_S)
    os._exit(1)
