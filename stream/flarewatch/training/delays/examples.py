"""Turns a departure history into training examples, predictions, or a feed."""

from datetime import date
from itertools import compress

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.features.delay.features import features
from flarewatch.features.delay.playback import as_lines
from flarewatch.features.delay.prediction_times import LEAD_S, offsets_s
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.features.delay.timetable import Timetable
from flarewatch.recordings.clock import DAY_S
from flarewatch.records.delays import LEVELS
from flarewatch.records.inputs import InputRecord
from flarewatch.training.delays.clocks import midnight_of
from flarewatch.training.delays.history import DepartureHistory
from flarewatch_models.arrays import Array, Flags, Indices
from flarewatch_models.delay.fitting import DelayExamples
from flarewatch_models.delay.inputs import DelayInputs
from flarewatch_models.delay.levels import levels_of
from flarewatch_models.delay.model import DelayModel

_LATER_LOOK_SHARE = 0.08
# Eight days, so that the held day moves through the week.
_HELD_EVERY_DAYS = 8
# A live feed may lack what a history always has. Each is the share of examples that are blanked,
# and the parts of the names of the features that would be unknown.
_BLANKS = (
    (0.03, ("weather_",)),
    (0.02, ("history_",)),
    (0.02, ("_arrival_", "route_block")),
    (0.02, ("airport_", "carrier_", "destination_", "history_", "_delay_", "_left_", "_waiting_")),
)
_UNSEEN_SHARE = 0.05


def examples_of(
    history: DepartureHistory, settings: DelaySettings, until: date | None, data_origin: str
) -> DelayExamples:
    """Each flown departure an hour ahead, and a sample of the later looks at it."""
    table, dates_t = Timetable(history.departures, settings), history.dates_t[history.rows]
    is_early = dates_t < (midnight_of(until) if until else np.inf)
    flown = np.flatnonzero(is_early & np.isfinite(table.delay_s))
    if not len(flown):
        raise FlarewatchError(
            "no flight has a delay to learn from" + f" before {until}" * bool(until)
        )
    # In an order of their own, so that the model does not depend on the file's.
    flights = np.array([history.departures[row].flight or "" for row in flown])
    flown = flown[np.lexsort((flights, np.array(table.origins)[flown], table.scheduled_t[flown]))]

    random = np.random.default_rng(0)
    looks_t = table.scheduled_t[flown, None] + np.array(offsets_s(settings))
    is_taken = random.random(looks_t.shape) < _LATER_LOOK_SHARE
    is_taken &= looks_t <= table.left_t[flown, None]
    is_taken[:, 0] = True
    places, looks = is_taken.nonzero()
    rows = flown[places]

    levels = levels_of(table.delay_s[rows] / 60, settings.bands_min)
    is_held = _held_days(dates_t[rows])
    _check_levels(levels[~is_held], settings)
    inputs = features(table, history.weather, rows, looks_t[is_taken])
    _blank(inputs, ~is_held, random)
    definition, bands_min = settings.definition, settings.bands_min
    return DelayExamples(inputs, levels, looks == 0, is_held, definition, bands_min, data_origin)


def predict(
    history: DepartureHistory, settings: DelaySettings, model: DelayModel, rows: Indices
) -> Array:
    """The chances an hour ahead, for rows of the sheet. NaN for one that could not be read."""
    table = Timetable(history.departures, settings)
    wanted = np.flatnonzero(np.isin(history.rows, rows))
    chances = np.full((len(history.sheet), len(LEVELS)), np.nan)
    if len(wanted):
        inputs = features(table, history.weather, wanted, table.scheduled_t[wanted] - LEAD_S)
        chances[history.rows[wanted]] = model.predict_proba(inputs)
    return chances[rows]


def count_after_last_departure(history: DepartureHistory, rows: Indices) -> int:
    """How many of those rows are looked at after the last departure that the file reports."""
    last_t = max(each.off_block_t or 0 for each in history.departures)
    wanted = compress(history.departures, np.isin(history.rows, rows))
    return sum(each.scheduled_t - LEAD_S > last_t for each in wanted)


def rows_since(history: DepartureHistory, since: date | None) -> Indices:
    """The rows that are scheduled on or after a local date."""
    if since is None:
        return np.arange(len(history.sheet))
    if not len(rows := np.flatnonzero(history.dates_t >= midnight_of(since))):
        raise FlarewatchError(f"no flight is scheduled on or after {since}")
    return rows


def lines_between(
    history: DepartureHistory, since: date | None, until: date | None
) -> list[InputRecord]:
    """The flights of those dates as a feed, with the weather from a day before to a day after."""
    dates_t = history.dates_t[history.rows]
    is_kept = dates_t >= (midnight_of(since) if since else 0)
    is_kept &= dates_t < (midnight_of(until) if until else np.inf)
    if not (departures := list(compress(history.departures, is_kept))):
        raise FlarewatchError("no flight is scheduled between those dates")
    times_t = [each.scheduled_t for each in departures]
    start_t, end_t = min(times_t) - DAY_S, max(times_t) + DAY_S
    return as_lines(departures, (each for each in history.weather if start_t <= each.t <= end_t))


def _held_days(dates_t: Array) -> Flags:
    """Choose the rows to hold out, by whole days, since one day's flights share its storms."""
    days, places = np.unique(dates_t, return_inverse=True)
    if len(days) < 2:
        raise FlarewatchError("training needs the flights of two days or more; it has only one")
    return np.asarray(places % _HELD_EVERY_DAYS == min(len(days), _HELD_EVERY_DAYS) - 1)


def _check_levels(levels: Indices, settings: DelaySettings) -> None:
    if absent := [name for level, name in enumerate(LEVELS) if level not in levels]:
        found = [name for name in LEVELS if name not in absent]
        cause = f"only one class, {found[0]}" if len(found) == 1 else f"no {' or '.join(absent)}"
        raise FlarewatchError(
            f"`dep_delay` gives {cause} among the flights to learn from, and training needs all "
            f"four levels ({settings.definition}): give it more flights, or change the bands"
        )


def _blank(inputs: DelayInputs, is_learnt: Flags, random: np.random.Generator) -> None:
    for share, parts in _BLANKS:
        rows = is_learnt & (random.random(len(is_learnt)) < share)
        columns = [any(part in name for part in parts) for name in inputs.names]
        inputs.numbers[np.ix_(rows, np.array(columns))] = np.nan
    is_unseen = is_learnt & (random.random(len(is_learnt)) < _UNSEEN_SHARE)
    for words in inputs.words.values():
        words[is_unseen] = ""
