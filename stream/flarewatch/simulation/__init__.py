"""The flight simulator. Its entry point is `flights`, which needs the `train` extra."""

from pathlib import Path

DEMO_FLEET: Path = Path(__file__).parent / "demo_fleet.jsonl.gz"
"""Eight simulated arrivals, as frames and flight events in time order."""
