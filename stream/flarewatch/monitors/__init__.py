"""Monitors take records and return records. They have no I/O and no wall clock."""
