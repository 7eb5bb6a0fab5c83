"""Simulated flights. `flights` is the way in; only it needs the `train` extra."""

from pathlib import Path

DEMO_FLEET: Path = Path(__file__).parent / "demo_fleet.jsonl.gz"
"""Eight simulated arrivals, as frames and flight events in time order."""
