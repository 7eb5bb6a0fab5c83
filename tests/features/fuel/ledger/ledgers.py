"""A simulated ledger, whose figures scatter by 2% about a known law."""

import numpy as np
import pandas as pd

_ROUTES = [
    ("CGH", "SDU", 198.0),
    ("SDU", "CGH", 198.0),
    ("CGH", "BSB", 471.0),
    ("GRU", "REC", 1134.0),
]


def simulated_ledger(count, seed=0):
    """Twenty flights a day, from the 13th of a month so that no date is ambiguous."""
    rng, rows = np.random.default_rng(seed), np.arange(count)
    table = pd.DataFrame(
        [_ROUTES[row % 4] for row in rows], columns=["origin", "destination", "distance_nm"]
    )
    table.insert(0, "date", pd.Timestamp("2025-03-13") + pd.to_timedelta(rows // 20, "D"))
    table.insert(1, "flight", [f"XAB{100 + row % 20}" for row in rows])
    table.insert(2, "type", np.where(rows % 5 == 0, "A321", "A320"))
    table.insert(2, "tail", table["type"] + rng.integers(0, 4, count).astype(str))
    table["airborne_min"] = ((12 + table["distance_nm"] / 7.4) * rng.normal(1, 0.07, count)).round(
        1
    )
    table["payload_kg"] = rng.integers(8000, 16_000, count)
    flow_kg_min = np.where(table["type"] == "A321", 46, 38) * (0.88 + table["payload_kg"] / 1e5)
    table["fuel_kg"] = (
        (500 + flow_kg_min * table["airborne_min"]) * rng.normal(1, 0.02, count)
    ).round(1)
    return table
