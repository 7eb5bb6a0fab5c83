"""Simulated airline operations, as input for the demo's fleet monitors."""
