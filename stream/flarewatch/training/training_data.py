"""Data to train on, with what a reader of the report should know about it."""

from collections.abc import Mapping
from typing import NamedTuple

from flarewatch_models.pipeline.dataset import Dataset


class TrainingData(NamedTuple):
    data: Dataset
    origin: str
    grouped_by: str
    """What the folds keep together."""
    notes: list[str]
    """Whatever was left out, and why."""
    units: Mapping[str, str] = {}
