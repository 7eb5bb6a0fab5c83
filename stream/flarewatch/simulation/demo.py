"""Build the demo fleet: `python -m flarewatch.simulation.demo`."""

import gzip

from flarewatch.simulation import DEMO_FLEET
from flarewatch.simulation.airframes import NARROWBODY, REGIONAL, WIDEBODY
from flarewatch.simulation.flights import START_T, SimulatedFlight, in_time_order, simulate_flight
from flarewatch.simulation.kinds import Kind

SEED = 4
SPACING_S = 34
ARRIVALS = (
    (NARROWBODY, Kind.HARD, 1.0),
    (REGIONAL, Kind.ORDINARY, 0.0),
    (NARROWBODY, Kind.ORDINARY, 0.0),
    (NARROWBODY, Kind.BOUNCED, 1.0),
    (WIDEBODY, Kind.ORDINARY, 0.0),
    (REGIONAL, Kind.STEEP, 0.9),
    (NARROWBODY, Kind.ORDINARY, 0.0),
    (NARROWBODY, Kind.WING_LOW, 0.8),
)
"""Airframe, kind and severity, in order of arrival."""


def demo_flights() -> list[SimulatedFlight]:
    return [
        simulate_flight(
            SEED,
            number,
            kind=kind,
            severity=severity,
            airframe=airframe,
            aircraft=number,
            start_t=START_T + number * SPACING_S,
        )
        for number, (airframe, kind, severity) in enumerate(ARRIVALS)
    ]


def main() -> None:
    flights = demo_flights()
    # With no timestamp in the header, the same flights give the same file.
    DEMO_FLEET.write_bytes(gzip.compress(b"".join(in_time_order(flights)), mtime=0))
    for truth in (flight.truth for flight in flights):
        landed_s = truth.contacts_t[0] - START_T
        faults = ", ".join(truth.faults) or "ordinary"
        print(
            f"{truth.tail}  {truth.airframe:10}  {landed_s:3.0f} s  {truth.peak_g:.2f} g  {faults}"
        )
    print(f"{DEMO_FLEET.name}: {DEMO_FLEET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
