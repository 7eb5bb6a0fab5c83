"""The shipped model's figures, on simulated landings that it has not seen."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from flarewatch.simulation.corpus import service_weight
from flarewatch.simulation.kinds import FAULTS, Kind
from flarewatch.training.baseline import Levels, flagged_by
from flarewatch.training.examples import SimulatedRecording
from flarewatch_models.arrays import Array, Flags
from flarewatch_models.landing.assessment import Assessment
from flarewatch_models.landing.history import TimeHistory
from flarewatch_models.landing.model import LandingModel
from flarewatch_models.pipeline.calibration import threshold_for
from flarewatch_models.pipeline.evaluation import ClassifierMetrics, evaluate

_ON_APPROACH = {Kind.FAST, Kind.SLOW, Kind.STEEP, Kind.LATE_CONFIGURED}
_BANDS = (0, 0.01, 0.1, 0.5, 0.9, 1.01)


class Scorecard:
    """A model's test results, as lines. Shares are weighted to the mix in service; counts not."""

    def __init__(self, model: LandingModel, recordings: Sequence[SimulatedRecording]) -> None:
        self._model, self._recordings = model, recordings
        self._abnormal = np.array([each.truth.abnormal for each in recordings])
        self._weights = np.array([service_weight(each.truth) for each in recordings])
        self._assessments = _assess_all(model.assess, [each.history for each in recordings])
        self._scores = np.array([each.score for each in self._assessments])

    def detection(self) -> Iterator[str]:
        flagged = self._scores >= self._model.threshold
        figures, at_1_pct = self._figures(flagged), self._flagged_at(self._scores, 0.01)
        missed = sum(each.history is None for each in self._recordings)
        yield f"{figures.abnormal_share:.1%} abnormal; not found by the monitor: {missed}"
        yield f"PR-AUC {figures.pr_auc:.3f}, ROC-AUC {figures.roc_auc:.3f}"
        yield f"at its threshold: {_rates(figures)}"
        yield f"at 1% false alerts: {_rates(self._figures(at_1_pct))}"
        for fault in FAULTS:
            happened = np.array([fault in each.truth.faults for each in self._recordings])
            yield f"  {fault:16}{flagged[happened].sum():4} flagged of {happened.sum()}"
        pairs = zip(self._assessments, self._recordings, strict=True)
        is_right = np.array([found.kind in each.truth.faults for found, each in pairs])
        caught = flagged & self._abnormal
        yield f"likely kind is a true fault in {is_right[caught].sum()} of {caught.sum()} caught"

    def calibration(self) -> Iterator[str]:
        bands = np.digitize(self._scores, _BANDS)
        for band in np.unique(bands):
            rows, weights = bands == band, self._weights[bands == band]
            score = np.average(self._scores[rows], weights=weights)
            share = np.average(self._abnormal[rows], weights=weights)
            yield f"mean score {score:.3f}: {share:.3f} abnormal, of {rows.sum()}"

    def against_rules(self, name: str, levels: Levels) -> Iterator[str]:
        rules = self._figures(flagged_by(levels, self._recordings))
        model = self._figures(self._flagged_at(self._scores, rules.false_alert_share))
        yield f"{name}: {_rates(rules)}; the model at that rate: {_rates(model)}"

    def early_warning(self) -> Iterator[str]:
        assessments = _assess_all(
            self._model.assess_approaches, [each.approach for each in self._recordings]
        )
        scores = np.array([each.score for each in assessments])
        early = np.array([bool(_ON_APPROACH & set(e.truth.faults)) for e in self._recordings])
        for name, warned in (
            ("at its threshold", scores >= (self._model.early_threshold or 1)),
            ("at 85% specificity", self._flagged_at(scores, 0.15)),
        ):
            aloft, later = (
                np.average(warned[rows], weights=self._weights[rows])
                for rows in (early, self._abnormal & ~early)
            )
            yield f"early warning {name}: {_rates(self._figures(warned))}"
            yield f"  recall with a fault on approach {aloft:.3f}; without one {later:.3f}"

    def _flagged_at(self, scores: Array, false_alert_share: float) -> Flags:
        return scores >= threshold_for(scores, self._abnormal, false_alert_share, self._weights)

    def _figures(self, flagged: Flags) -> ClassifierMetrics:
        return evaluate(self._scores, flagged, self._abnormal, self._weights)


def _assess_all(
    assess: Callable[[Sequence[TimeHistory]], list[Assessment]],
    histories: Sequence[TimeHistory | None],
) -> list[Assessment]:
    """Assess each history. A landing that the monitor missed scores 0, as it raised no alert."""
    assessments = iter(assess([each for each in histories if each is not None]))
    return [Assessment(0.0) if each is None else next(assessments) for each in histories]


def _rates(figures: ClassifierMetrics) -> str:
    return f"recall {figures.recall:.3f}, false alerts {figures.false_alert_share:.2%}"
