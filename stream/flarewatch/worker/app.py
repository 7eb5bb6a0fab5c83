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
from flarewatch.views.store import open_views
from flarewatch.worker import fleet_stage, flights
from flarewatch.worker.flight_stage import FlightMonitorStage
from flarewatch.worker.heartbeats import StageHeartbeats
from flarewatch.worker.logs import FAUST_LOG, start_logging
from flarewatch.worker.lost_checkpoints import check_checkpoints
from flarewatch.worker.poll_loop import AgentPollLoop, PollLoop
from flarewatch.worker.probes import Probes
from flarewatch.worker.view_writer import ViewWriter

# Within the minute that Kubernetes and Compose are told to allow.
_STOP_S = 40

log = logging.getLogger(__name__)


class _Boot(BootStrategy):
    """Only the agents. Faust's web server would listen on every address."""

    def server(self) -> Any:
        return self.agents()


class _App(faust.App):
    BootStrategy = _Boot
    logger = FAUST_LOG


def _pumps(app: faust.App, settings: Settings, partitions: int) -> list[PollLoop[Any]]:
    """The first decides readiness."""
    spec, signs = flights.flights_stage(settings), StageHeartbeats(partitions)
    new_fleet_monitors(settings)  # A wrong setting is an error now, whoever comes to own the stage.
    return [
        PollLoop(
            spec.name, lambda: FlightMonitorStage(spec, settings, partitions, signs.note_partition)
        ),
        AgentPollLoop(app, fleet_stage.NAME, lambda: fleet_stage.FleetStage(settings)),
        AgentPollLoop(app, "views", lambda: ViewWriter(settings, signs)),
    ]


def run_worker(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT, then checkpoint and leave the group."""
    if not has_history(settings, flights.NAME):
        # At a first start, an absent Redis is a wrong setting. Later it is an outage to ride out.
        open_views(settings).close()
    start_logging(settings)
    partitions = prepare_topics(settings, [flights.NAME, fleet_stage.NAME])
    check_checkpoints(settings, partitions)
    with TemporaryDirectory(prefix="flarewatch-") as scratch:
        asyncio.run(_serve(settings, partitions, scratch))


def calm_collector() -> None:
    """A batch makes thousands of short-lived objects, and none of them forms a cycle."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)


async def _serve(settings: Settings, partitions: int, scratch: str) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    app = _App("flarewatch", datadir=scratch, web_enabled=False)
    pumps = _pumps(app, settings, partitions)
    await app.start()
    try:
        app.flow_control.resume()
        for service in (Probes(settings.http, pumps), *pumps):
            await app.add_runtime_dependency(service)
        calm_collector()

        stopped = asyncio.create_task(stopping.wait())
        await asyncio.wait([stopped, *(p.running for p in pumps)], return_when="FIRST_COMPLETED")
        app.loop.call_later(_STOP_S, _give_up)
        await asyncio.gather(*(pump.finish() for pump in pumps))
        for pump in pumps:
            pump.running.result()
    finally:
        await app.stop()
    log.info("stopped")


def _give_up() -> None:
    """A thread is stuck waiting for Kafka. Leaving is no worse than a crash, and that is safe."""
    log.error("could not stop cleanly within %d s; the last checkpoint stands", _STOP_S)
    os._exit(1)
