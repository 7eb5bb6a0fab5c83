"""A worker whose flight monitor counts ten seconds for each one."""

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.settings import load_settings
from flarewatch.worker import app

if __name__ == "__main__":
    tick = FlightMonitor.tick
    FlightMonitor.tick = lambda self, elapsed_s: tick(self, 10 * elapsed_s)
    app.run_worker(load_settings())
