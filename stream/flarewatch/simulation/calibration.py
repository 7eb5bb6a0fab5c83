"""The comparison of ordinary simulated landings with real ones.

python -m flarewatch.simulation.calibration landing_measurements.csv
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from flarewatch.simulation.airframes import NARROWBODY
from flarewatch.simulation.flights import SimulatedFlight, simulate_fleet
from flarewatch.simulation.kinds import Kind
from flarewatch.simulation.trajectory import RATE_HZ
from flarewatch.simulation.units import M_PER_FT

COLUMNS = {
    "Pitch_G1": "Pitch at 500 ft, deg",
    "RoD_G1": "Descent rate at 500 ft, ft/min",
    "Ave(PWR)_G1": "N1 at 500 ft, %",
    "MaxRoDG1to50": "Highest descent rate, 500 to 50 ft, ft/min",
    "Time_G1toTD": "500 ft to contact, s",
    "CAS-VrefAt50": "Speed over Vref at 50 ft, kt",
    "CAS-VrefAtTD": "Speed over Vref at contact, kt",
    "MaxBank50toTD": "Largest bank below 50 ft, deg",
    "TD_Pitch": "Pitch at contact, deg",
    "TD_RoD": "Descent rate at contact, ft/min",
    "vfTD_MaxGduring": "Peak g",
    "Distance(TDto40kts)": "Contact to 40 kt, m",
}
"""The real table's columns, and what they hold."""


def measure_like_table(flight: SimulatedFlight) -> dict[str, float]:
    """Return a simulated landing's true values, under the real table's column names."""
    trajectory, measures = flight.trajectory, flight.truth.measures
    if measures is None:
        raise ValueError("a go-around has no landing to measure")
    series = trajectory.series
    gate, threshold = (int(np.argmax(trajectory.height_ft < ft)) for ft in (500, 50))
    contact = int(trajectory.contacts_s[0] * RATE_HZ)
    taxi = int(np.argmax(series["groundspeed_kt"] < 40))
    roll_out_ft = trajectory.along_ft[taxi] - trajectory.along_ft[contact]
    return {
        "Pitch_G1": series["pitch_deg"][gate],
        "RoD_G1": -series["vertical_speed_fpm"][gate],
        "Ave(PWR)_G1": series["n1_pct"][gate],
        "MaxRoDG1to50": measures.sink_fpm,
        "Time_G1toTD": (contact - gate) / RATE_HZ,
        "CAS-VrefAt50": series["cas_kt"][threshold] - flight.scenario.vref_kt,
        "CAS-VrefAtTD": series["cas_kt"][contact] - flight.scenario.vref_kt,
        "MaxBank50toTD": np.abs(series["roll_deg"][threshold:contact]).max(),
        "TD_Pitch": series["pitch_deg"][contact],
        "TD_RoD": measures.contact_sink_fps * 60,
        "vfTD_MaxGduring": measures.peak_g,
        "Distance(TDto40kts)": roll_out_ft * M_PER_FT,
    }


def compare(table: Path, flights: int, seed: int) -> pd.DataFrame:
    """Return each measurement's quantiles. The real table's outliers would spoil a mean."""
    real = pd.read_csv(table, usecols=list(COLUMNS))
    real["MaxBank50toTD"] = real["MaxBank50toTD"].abs()
    fleet = simulate_fleet(flights, seed, kind=Kind.ORDINARY, airframe=NARROWBODY)
    simulated = pd.DataFrame([measure_like_table(flight) for flight in fleet])
    sides = {"real": real[list(COLUMNS)], "simulated": simulated}
    quantiles = {name: side.quantile([0.05, 0.5, 0.95]).T for name, side in sides.items()}
    return pd.concat(quantiles, axis=1).rename(index=COLUMNS)


def main(
    table: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    flights: Annotated[int, typer.Option(min=1)] = 200,
    seed: Annotated[int, typer.Option(min=0)] = 100,
) -> None:
    """Print the 5th, 50th and 95th percentiles of real and simulated narrow-body landings."""
    print(compare(table, flights, seed).round(2).to_string())


if __name__ == "__main__":
    typer.run(main)
