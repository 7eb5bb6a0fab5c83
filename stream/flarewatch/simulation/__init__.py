"""Simulated flights."""
