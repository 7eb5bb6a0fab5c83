"""Batch analysis: the monitors run on files, with no servers."""
