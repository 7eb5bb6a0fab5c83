"""Reads a labelled table as training data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.tables import messages
from flarewatch.tables.columns import key
from flarewatch.tables.csv_sheet import open_sheet
from flarewatch.training.columns import MOST_WORDS, feature_table, features_of, read_labels
from flarewatch.training.training_data import TrainingData
from flarewatch_models.pipeline.dataset import Dataset

_GROUPS = ("tail", "registration", "flight", "flight id")
_LABEL_CHOICES = "1 or 0, true or false, yes or no, or abnormal or normal"
_LABEL_WORDS = {"true": 1, "yes": 1, "abnormal": 1, "false": 0, "no": 0, "normal": 0}


def read_table(
    path: Path, label: str, group: str | None, ignored: Sequence[str], decimal: str | None
) -> TrainingData:
    """Read a CSV file, whose other columns are features. Rows with no label are left out."""
    with open_sheet(path, [label, *ignored], decimal) as sheet:
        labels = read_labels(sheet, label, _LABEL_WORDS, _LABEL_CHOICES)
        group = group or sheet.first_of(*_GROUPS)
        unused = {key(sheet.column(name).name) for name in (label, group, *ignored) if name}
        features = {n: features_of(sheet, n) for n in sheet.names if key(n) not in unused}
        names = [feature for each in features.values() for feature in each]
        if not names:
            raise FlarewatchError("it has no column to learn from")
        rows = np.arange(len(labels))
        groups = np.unique([*map(key, sheet.texts(group))] if group else rows, return_inverse=True)[
            1
        ]
        data = Dataset(feature_table(sheet, names), names, labels == 1, groups, rows)
        notes = []
        if text := [name for name, each in features.items() if not each]:
            notes.append(f"left out, as text with over {MOST_WORDS} entries: {', '.join(text)}")
        if unlabelled := np.isnan(labels).sum():
            notes.append(f"rows left out for having no label: {unlabelled:,}")
        for note in notes:
            messages.warn(note)
    origin = f"{path.name}, labelled by {label}"
    return TrainingData(data.rows(~np.isnan(labels)), origin, group or "row", notes)
