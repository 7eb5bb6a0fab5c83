"""Labels an operator's landings second by second, from an exceedance log and reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.records.parameters import PARAMETERS
from flarewatch.tables import messages
from flarewatch.tables.columns import check_size, key
from flarewatch.training.exceedance_log import LoggedExceedance
from flarewatch.training.matching import Matches, match
from flarewatch.training.observing import Observation
from flarewatch.training.reviews import Reviews
from flarewatch.training.training_data import TrainingData
from flarewatch_models.arrays import Indices
from flarewatch_models.landing.by_second import (
    DERIVED_UNITS,
    KINDS_PART,
    SECONDS_PART,
    TIME,
    rows_by_second,
)
from flarewatch_models.landing.features import APPROACH, extremes
from flarewatch_models.landing.history import TimeHistory
from flarewatch_models.landing.model import EARLY
from flarewatch_models.pipeline.dataset import FEWEST_GROUPS, Dataset
from flarewatch_models.pipeline.fitting import FittedClassifier, TrainingOptions
from flarewatch_models.pipeline.landings import LandingExamples, feature_table, fit_early, fit_kinds
from flarewatch_models.tree_model import SavedTreeModel

_FEWEST_TAILS = 5
"""With fewer, folds of whole tails would be too uneven."""
_WARNED_ROWS = 20


@dataclass(frozen=True)
class LabelledLandings:
    """The training data, with what the kind and early-warning models need besides."""

    source: TrainingData
    matches: Matches
    approaches: list[TimeHistory | None]

    def model(self, fitted: FittedClassifier, options: TrainingOptions) -> SavedTreeModel:
        """Add to the detector the likely kind and the early warning, where the data allow."""
        data, parts, early_threshold = self.source.data, {SECONDS_PART: fitted.trees}, None
        if kinds := {name: steps.ravel() for name, steps in self.matches.by_event.items()}:
            named = np.any(list(kinds.values()), axis=0)
            rows = data.columns(fitted.trees.names).table[named]
            kinds = {name: steps[named] for name, steps in kinds.items()}
            parts[KINDS_PART] = fit_kinds(fitted.trees, rows, kinds, options.seed)
        if examples := self._early_examples():
            budget = options.false_alert_budget
            parts[EARLY], early_threshold = fit_early(examples, budget, options.seed)
        return SavedTreeModel.of(
            "seconds", parts, self.source.origin, fitted.threshold, early_threshold
        )

    def _early_examples(self) -> LandingExamples | None:
        data = self.source.data
        data = data.rows(np.array([each is not None for each in self.approaches])[data.landings])
        if not len(data.labels) or min(data.count_groups()) < FEWEST_GROUPS:
            return None
        table = feature_table([each for each in self.approaches if each is not None], APPROACH)
        groups = data.by_landing(data.groups.astype(float)).astype(np.intp)
        alike = np.ones(len(table))
        return LandingExamples(
            APPROACH, table, {"abnormal": data.abnormal}, groups, alike, alike > 0
        )


class ExceedanceLog(NamedTuple):
    """The rows of an exceedance log, and its file."""

    path: Path
    rows: Sequence[LoggedExceedance]


def label_landings(
    observations: Sequence[Observation],
    log: ExceedanceLog | None,
    reviews: Reviews | None,
    ignored: Sequence[str],
) -> LabelledLandings:
    """Label landings. A verdict overrules the log; a landing that is in neither is normal."""
    seen = [each for each in observations if each.history is not None]
    if not seen:
        raise FlarewatchError("the recordings hold no landing that can be scored")
    notes = []
    if unscored := len(observations) - len(seen):
        notes.append(f"landings left out, as too little of them was recorded: {unscored:,}")
    verdicts: list[bool | None] = [None] * len(seen)
    if reviews:
        seen, verdicts = _reviewed(seen, reviews, log is not None, notes)
    matches = match([each.landing for each in seen], log.rows if log else ()).overruled(verdicts)
    if log:
        notes += _warn_of_unmatched(
            matches.unmatched, f"the log's {len(log.rows):,} rows", log.path
        )
    histories = [each.history for each in seen if each.history is not None]
    names = _feature_names(histories, ignored)
    check_size(matches.abnormal.size * len(names))
    table = rows_by_second(histories, extremes(histories), names).reshape(-1, len(names))
    landings = np.arange(len(seen)).repeat(matches.abnormal.shape[1])
    tails: Indices = np.unique([each.landing.tail for each in seen], return_inverse=True)[1]
    grouped_by = "tail"
    data = Dataset(table, names, matches.abnormal.ravel(), tails[landings], landings)
    if min(data.count_groups()) < _FEWEST_TAILS:
        data, grouped_by = Dataset(table, names, data.labels, landings, landings), "landing"
    units = {name: parameter.unit for name, parameter in PARAMETERS.items()} | DERIVED_UNITS
    origins = [log.path.name] if log else []
    origins += [reviews.origin] if reviews else []
    source = TrainingData(
        data, f"recordings labelled by {' and '.join(origins)}", grouped_by, notes, units
    )
    return LabelledLandings(source, matches, [each.approach for each in seen])


def _reviewed(
    seen: Sequence[Observation], reviews: Reviews, has_log: bool, notes: list[str]
) -> tuple[list[Observation], list[bool | None]]:
    """The landings to keep, and their verdicts. With no log, an unreviewed alert has no label."""
    verdicts, unmatched = reviews.match(seen)
    notes += _warn_of_unmatched(
        unmatched, f"the {len(reviews.verdicts):,} verdicts", Path(reviews.origin)
    )
    if all(verdict is None for verdict in verdicts):
        raise FlarewatchError(
            f"no verdict in {reviews.origin} matches a recorded landing: if the worker saw other "
            "frames than these, add the output of `flarewatch alerts --json` to the reviews"
        )
    notes.append(f"verdicts: {verdicts.count(True):,} abnormal, {verdicts.count(False):,} normal")
    kept = [
        n for n, each in enumerate(seen) if has_log or verdicts[n] is not None or not each.alerts
    ]
    if left_out := len(seen) - len(kept):
        notes.append(f"landings left out, as they have an alert but no verdict: {left_out:,}")
    return [seen[n] for n in kept], [verdicts[n] for n in kept]


def _feature_names(histories: Sequence[TimeHistory], ignored: Sequence[str]) -> list[str]:
    """The features, time first and an operator's own last: of two redundant, the first stays."""
    recorded = {name for history in histories for name in history.steps}
    own = sorted(recorded - PARAMETERS.keys() - DERIVED_UNITS.keys())
    catalogued = [name for name in PARAMETERS if name in recorded]
    names = [*dict.fromkeys([TIME, *catalogued, *DERIVED_UNITS, *own])]
    if unknown := [name for name in ignored if key(name) not in map(key, names)]:
        raise FlarewatchError(f"--ignore names no recorded parameter: {', '.join(unknown)}")
    return [name for name in names if key(name) not in map(key, ignored)]


def _warn_of_unmatched(unmatched: list[str], among: str, path: Path) -> list[str]:
    if not unmatched:
        return []
    total = f"{len(unmatched):,} of {among} match nothing"
    with messages.warnings_about(path):
        for line in (*unmatched[:_WARNED_ROWS], total):
            messages.warn(line)
    return [total, *unmatched]
