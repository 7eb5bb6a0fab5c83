"""The delay alerts: one for each flight up to a limit an hour, then one for the airport."""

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


def alerts_for(
    outlook: Delay, entry: TrackedDeparture, bucket: AirportHour, settings: DelaySettings
) -> list[Alert]:
    """The revisions that a new outlook makes to its flight's alert and to its airport's."""
    if entry.is_cancelled:
        return []
    is_severe = outlook.p_severe >= settings.alert_chance
    chance = outlook.p_severe + (0 if is_severe else outlook.p_moderate)
    own = _flight_alert(outlook, 1 + is_severe, chance, settings)
    old, alerts = bucket.alerts.get(own.id), []
    is_raised = not old.withdrawn if old else bool(entry.alert_level)
    if chance < settings.alert_chance * (_RECOVERED if is_raised else 1):
        _uncount(entry, bucket)
        alerts = revise(bucket.alerts, replace(own, withdrawn=True)) if old and is_raised else []
    elif old or (not is_raised and len(bucket.alerts) < settings.alerts_per_hour):
        entry.alert_level = own.level
        is_same = old and is_raised and (own.level, own.tail) == (old.level, old.tail)
        if not (old and is_same and abs(chance - (old.value or 0)) < _REVISED_CHANCE):
            alerts = revise(bucket.alerts, own)
    elif not is_raised:
        entry.alert_level = own.level
        bucket.grouped_flights.append(_name(entry))
    return alerts + _revise_airport_alert(
        outlook, bucket, settings, may_raise=bool(entry.alert_level)
    )


def close(
    last: Delay, entry: TrackedDeparture, bucket: AirportHour, settings: DelaySettings
) -> list[Alert]:
    """Add the outcome to a flight's alert, or withdraw it if the flight was cancelled."""
    old, alerts = bucket.alerts.get(record_id("alert", last.id)), []
    if last.outcome not in ("moderate", "severe"):
        _uncount(entry, bucket)
    if old and last.delay_min is None:
        alerts = withdraw(bucket.alerts, [old.id])
    elif old and not old.withdrawn:
        left = f"{last.delay_min:.0f} min late" if (last.delay_min or 0) >= 1 else "on time"
        message = f"Left {left}. The outlook was: {old.message}"
        alerts = revise(bucket.alerts, replace(old, message=message))
    return alerts + _revise_airport_alert(last, bucket, settings)


def withdraw_early(
    first: Delay,
    entry: TrackedDeparture,
    bucket: AirportHour,
    settings: DelaySettings,
    now_t: float,
) -> list[Alert]:
    """Withdraw the alerts that were raised as of a time that has not come."""
    alerts = withdraw(bucket.alerts, (id_ for id_, each in bucket.alerts.items() if each.t > now_t))
    own = bucket.alerts.get(record_id("alert", entry.id))
    if own is None or own.withdrawn:
        _uncount(entry, bucket)
    return alerts + _revise_airport_alert(first, bucket, settings)


def _name(entry: TrackedDeparture) -> str:
    return entry.flight or entry.tail or ""


def _uncount(entry: TrackedDeparture, bucket: AirportHour) -> None:
    """Take a flight out of the count and the list of its airport's alert."""
    if entry.alert_level and _name(entry) in bucket.grouped_flights:
        bucket.grouped_flights.remove(_name(entry))
    entry.alert_level = 0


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


def _revise_airport_alert(
    outlook: Delay, bucket: AirportHour, settings: DelaySettings, may_raise: bool = False
) -> list[Alert]:
    """Bring the `airport_delays` alert up to date. It stands while it lists any flight."""
    hour_t = outlook.scheduled_t // 3600 * 3600
    old = bucket.alerts.get(id_ := record_id("alert", "airport_delays", outlook.origin, hour_t))
    is_raised = old is not None and not old.withdrawn
    if not (bucket.grouped_flights and (is_raised or may_raise)):
        return withdraw(bucket.alerts, [id_] if old else [])
    count = sum(entry.alert_level > 0 for entry in bucket.entries.values())
    names = ", ".join(bucket.grouped_flights[:_MOST_NAMED]) + ", ..." * (
        len(bucket.grouped_flights) > _MOST_NAMED
    )
    noun, verb = ("departure", "is") if count == 1 else ("departures", "are")
    message = (
        f"{outlook.origin}: {count} {noun} of the hour from {utc_text(hour_t)[11:16]} UTC {verb} "
        f"likely to be {settings.moderate_min} min late or more. Not alerted singly: {names}"
    )
    alert = standalone_alert(
        id_,
        None,
        min(old.t, outlook.t) if old and may_raise else (old or outlook).t,
        "airport_delays",
        2,
        message,
        value=float(count),
        limit=float(settings.alerts_per_hour),
        unit="flights",
        airport=outlook.origin,
        model_version=outlook.model_version,
    )
    return revise(bucket.alerts, alert)
