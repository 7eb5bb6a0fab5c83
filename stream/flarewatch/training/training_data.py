"""The data that the landing model is trained on."""

from collections.abc import Mapping
from typing import NamedTuple

from flarewatch_models.pipeline.dataset import Dataset


class TrainingData(NamedTuple):
    """A dataset, its origin, and notes for the training report."""

    data: Dataset
    origin: str
    grouped_by: str
    """What the folds keep together."""
    notes: list[str]
    """Whatever was left out, and why."""
    units: Mapping[str, str] = {}
