"""An operator's landings, labelled second by second, and the model that is made from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings import notices
from flarewatch.recordings.table import check_size, key
from flarewatch.records.parameters import PARAMETERS
from flarewatch.training.exceedances import Exceedance
from flarewatch.training.matching import Matches, match
from flarewatch.training.observing import Observation
from flarewatch.training.source import Source
from flarewatch_models.arrays import Indices
from flarewatch_models.landing.by_second import (
    DERIVED_UNITS,
    KINDS_PART,
    SECONDS_PART,
    TIME,
    rows_by_second,
)
from flarewatch_models.landing.early import EARLY
from flarewatch_models.landing.features import APPROACH, extremes
from flarewatch_models.landing.history import History
from flarewatch_models.pipeline.dataset import FEWEST_GROUPS, Dataset
from flarewatch_models.pipeline.fitting import Fitted, Options
from flarewatch_models.pipeline.heads import Examples, feature_table
from flarewatch_models.pipeline.landings import fit_early, fit_kinds
from flarewatch_models.saving import Saved

_FEWEST_TAILS = 5
"""With fewer, folds of whole tails would be too uneven."""
_WARNED_ROWS = 20


@dataclass(frozen=True)
class Labelled:
    source: Source
    matches: Matches
    approaches: list[History | None]

    def model(self, fitted: Fitted, options: Options) -> Saved:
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
        return Saved.of("seconds", parts, self.source.origin, fitted.threshold, early_threshold)

    def _early_examples(self) -> Examples | None:
        data = self.source.data
        data = data.rows(np.array([each is not None for each in self.approaches])[data.landings])
        if not len(data.labels) or min(data.count_groups()) < FEWEST_GROUPS:
            return None
        table = feature_table([each for each in self.approaches if each is not None], APPROACH)
        groups = data.by_landing(data.groups.astype(float)).astype(np.intp)
        alike = np.ones(len(table))
        return Examples(APPROACH, table, {"abnormal": data.abnormal}, groups, alike, alike > 0)


def label_landings(
    observations: Sequence[Observation],
    log: Sequence[Exceedance],
    log_path: Path,
    ignored: Sequence[str],
) -> Labelled:
    """A landing that no row of the log matches is taken as normal."""
    seen = [each for each in observations if each.history is not None]
    histories = [each.history for each in seen if each.history is not None]
    if not seen:
        raise FlarewatchError("the recordings hold no landing that can be scored")
    matches = match([each.landing for each in seen], log)
    notes = _report(matches.unmatched, len(log), log_path)
    if unscored := len(observations) - len(seen):
        notes.append(f"landings left out, as too little of them was recorded: {unscored:,}")
    names = _feature_names(histories, ignored)
    check_size(matches.abnormal.size * len(names))
    table = rows_by_second(histories, extremes(histories), names).reshape(-1, len(names))
    landings = np.arange(len(seen)).repeat(matches.abnormal.shape[1])
    tails: Indices = np.unique([each.landing.tail for each in seen], return_inverse=True)[1]
    data, grouped_by = (
        Dataset(table, names, matches.abnormal.ravel(), tails[landings], landings),
        "tail",
    )
    if min(data.count_groups()) < _FEWEST_TAILS:
        data, grouped_by = Dataset(table, names, data.labels, landings, landings), "landing"
    units = {name: parameter.unit for name, parameter in PARAMETERS.items()} | DERIVED_UNITS
    source = Source(data, f"recordings labelled by {log_path.name}", grouped_by, notes, units)
    return Labelled(source, matches, [each.approach for each in seen])


def _feature_names(histories: Sequence[History], ignored: Sequence[str]) -> list[str]:
    """Of two redundant columns the earlier is kept, so time comes first and an operator's last."""
    recorded = {name for history in histories for name in history.steps}
    own = sorted(recorded - PARAMETERS.keys() - DERIVED_UNITS.keys())
    catalogued = [name for name in PARAMETERS if name in recorded]
    names = [*dict.fromkeys([TIME, *catalogued, *DERIVED_UNITS, *own])]
    if unknown := [name for name in ignored if key(name) not in map(key, names)]:
        raise FlarewatchError(f"--ignore names no recorded parameter: {', '.join(unknown)}")
    return [name for name in names if key(name) not in map(key, ignored)]


def _report(unmatched: list[str], rows: int, log_path: Path) -> list[str]:
    if not unmatched:
        return []
    total = f"{len(unmatched):,} of the log's {rows:,} rows match nothing"
    with notices.about(log_path):
        for line in (*unmatched[:_WARNED_ROWS], total):
            notices.warn(line)
    return [total, *unmatched]
