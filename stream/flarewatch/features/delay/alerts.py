"""Alerts on likely delay. A storm makes one for the airport each hour, not one for each flight."""

from msgspec.structs import replace

from flarewatch.engine.alerts import standalone_alert
from flarewatch.engine.publisher import revise, withdraw
from flarewatch.features.delay.board import Page
from flarewatch.features.delay.entries import Entry
from flarewatch.features.delay.settings import DelaySettings
from flarewatch.records.delays import Delay
from flarewatch.records.inputs import utc_text
from flarewatch.records.outputs import Alert, record_id

_MOST_NAMED = 12
_RECOVERED = 0.5
"""The share of `alert_chance` under which an alert ends. A chance that hovers alerts once."""
_REVISED_CHANCE = 0.1


def alerts_for(outlook: Delay, entry: Entry, page: Page, settings: DelaySettings) -> list[Alert]:
    """A flight has one alert, which follows its outlook."""
    if entry.is_cancelled:
        return []
    is_severe = outlook.p_severe >= settings.alert_chance
    chance = outlook.p_severe + (0 if is_severe else outlook.p_moderate)
    own = _own(outlook, 1 + is_severe, chance, settings)
    old = page.alerts.get(own.id)
    if old and not old.withdrawn:
        own = replace(own, withdrawn=chance < _RECOVERED * settings.alert_chance)
        is_same = (own.level, own.tail, own.withdrawn) == (old.level, old.tail, False)
        if is_same and abs(chance - (old.value or 0)) < _REVISED_CHANCE:
            return []
        return revise(page.alerts, own)
    if chance < settings.alert_chance or (entry.alert_level and not old):
        return []
    entry.alert_level = own.level
    if old or len(page.alerts) < settings.alerts_per_hour:
        return revise(page.alerts, own)
    page.crowd.append(entry.flight or entry.tail or "")
    return revise(page.alerts, _shared(outlook, page, settings))


def close(last: Delay, page: Page) -> list[Alert]:
    """A flight's alert tells how it left, or is withdrawn if it never will."""
    old = page.alerts.get(record_id("alert", last.id))
    if old is None or old.withdrawn:
        return []
    if last.delay_min is None:
        return withdraw(page.alerts, [old.id])
    left = f"{last.delay_min:.0f} min late" if last.delay_min >= 1 else "on time"
    return revise(page.alerts, replace(old, message=f"Left {left}. The outlook was: {old.message}"))


def take_back(entry: Entry, page: Page, now_t: float) -> list[Alert]:
    """Withdraw what was raised as of a time that has not come."""
    name, own_id = entry.flight or entry.tail or "", record_id("alert", entry.id)
    if name in page.crowd:
        page.crowd.remove(name)
    entry.alert_level = entry.alert_level if own_id in page.alerts else 0
    return withdraw(page.alerts, (id_ for id_, each in page.alerts.items() if each.t > now_t))


def _own(outlook: Delay, level: int, chance: float, settings: DelaySettings) -> Alert:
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


def _shared(outlook: Delay, page: Page, settings: DelaySettings) -> Alert:
    hour_t = outlook.scheduled_t // 3600 * 3600
    id_ = record_id("alert", "airport_delays", outlook.origin, hour_t)
    count = len(page.crowd) + len(page.alerts.keys() - {id_})
    names = ", ".join(page.crowd[:_MOST_NAMED]) + ", ..." * (len(page.crowd) > _MOST_NAMED)
    message = (
        f"{outlook.origin}: {count} departures of the hour from {utc_text(hour_t)[11:16]} UTC are "
        f"likely to be {settings.moderate_min} min late or more. Not alerted singly: {names}"
    )
    return standalone_alert(
        id_,
        None,
        page.alerts[id_].t if id_ in page.alerts else outlook.t,
        "airport_delays",
        2,
        message,
        value=float(count),
        limit=float(settings.alerts_per_hour),
        unit="flights",
        airport=outlook.origin,
        model_version=outlook.model_version,
    )
