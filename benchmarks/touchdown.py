"""How closely first contact is timed on simulated landings: python -m benchmarks.touchdown

The constants in `features/landing/cues.py` were fitted on seeds 1 and 2, so report on any other.
"""

import argparse
from collections import defaultdict
from math import inf

import numpy as np

from flarewatch.simulation.flights import SimulatedFlight, simulate_fleet
from flarewatch.training.observing import observe

CUES = (
    "radio_alt_ft",
    "main_gear_on_ground",
    "on_ground",
    "normal_g",
    "longitudinal_g",
    "spoilers_out",
    "brakes_on",
)


def error_s(flight: SimulatedFlight, *without: str) -> float:
    """Infinite unless exactly one landing is found."""
    found = observe(flight.frames(flight.recorder.without(*without)))
    return abs(found[0].landing.t - (flight.truth.contact_t or 0)) if len(found) == 1 else inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--landings", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()

    errors: dict[str, list[float]] = defaultdict(list)
    for flight in simulate_fleet(options.landings, options.seed, aircraft=options.landings):
        errors["nothing"].append(error_s(flight))
        for cue in CUES:
            is_recorded = cue in flight.recorder.channels
            errors[cue].append(error_s(flight, cue) if is_recorded else errors["nothing"][-1])

    print(f"{options.landings:,} simulated landings, seed {options.seed}")
    print(f"{'removed':22}{'in 0.25 s':>10}{'in 1.5 s':>10}{'95% in':>9}{'worst':>9}")
    for removed, values in errors.items():
        error = np.array(values)
        shares = f"{(error <= 0.25).mean():10.1%}{(error <= 1.5).mean():10.1%}"
        print(f"{removed:22}{shares}{np.quantile(error, 0.95):7.2f} s{error.max():7.2f} s")


if __name__ == "__main__":
    main()
