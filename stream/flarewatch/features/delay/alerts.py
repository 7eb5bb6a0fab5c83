"""The delay alerts: one for each flight up to a limit an hour, then one for the airport."""

from typing import NamedTuple

from msgspec.structs import replace

from flarewatch.engine.alerts import standalone_alert
from flarewatch.engine.publisher import revise, withdraw
from flarewatch.features.delay.departure_store import AirportHour
from flarewatch.features.delay.entries import TrackedDeparture
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.records.delays import Delay
from flarewatch.records.inputs import utc_text
from flarewatch.records.outputs import Alert, record_id

_MOST_NAMED = 12
_RECOVERED = 0.5
"""The share of `alert_chance` under which an alert ends. A chance that hovers alerts once."""
_REVISED_CHANCE = 0.1


class DepartureAlerts(NamedTuple):
    """Revises the alerts that one departure bears on: its own and its airport's."""

    entry: TrackedDeparture
    bucket: AirportHour
    settings: DelaySettings

    def update(self, outlook: Delay) -> list[Alert]:
        """The revisions that follow from a new outlook."""
        entry, bucket, settings = self
        is_severe = outlook.p_severe >= settings.alert_chance
        chance = outlook.p_severe + (0 if is_severe else outlook.p_moderate)
        own = _flight_alert(outlook, 1 + is_severe, chance, settings)
        old, alerts = bucket.alerts.get(own.id), []
        is_raised = not old.withdrawn if old else bool(entry.alert_level)
        if chance < settings.alert_chance * (_RECOVERED if is_raised else 1):
            self._uncount()
            if old and is_raised:
                alerts = revise(bucket.alerts, replace(own, withdrawn=True))
        elif old or (not is_raised and len(bucket.alerts) < settings.alerts_per_hour):
            entry.alert_level = own.level
            is_same = old and is_raised and (own.level, own.tail) == (old.level, old.tail)
            if not (old and is_same and abs(chance - (old.value or 0)) < _REVISED_CHANCE):
                alerts = revise(bucket.alerts, own)
        elif not is_raised:
            entry.alert_level = own.level
            bucket.grouped_flights.append(entry.flight or entry.tail or "")
        return alerts + self._airport_alert(outlook, may_raise=bool(entry.alert_level))

    def close(self, last: Delay) -> list[Alert]:
        """Add the outcome to the flight's alert, or withdraw it if the flight was cancelled."""
        old, alerts = self.bucket.alerts.get(record_id("alert", last.id)), []
        if last.outcome not in ("moderate", "severe"):
            self._uncount()
        if old and last.delay_min is None:
            alerts = withdraw(self.bucket.alerts, [old.id])
        elif old and not old.withdrawn:
            left = f"{last.delay_min:.0f} min late" if (last.delay_min or 0) >= 1 else "on time"
            message = f"Left {left}. The outlook was: {old.message}"
            alerts = revise(self.bucket.alerts, replace(old, message=message))
        return alerts + self._airport_alert(last)

    def withdraw_early(self, first: Delay, now_t: float) -> list[Alert]:
        """Withdraw the alerts that were raised as of a time that has not come."""
        published = self.bucket.alerts
        alerts = withdraw(published, (id_ for id_, each in published.items() if each.t > now_t))
        if (own := published.get(record_id("alert", first.id))) is None or own.withdrawn:
            self._uncount()
        return alerts + self._airport_alert(first)

    def _uncount(self) -> None:
        """Take the flight out of the count and the list of its airport's alert."""
        name = self.entry.flight or self.entry.tail or ""
        if self.entry.alert_level and name in self.bucket.grouped_flights:
            self.bucket.grouped_flights.remove(name)
        self.entry.alert_level = 0

    def _airport_alert(self, outlook: Delay, may_raise: bool = False) -> list[Alert]:
        """Bring the `airport_delays` alert up to date. It stands while it lists any flight."""
        published, grouped = self.bucket.alerts, self.bucket.grouped_flights
        hour_t = outlook.scheduled_t // 3600 * 3600
        old = published.get(id_ := record_id("alert", "airport_delays", outlook.origin, hour_t))
        if not (grouped and (may_raise or (old and not old.withdrawn))):
            return withdraw(published, [id_] if old else [])
        count = sum(entry.alert_level > 0 for entry in self.bucket.entries.values())
        names = ", ".join(grouped[:_MOST_NAMED]) + ", ..." * (len(grouped) > _MOST_NAMED)
        noun, verb = ("departure", "is") if count == 1 else ("departures", "are")
        alert = standalone_alert(
            id_,
            None,
            min(old.t, outlook.t) if old and may_raise else (old or outlook).t,
            "airport_delays",
            2,
            f"{outlook.origin}: {count} {noun} of the hour from {utc_text(hour_t)[11:16]} UTC "
            f"{verb} likely to be {self.settings.moderate_min} min late or more. "
            f"Not alerted singly: {names}",
            value=float(count),
            limit=float(self.settings.alerts_per_hour),
            unit="flights",
            airport=outlook.origin,
            model_version=outlook.model_version,
        )
        return revise(published, alert)


def _flight_alert(outlook: Delay, level: int, chance: float, settings: DelaySettings) -> Alert:
    minutes = settings.severe_min if level == 2 else settings.moderate_min
    message = f"{chance:.0%} chance of leaving {minutes} min late or more. {outlook.reasons[0]}"
    return standalone_alert(
        record_id("alert", outlook.id),
        outlook.tail,
        outlook.t,
        "delay_likely",
        level,
        message,
        value=round(chance, 3),
        limit=settings.alert_chance,
        result_id=outlook.id,
        flight=outlook.flight,
        type=outlook.type,
        origin=outlook.origin,
        destination=outlook.destination,
        airport=outlook.origin,
        model_version=outlook.model_version,
    )
