"""The early warning: from an approach down to 100 ft, the chance of an abnormal landing."""

from collections.abc import Sequence

from flarewatch_models.landing.assessment import Assessment, rounded
from flarewatch_models.landing.explaining import check_features, explain
from flarewatch_models.landing.features import APPROACH, extremes
from flarewatch_models.landing.history import TimeHistory
from flarewatch_models.trees import BoostedTrees

EARLY = "early"


class EarlyWarningScorer:
    def __init__(self, trees: BoostedTrees) -> None:
        check_features(trees.description.features, APPROACH)
        self._trees = trees

    def assess(self, approaches: Sequence[TimeHistory], threshold: float) -> list[Assessment]:
        found = extremes(approaches, APPROACH)
        scores = rounded(self._trees.predict_proba(found.table)[:, 0]).tolist()
        return [
            Assessment(score, reasons=explain(self._trees, 0, found, row))
            if score >= threshold
            else Assessment(score)
            for row, score in enumerate(scores)
        ]
