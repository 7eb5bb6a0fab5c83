"""Alerts that belong to an aircraft, not to one episode: its feed, its pilots, its inspections."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from flarewatch.aircraft.history.entries import Entry
from flarewatch.aircraft.tracking.events import Break
from flarewatch.aircraft.tracking.track import NOTICE_S
from flarewatch.engine.alerts import standalone_alert
from flarewatch.engine.publisher import revise, withdraw
from flarewatch.records.events import FlightEvent
from flarewatch.records.outputs import Alert, record_id

_MAX_NOTICES = 100
"""Beyond this the oldest can no longer be revised. Open inspections do not count."""


class Notices(msgspec.Struct, gc=False):
    said: dict[str, Alert] = {}

    def say(self, alert: Alert, reviewed: Collection[str]) -> list[Alert]:
        outputs = revise(self.said, replace(alert, acknowledged=alert.id in reviewed))
        if len(self.said) > _MAX_NOTICES:
            others = [each.id for each in self.said.values() if not _is_open_inspection(each)]
            for id_ in others[:-_MAX_NOTICES]:
                del self.said[id_]
        return outputs

    def acknowledge(self, ids: Iterable[str]) -> list[Alert]:
        known = [self.said[id_] for id_ in sorted(ids) if id_ in self.said]
        return [new for old in known for new in revise(self.said, replace(old, acknowledged=True))]

    def note_break(self, news: Break, reviewed: Collection[str]) -> list[Alert]:
        """A silence and the gap that it turns out to be share an id, so they make one notice."""
        id_ = record_id("alert", news.tail, news.cause == "clock", news.t)
        if news.cause == "silence" and news.seconds is None:
            is_silent = id_ in self.said and self.said[id_].code == "aircraft_silent"
            return withdraw(self.said, [id_] * is_silent)
        if news.cause == "clock" and id_ in self.said:
            return []
        code, message = _describe(news)
        limit = None if news.cause == "clock" else float(NOTICE_S)
        fields = {"value": news.seconds, "limit": limit, "unit": "s"}
        labels = {"flight": news.flight, "type": news.type}
        return self.say(
            standalone_alert(id_, news.tail, news.t, code, 1, message, **fields | labels), reviewed
        )

    def open_reports(self) -> list[Alert]:
        return [alert for alert in self.said.values() if alert.code == "hard_landing_reported"]


def report_alert(report: FlightEvent, landing: Entry | None) -> Alert:
    """Its id is the report's, so it pages once however late the landing's frames come."""
    about: dict[str, Any] = {"flight": report.flight, "type": report.type}
    if landing and landing.context:
        about = {**landing.context.identity, "flight_id": landing.flight_id}
        about["result_id"] = record_id("landing", landing.id)
    id_ = record_id("alert", report.tail, "report", report.t)
    message = "A pilot reported a hard landing: it needs inspection, whatever was recorded"
    return standalone_alert(
        id_, report.tail, report.t, "hard_landing_reported", 3, message, **about
    )


def _describe(news: Break) -> tuple[str, str]:
    minutes = (news.seconds or 0) / 60
    if news.cause == "silence":
        return "aircraft_silent", f"No frames for {minutes:.0f} min, from an aircraft in flight"
    if news.cause == "gap":
        return "data_gap", f"{minutes:.0f} min of the flight are missing"
    if news.seconds is None:
        return "clock_fault", "The aircraft's clock gives an impossible date"
    if not news.seconds:
        return "clock_fault", "The aircraft's clock has gone back over earlier frames"
    step = f"{minutes / 60:+,.1f} h" if abs(minutes) >= 30 else f"{news.seconds:+,.0f} s"
    return "clock_fault", f"The aircraft's clock jumped by {step}"


def _is_open_inspection(alert: Alert) -> bool:
    is_inspection = alert.code in ("hard_landing_reported", "inspection_overdue")
    return is_inspection and not (alert.acknowledged or alert.withdrawn)
