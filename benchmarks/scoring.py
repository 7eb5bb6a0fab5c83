"""What the shipped model adds to the flight monitor's CPU time, for each ordinary landing."""

from time import process_time

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.records.inputs import Feed
from flarewatch.simulation.flights import simulate_fleet
from flarewatch_models.landing.model import LandingModel

LANDINGS = 64
REPEATS = 5


def cost_ms(flights: list[list[bytes]], model: LandingModel | None, batch: int) -> float:
    monitor = FlightMonitor(model)
    started = process_time()
    for count, frames in enumerate(flights, 1):
        for frame in frames:
            monitor.feed(Feed.FRAMES, frame)
        if count % batch == 0:
            monitor.drain()
    return 1000 * (process_time() - started) / len(flights)


def main() -> None:
    flights = [flight.frames() for flight in simulate_fleet(LANDINGS, seed=5, fault_share=0)]
    model = LandingModel.load()
    for batch in (1, 8, LANDINGS):
        without, scored = (
            min(cost_ms(flights, scorer, batch) for _ in range(REPEATS)) for scorer in (None, model)
        )
        print(f"{batch:3} a batch: {without:.2f} ms, and {scored - without:.2f} ms for the model")


if __name__ == "__main__":
    main()
