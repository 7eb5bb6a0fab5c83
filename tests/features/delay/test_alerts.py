import pytest
from msgspec.structs import replace

from flarewatch.features.delay.monitor import DelayMonitor
from flarewatch.settings import Settings, load_settings
from tests.features.delay.helpers import (
    HOUR_S,
    NOW_T,
    alerts,
    busy_airport,
    event,
    feed,
    passes,
    restored,
    run,
)


@pytest.mark.parametrize(
    "change", [event("cancellation", NOW_T), event("schedule", NOW_T, tail="N2")], ids=str
)
def test_an_alert_is_withdrawn_when_its_cause_has_gone(change):
    monitor, inbound_t = DelayMonitor(Settings()), NOW_T - 4 * HOUR_S
    leg = {"flight": "XA2", "origin": "KPIT", "destination": "KBOS"}
    inbound = [
        event("schedule", inbound_t, arrival_t=NOW_T - HOUR_S, **leg),
        event("off_block", inbound_t + 170 * 60, **leg),
    ]
    plans = [*busy_airport(), *inbound, event("schedule", NOW_T)]
    before = feed(monitor, [*plans, *passes(NOW_T - HOUR_S)])
    assert "XA1" in [each.flight for each in alerts(before)]
    after = feed(monitor, [change, *passes(NOW_T - HOUR_S + 900)])
    assert "XA1" not in [each.flight for each in alerts(before + after)]


def test_the_airports_alert_is_withdrawn_when_its_last_flight_recovers():
    monitor, inbound_t = DelayMonitor(load_settings(delay_alerts_per_hour=0)), NOW_T - 4 * HOUR_S
    leg = {"flight": "XA2", "origin": "KPIT", "destination": "KBOS"}
    inbound = [
        event("schedule", inbound_t, arrival_t=NOW_T - HOUR_S, **leg),
        event("off_block", inbound_t + 170 * 60, **leg),
    ]
    plans = [*busy_airport(), *inbound, event("schedule", NOW_T)]
    before = feed(monitor, [*plans, *passes(NOW_T - HOUR_S)])
    assert "KBOS: 1 departure of" in alerts(before)[-1].message
    after = feed(monitor, [event("schedule", NOW_T, tail="N2"), *passes(NOW_T - HOUR_S + 900)])
    assert "KBOS" not in [each.airport for each in alerts(before + after)]


def test_a_ground_stop_makes_one_alert_for_the_airport_not_a_flood():
    plans = [event("schedule", NOW_T + n * 60, f"XB{n}", f"NB{n}") for n in range(30)]
    raised = alerts(run([*busy_airport(), *plans, *passes(NOW_T + 3 * HOUR_S)]))
    assert sorted(a.code for a in raised) == ["airport_delays", *["delay_likely"] * 3]
    assert max(a.value for a in raised) == 30


def test_the_airports_alert_follows_its_count_down():
    plans = [event("schedule", NOW_T + n * 60, f"XB{n}", f"NB{n}") for n in range(8)]
    monitor = DelayMonitor(Settings())
    outputs = feed(monitor, [*busy_airport(), *plans, *passes(NOW_T + HOUR_S)])

    def after(*events):
        outputs.extend(feed(monitor, events))
        shared = (a for a in alerts(outputs) if a.code == "airport_delays")
        return [(a.value, a.message.rpartition(": ")[2]) for a in shared]

    assert after() == [(8, "XB3, XB4, XB5, XB6, XB7")]
    monitor = restored(monitor)
    cancellations = [replace(plan, event="cancellation") for plan in plans]
    assert after(cancellations[0], cancellations[3]) == [(6, "XB4, XB5, XB6, XB7")]
    # The first leaves 61 minutes late, and the second 58.
    left = [replace(plans[n], event="off_block", t=NOW_T + 65 * 60) for n in (4, 7)]
    assert after(*left) == [(5, "XB4, XB5, XB6")]
    assert after(*cancellations[5:7]) == [(3, "XB4")]


def test_an_airport_whose_feed_has_stopped_does_not_alert_all_day():
    plans = [event("schedule", NOW_T + n * 180, f"XB{n}", f"NB{n}") for n in range(160)]
    raised = alerts(run([*busy_airport(), *plans, *passes(NOW_T + 9 * HOUR_S)]))
    assert NOW_T < max(a.t for a in raised) <= NOW_T + 2 * HOUR_S
