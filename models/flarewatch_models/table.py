"""A model that scores the rows of a table."""

from pathlib import Path
from typing import Self

from flarewatch_models.arrays import Array
from flarewatch_models.errors import ModelError
from flarewatch_models.tree_model import SavedTreeModel

ROWS = "rows"


class TableModel:
    """A classifier of table rows. `columns` names its inputs in order; NaN is a missing cell."""

    def __init__(self, saved: SavedTreeModel) -> None:
        self._trees = saved.part(ROWS)
        self.columns = self._trees.names
        self.threshold = saved.manifest.threshold

    @classmethod
    def load(cls, directory: Path) -> Self:
        saved = SavedTreeModel.load(directory)
        if saved.manifest.method != "table":
            raise ModelError(
                f"{directory} scores recordings, not tables: use it with `analyze --model`"
            )
        return cls(saved)

    def score(self, table: Array) -> Array:
        """Return the probability that each row is abnormal."""
        return self._trees.predict_proba(table)[:, 0]
