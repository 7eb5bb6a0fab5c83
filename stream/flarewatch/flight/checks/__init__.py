"""Checks that find a failed sensor or stale data, before anything is measured."""
