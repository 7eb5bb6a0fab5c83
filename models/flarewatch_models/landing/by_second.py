"""The paper's method: each second of the window is a row, and a landing is as bad as its worst."""

from collections.abc import Sequence

import numpy as np

from flarewatch_models.arrays import Array
from flarewatch_models.errors import ModelError
from flarewatch_models.landing.assessment import Assessment, rounded
from flarewatch_models.landing.explaining import attribution_of, check_unit
from flarewatch_models.landing.features import FEATURES, Extremes, extremes
from flarewatch_models.landing.history import WINDOW, TimeHistory, stack
from flarewatch_models.landing.reasons import Attribution, format_reasons
from flarewatch_models.landing.steps import SECONDS
from flarewatch_models.tree_model import SavedTreeModel

SECONDS_PART, KINDS_PART = "seconds", "kinds"
TIME = "time from contact"
_SO_FAR = "so far: "
_PLACES = {_SO_FAR + feature.name: index for index, feature in enumerate(FEATURES)}
DERIVED_UNITS = {TIME: "s"} | {_SO_FAR + feature.name: feature.unit for feature in FEATURES}
"""The columns that are added to the recorded parameters."""


def rows_by_second(
    histories: Sequence[TimeHistory], features: Extremes, names: Sequence[str]
) -> Array:
    """Return the named columns, indexed by history, step of the window and name."""
    columns = stack(histories, [name for name in names if name not in DERIVED_UNITS])
    columns[TIME] = np.zeros_like(features.height_ft) + SECONDS
    columns |= {name: features.so_far[:, :, index] for name, index in _PLACES.items()}
    return np.stack([columns[name][:, WINDOW] for name in names], axis=2)


class PerSecondScorer:
    """The scorer of models whose method is `seconds`."""

    def __init__(self, saved: SavedTreeModel) -> None:
        self._trees, self._kinds = saved.part(SECONDS_PART), saved.parts.get(KINDS_PART)
        if self._kinds and self._kinds.names != self._trees.names:
            raise ModelError("its two sets of trees read different features")
        for each in self._trees.description.features:
            if each.name.startswith(_SO_FAR):
                check_unit(each.name.removeprefix(_SO_FAR), each.unit)
        self.recorded = tuple(name for name in self._trees.names if name not in DERIVED_UNITS)

    def assess(self, histories: Sequence[TimeHistory], threshold: float) -> list[Assessment]:
        features = extremes(histories)
        rows = rows_by_second(histories, features, self._trees.names)
        proba = self._trees.predict_proba(rows.reshape(-1, rows.shape[2])).reshape(rows.shape[:2])
        steps = proba.argmax(axis=1)
        worst = rows[np.arange(len(rows)), steps]
        assessments, kinds = [], self._likely_kinds(worst)
        for row, scores in enumerate(rounded(proba).tolist()):
            is_anomalous = max(scores) >= threshold
            reasons = self._explain(worst[row], features, row, steps[row]) if is_anomalous else []
            assessments.append(Assessment(max(scores), scores, kinds[row], reasons))
        return assessments

    def _likely_kinds(self, worst: Array) -> Sequence[str | None]:
        if self._kinds is None:
            return [None] * len(worst)
        heads = self._kinds.description.heads
        return [heads[index].name for index in self._kinds.predict_proba(worst).argmax(axis=1)]

    def _explain(self, values: Array, features: Extremes, row: int, step: int) -> list[str]:
        step += WINDOW.start
        attributions = []
        shap = self._trees.contributions(values, 0)
        for each, value, share in zip(self._trees.description.features, values, shap, strict=True):
            if (index := _PLACES.get(each.name)) is not None:
                height_ft = features.height_of(row, index, step)
                attributions.append(attribution_of(FEATURES[index], each, value, height_ft, share))
            elif each.name != TIME:
                height_ft = features.height_ft[row, step]
                attributions.append(Attribution(each, f"{each.name} {{}}", value, height_ft, share))
        return format_reasons(attributions)
