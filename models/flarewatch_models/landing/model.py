"""The trained landing model, and its early warning from an approach down to 100 ft."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from flarewatch_models.errors import ModelError
from flarewatch_models.landing.assessment import Assessment, rounded
from flarewatch_models.landing.by_fault import PerFaultScorer
from flarewatch_models.landing.by_second import PerSecondScorer
from flarewatch_models.landing.explaining import check_features, explain
from flarewatch_models.landing.features import APPROACH, extremes
from flarewatch_models.landing.history import CHANNELS, TimeHistory
from flarewatch_models.tree_model import SavedTreeModel

SHIPPED = Path(__file__).parent / "pretrained"
EARLY = "early"


class LandingModel:
    """The landing classifier. Scores from `threshold` up are anomalous, whatever the batch."""

    def __init__(self, saved: SavedTreeModel) -> None:
        self._saved = saved
        self.manifest = manifest = saved.manifest
        if manifest.method == "table":
            raise ModelError(
                "it was trained on a table, so it cannot score recordings; use it with "
                "`predict landing`, or train on recordings with --events"
            )
        self.version: str = manifest.version
        self.threshold: float = manifest.threshold
        self.early_threshold: float | None = manifest.early_threshold
        scorer = PerFaultScorer if manifest.method == "faults" else PerSecondScorer
        self._method = scorer(saved)
        self._early = saved.part(EARLY) if manifest.early_threshold else None
        if self._early:
            check_features(self._early.description.features, APPROACH)
        self.parameters: tuple[str, ...] = tuple(dict.fromkeys(CHANNELS + self._method.recorded))
        """Every parameter that it reads from frames, including an operator's own."""

    @classmethod
    def load(cls, directory: Path | None = None) -> Self:
        """Load a saved model, by default the shipped one, or raise `ModelError` with the cause."""
        directory = directory or SHIPPED
        saved = SavedTreeModel.load(directory)
        try:
            return cls(saved)
        except ModelError as error:
            raise ModelError(f"cannot use the model in {directory}: {error}") from None

    def save(self, directory: Path) -> None:
        self._saved.save(directory)

    def assess(self, histories: Sequence[TimeHistory]) -> list[Assessment]:
        """Score landings. Reasons cost far more than scores, so only anomalous ones get them."""
        return self._method.assess(histories, self.threshold) if histories else []

    def assess_approaches(self, approaches: Sequence[TimeHistory]) -> list[Assessment]:
        """Score each approach so far by the probability that it ends in an abnormal landing."""
        if self._early is None or self.early_threshold is None or not approaches:
            return [Assessment(np.nan)] * len(approaches)
        features = extremes(approaches, APPROACH)
        scores = rounded(self._early.predict_proba(features.table)[:, 0]).tolist()
        assessments, threshold = [], self.early_threshold
        for row, score in enumerate(scores):
            reasons = explain(self._early, 0, features, row) if score >= threshold else ()
            assessments.append(Assessment(score, reasons=reasons))
        return assessments
