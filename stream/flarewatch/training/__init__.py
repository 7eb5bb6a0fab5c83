"""Builds training data from users' tables, logs and recordings, and reports on trained models."""
