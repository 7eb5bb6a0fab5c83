"""A worker with one thing changed, named by the first argument."""

import sys

from flarewatch.settings import load_settings
from flarewatch.worker import app, checkpoint, flights
from flarewatch.worker.pump import AgentPump
from flarewatch.worker.stage import Stage


def fed_by_an_agent(faust_app, settings, partitions):
    spec = flights.flights_stage(settings)
    return [AgentPump(faust_app, spec.name, lambda: Stage(spec, settings, partitions))]


if __name__ == "__main__":
    if sys.argv[1] == "agent":
        app.run_worker(load_settings(), fed_by_an_agent)
    elif sys.argv[1] == "no-checkpoints":
        checkpoint.StateStore.changes = lambda self, keys: iter(())
        app.run_worker(load_settings())
