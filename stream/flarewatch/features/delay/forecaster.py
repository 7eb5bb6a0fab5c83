"""Looks at departures with the model, and makes their records."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flarewatch.features.delay.alerts import alerts_for
from flarewatch.features.delay.departure_store import Board
from flarewatch.features.delay.entries import Entry
from flarewatch.features.delay.features import MEMORY_S, features
from flarewatch.features.delay.prediction_times import LEAD_S, load_model
from flarewatch.features.delay.reasons import explain
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.features.delay.timetable import Timetable
from flarewatch.records.base import Record
from flarewatch.records.delays import LEVELS, Delay
from flarewatch_models.delay.inputs import DelayInputs

_EARLY = "The input ended over an hour before this departure, so this outlook is provisional"


class Look(NamedTuple):
    t: int
    entry: Entry


class Forecaster:
    def __init__(self, settings: DelaySettings) -> None:
        self._settings = settings
        self._model = load_model(settings)

    def look(self, looks: Sequence[Look], board: Board, ended_t: float | None) -> Iterator[Record]:
        """Given in time order. Each is as of its own moment, however much more the board holds.

        Looks that fall after the input has ended are as of that end, and raise no alert.
        """
        inputs = self._inputs(looks, board, ended_t or np.inf)
        chances = self._model.predict_proba(inputs)
        levels = [LEVELS[level] for level in self._model.levels(chances)]
        # Where departures are not reported, a flight that seems overdue may long have left.
        is_heard = np.isfinite(inputs.column("airport_overdue"))
        may_alert = chances[:, 2:].sum(axis=1) >= self._settings.alert_chance
        alerted = {entry.id for _, entry in looks if entry.alert_level}
        news, rows = set(), []
        for row, (_, entry) in enumerate(looks):
            is_open = entry.said is None or is_heard[row]
            if is_open and entry.said != (levels[row], entry.tail):
                entry.said = (levels[row], entry.tail)
                news.add(row)
            if row in news or (is_open and (may_alert[row] or entry.id in alerted)):
                rows.append(row)
            if is_open and may_alert[row]:
                alerted.add(entry.id)
        is_late = [levels[row] != "on_time" for row in rows]
        reasons = explain(self._model, inputs.rows(np.array(rows)), is_late) if rows else []
        for row, why in zip(rows, reasons, strict=True):
            t, entry = looks[row]
            p_on_time, p_minor, p_moderate, p_severe = chances[row].tolist()
            outlook = Delay(
                id=entry.id,
                t=float(t),
                tail=entry.tail,
                flight=entry.flight,
                type=entry.type,
                origin=entry.origin,
                destination=entry.destination,
                scheduled_t=float(entry.scheduled_t),
                level=levels[row],
                p_on_time=p_on_time,
                p_minor=p_minor,
                p_moderate=p_moderate,
                p_severe=p_severe,
                reasons=[*why, _EARLY] if ended_t else why,
                model_version=self._model.manifest.version,
            )
            page = board.page(entry.origin, entry.scheduled_t)
            alerts = [] if ended_t else alerts_for(outlook, entry, page, self._settings)
            entry.first = entry.first or outlook
            # One that is cancelled already goes out only with that outcome.
            if (row in news or alerts) and not entry.is_cancelled:
                yield entry.numbered(outlook)
                yield from alerts

    def _inputs(self, looks: Sequence[Look], board: Board, ended_t: float) -> DelayInputs:
        now_t = np.array([min(look.t, ended_t) for look in looks], float)
        pages = list(board.between(now_t[0] - MEMORY_S, looks[-1].t + 2 * LEAD_S))
        entries = [entry for page in pages for entry in page.entries.values()]
        places = {entry.id: row for row, entry in enumerate(entries)}
        weather = [report for page in pages for report in page.weather.values()]
        rows = np.array([places[look.entry.id] for look in looks])
        return features(Timetable(entries, self._settings), weather, rows, now_t)
