from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flarewatch.errors import BadRecordError, FlarewatchError
from flarewatch.features.delay import departure_store
from flarewatch.features.delay.monitor import DelayMonitor
from flarewatch.records.delays import Weather
from flarewatch.records.events import FlightEvent
from flarewatch.records.outputs import Alert, final_revisions
from flarewatch.settings import Settings, load_settings
from flarewatch.simulation.operations import departures
from tests.features.delay.helpers import TICK, feed, first_outlooks, outlooks, records_of, run

NOW_T = 1_750_014_000
HOUR_S = 3600
MONTH_S = 30 * 24 * HOUR_S
DAY = records_of(departures.lines(NOW_T))
SETTLE = [TICK] * 4


def event(name, t, flight="XA1", tail="N1", **fields):
    return FlightEvent(event=name, t=t, flight=flight, tail=tail, **{"origin": "KBOS"} | fields)


def passes(t):
    """Two stations report, and the clock follows."""
    return [Weather("KBOS", t), Weather("KPIT", t), *SETTLE]


def busy_airport():
    """An earlier flight has left, so the airport is known to report its departures."""
    earlier_t = NOW_T - 3 * HOUR_S
    return [event(name, earlier_t, "XA0", "N0") for name in ("schedule", "off_block")]


def alerts(outputs):
    return [record for record in final_revisions(outputs) if isinstance(record, Alert)]


@pytest.fixture(scope="module")
def day():
    return run(DAY)


def test_the_demo_day_shows_every_level_with_a_handful_of_alerts(day):
    assert {r.level for r in outlooks(day)} == {"on_time", "minor", "moderate", "severe"}
    assert {r.outcome for r in outlooks(day)} >= {None, "on_time", "minor", "severe", "cancelled"}
    assert 2 <= len(alerts(day)) <= 9
    assert any(r.scheduled_t > NOW_T for r in outlooks(day))
    reasons = " ".join(reason for r in outlooks(day) for reason in r.reasons)
    assert "Weather: " in reasons
    assert "its previous leg" in reasons


def test_the_outlook_comes_an_hour_ahead_and_the_outcome_repeats_it():
    monitor = DelayMonitor(Settings())
    plan = [*busy_airport(), event("schedule", NOW_T)]
    assert not outlooks(feed(monitor, [*plan, *passes(NOW_T - HOUR_S - 60)]), "XA1")
    (first,) = feed(monitor, passes(NOW_T - HOUR_S))
    assert (first.t, first.revision, first.outcome) == (NOW_T - HOUR_S, 1, None)
    assert first.p_on_time + first.p_minor + first.p_moderate + first.p_severe == pytest.approx(
        1, abs=1e-5
    )

    later = feed(monitor, passes(NOW_T + HOUR_S))
    overdue = outlooks(later)[-1]
    assert overdue.level in ("moderate", "severe")
    assert overdue.p_on_time == 0
    assert overdue.reasons[0].endswith("min overdue")
    assert [(a.code, a.result_id) for a in alerts(later)] == [("delay_likely", first.id)]

    last, alert = feed(monitor, [event("off_block", NOW_T + HOUR_S)])
    assert alert.message.startswith("Left 60 min late. The outlook was: ")
    assert last == replace(first, revision=overdue.revision + 1, outcome="moderate", delay_min=60)


def test_a_live_feed_a_backlog_and_a_shuffled_backlog_agree(day):
    assert final_revisions(run(live(DAY))) == final_revisions(day)
    # Each key's records stay in order, and the keys are read one after another.
    by_key = sorted(DAY, key=lambda r: getattr(r, "tail", None) or r.airport, reverse=True)
    assert final_revisions(run(by_key)) == final_revisions(day)


def test_duplicates_change_nothing(day):
    assert run([*(each for record in DAY for each in (record, record)), *DAY]) == day


def test_movements_find_their_flights_without_naming_them(day):
    def bare(record):
        is_movement = getattr(record, "scheduled_t", None)
        return replace(record, scheduled_t=None, flight=None) if is_movement else record

    assert run(map(bare, DAY)) == day


@settings(max_examples=4)
@given(st.integers(1, len(DAY)))
def test_a_snapshot_at_any_record_changes_nothing(cut):
    records = [*DAY[:250], *SETTLE, *DAY[250:], *SETTLE]
    monitor, saved, outputs = DelayMonitor(Settings()), {}, []
    for part in (records[: cut // 2], records[cut // 2 : cut]):
        outputs += feed(monitor, part)
        saved |= {key: monitor.snapshot(key) for key in monitor.changed}
        monitor.changed.clear()
    heir = DelayMonitor(Settings())
    for key, data in sorted(saved.items(), reverse=True):
        if data is not None:
            heir.restore(key, data, monitor.state_version)
    assert feed(heir, records[cut:]) == feed(monitor, records[cut:])


@settings(max_examples=4)
@given(st.integers())
def test_any_optional_field_may_be_missing(seed):
    chance = Random(seed)

    def thinned(record):
        names = set(record.__struct_fields__) - {"event", "t", "airport", "schema", "tail"}
        return replace(record, **{name: None for name in sorted(names) if chance.random() < 0.2})

    told = outlooks(run(map(thinned, DAY)))
    assert told
    assert all(0.999 < r.p_on_time + r.p_minor + r.p_moderate + r.p_severe < 1.001 for r in told)


@pytest.mark.parametrize("error_s", [5 * HOUR_S, 10**9])
def test_one_wild_time_does_not_move_the_clock(error_s):
    monitor, start_t = DelayMonitor(Settings()), NOW_T - 2 * HOUR_S
    wild = [Weather("KDEN", start_t + error_s + step_s) for step_s in (0, 60)]
    records = [event("schedule", NOW_T), *passes(start_t), *wild, *passes(start_t + 60)]
    assert feed(monitor, records) == []
    assert len(feed(monitor, passes(NOW_T - HOUR_S))) == 1


def live(records):
    return [each for at in range(0, len(records), 40) for each in (*records[at : at + 40], *SETTLE)]


@pytest.mark.parametrize(
    ("error_s", "place"),
    [(MONTH_S, 0), (MONTH_S, 160), (3 * 24 * HOUR_S, 160), (9 * HOUR_S, 160), (-MONTH_S, 160)],
)
def test_two_stations_with_a_wrong_date_change_no_outlook(day, error_s, place):
    true_t = next(each.t for each in DAY[place:] if getattr(each, "event", "") != "schedule")
    wrong = [Weather(code, true_t + error_s) for code in ("KSEA", "KSFO")]
    outputs = run([*live(DAY[:place]), *wrong, *SETTLE, *live(DAY[place:])])
    assert final_revisions(outputs) == final_revisions(day)


def restored(monitor):
    heir = DelayMonitor(Settings())
    for key in monitor.changed:
        if data := monitor.snapshot(key):
            heir.restore(key, data, monitor.state_version)
    heir.changed |= monitor.changed
    return heir


def flown(t, count=3):
    names = ("schedule", "off_block")
    return [event(e, t + n, f"XC{n}", f"NC{n}", origin="KSEA") for n in range(count) for e in names]


@pytest.mark.parametrize(
    ("wrong", "error_s", "place"),
    [
        (lambda t: [Weather("KSEA", t), Weather("KSFO", t)], 23 * HOUR_S, 0),
        (flown, 20 * HOUR_S, 0),
        (flown, MONTH_S, 160),
        (lambda t: flown(t, 9), 50 * MONTH_S, 160),
    ],
)
def test_a_feed_that_is_dated_ahead_raises_nothing_elsewhere(wrong, error_s, place):
    true_t = next(each.t for each in DAY[place:] if getattr(each, "event", "") != "schedule")
    monitor = DelayMonitor(Settings())
    outputs = feed(monitor, [*live(DAY[:place]), *wrong(true_t + error_s), *SETTLE])
    outputs += feed(restored(monitor), live(DAY[place:]))
    expected = feed(DelayMonitor(Settings()), live(DAY))
    assert {r.id for r in outputs if isinstance(r, Alert)} == {a.id for a in alerts(expected)}

    # The first flights to leave outvote a wrong start, and keep the outlooks made by then.
    voted_t = NOW_T - 9 * HOUR_S

    def final_outlooks(records):
        final = outlooks(final_revisions(records))
        return {r.id: replace(r, revision=1) for r in final if r.scheduled_t > voted_t}

    assert final_outlooks(outputs).items() >= final_outlooks(expected).items()


def test_a_batch_of_late_movements_does_not_set_a_well_fed_clock_back():
    monitor = DelayMonitor(Settings())
    before = feed(monitor, live(DAY))
    later = feed(monitor, [*flown(NOW_T - 5 * HOUR_S, 20), *SETTLE])
    assert before
    assert {r.origin for r in later} == {"KSEA"}


def test_an_outlook_is_withdrawn_if_its_time_proves_not_to_have_come():
    monitor = DelayMonitor(Settings())
    early = feed(monitor, [event("schedule", NOW_T), *passes(NOW_T + 9 * HOUR_S)])
    later = feed(monitor, [*flown(NOW_T - 3 * HOUR_S), *SETTLE])
    assert [(r.revision, r.withdrawn) for r in outlooks(early + later, "XA1")] == [
        (1, False),
        (2, True),
    ]


def test_the_only_two_stations_cannot_move_the_clock_a_month():
    monitor, start_t = DelayMonitor(Settings()), NOW_T - 2 * HOUR_S
    plans = [event("schedule", t) for t in (NOW_T, NOW_T + MONTH_S)]
    assert feed(monitor, [*plans, *passes(start_t), *passes(start_t + MONTH_S)]) == []
    assert [r.t for r in feed(monitor, passes(NOW_T - HOUR_S))] == [NOW_T - HOUR_S]


def test_in_a_live_feed_two_stations_on_summer_time_move_nothing():
    monitor, start_t = DelayMonitor(Settings()), NOW_T - 2 * HOUR_S
    feed(monitor, [event("schedule", NOW_T)])
    for t in range(start_t, start_t + 1800, 600):
        feed(monitor, [Weather(code, t) for code in ("BOS", "PIT", "DEN", "ORD")])
        monitor.tick(600)
    assert feed(monitor, [*(Weather(code, t + HOUR_S) for code in ("SEA", "SFO")), *SETTLE]) == []


def test_looks_made_by_a_wrong_clock_are_taken_back_and_made_again():
    start = [*busy_airport(), event("schedule", NOW_T), *passes(NOW_T - 2 * HOUR_S)]
    wrong = [each for hours in range(4) for each in passes(NOW_T + MONTH_S + hours * HOUR_S)]
    monitor = DelayMonitor(Settings())
    early = feed(monitor, [*start, *wrong])
    assert alerts(early)
    later = feed(monitor, passes(NOW_T - HOUR_S))
    assert alerts(early + later) == []
    (expected,) = outlooks(run([*start, *passes(NOW_T - HOUR_S)]), "XA1")
    assert [replace(each, revision=1) for each in outlooks(later)] == [expected]


def test_a_clock_that_the_release_saved_a_month_ahead_recovers(day):
    wrong = [NOW_T + MONTH_S, 9.0]
    clock = {"age_s": 99.0, "heard": {"KBOS": wrong, "KPIT": wrong}, "mark": wrong}
    clock["readings_t"] = wrong[:1] * 4
    monitor, state = DelayMonitor(Settings()), {"clock": clock, "forgotten_t": NOW_T + 1.6e6}
    monitor.restore("time", msgspec.msgpack.encode(state), 1)
    outputs = feed(monitor, [TICK, *live(DAY)])
    monitor.finish()
    assert final_revisions(outputs + monitor.drain()) == final_revisions(day)


def test_the_clock_follows_the_feeds_over_a_gap_of_weeks(day):
    monitor = DelayMonitor(Settings())
    outputs = feed(monitor, [*passes(NOW_T - MONTH_S), *live(DAY)])
    assert first_outlooks(outputs).items() <= first_outlooks(day).items()
    assert len(first_outlooks(outputs)) > 0.8 * len(first_outlooks(day))


def test_a_schedule_issued_at_a_wrong_date_hides_no_later_swap():
    issued = enumerate((NOW_T + MONTH_S, NOW_T - 9000))
    plans = [event("schedule", NOW_T, tail=f"N{n}", issued_t=t) for n, t in issued]
    assert run([*plans, *passes(NOW_T - HOUR_S)])[0].tail == "N1"


def test_any_number_of_movements_may_overtake_their_schedules():
    others = [event("off_block", NOW_T, f"XB{n}", f"NB{n}") for n in range(2500)]
    monitor, heir = DelayMonitor(Settings()), DelayMonitor(Settings())
    feed(monitor, [event("off_block", NOW_T + 1200), *others, TICK])
    for key in monitor.changed:
        heir.restore(key, monitor.snapshot(key), 1)
    outputs = feed(heir, [event("schedule", NOW_T), *passes(NOW_T + HOUR_S)])
    assert outlooks(outputs)[-1].delay_min == 20
    assert not any(heir.snapshot(key) for key in heir.changed if key.startswith("strays"))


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


def test_the_clock_runs_on_while_the_feeds_are_quiet():
    monitor = DelayMonitor(Settings())
    records = [event("schedule", NOW_T), Weather("BOS", NOW_T - HOUR_S - 60), *[TICK] * 70]
    assert feed(monitor, records) == []
    assert [r.t for r in feed(monitor, [TICK] * 20)] == [NOW_T - HOUR_S]


def test_schedules_alone_never_make_a_flight_look_overdue():
    (only,) = run([event("schedule", NOW_T), *passes(NOW_T + 3 * HOUR_S)])
    assert only.level == "on_time"
    assert "has been reported" in only.reasons[-1]


@pytest.mark.parametrize("before", [[], busy_airport()])
def test_departures_after_the_end_of_the_input_get_a_provisional_outlook(before):
    plans = [event("schedule", NOW_T + n * 600, f"XB{n}", f"NB{n}") for n in range(30)]
    outputs = run([*before, *plans])
    told = [r for r in outlooks(outputs) if r.flight != "XA0"]
    assert [r.t for r in told] == [plan.t - HOUR_S for plan in plans]
    assert all("provisional" in r.reasons[-1] and r.p_on_time > 0.6 for r in told)
    assert alerts(outputs) == []


def test_a_late_inbound_flight_raises_the_outlook_and_a_swap_lowers_it():
    inbound_t = NOW_T - 3 * HOUR_S
    leg = {"flight": "XA2", "origin": "KPIT", "destination": "KBOS"}
    plans = [
        *busy_airport(),
        event("schedule", inbound_t, arrival_t=NOW_T - HOUR_S, **leg),
        event("schedule", NOW_T),
    ]

    def outlook(late_min, *more):
        left = event("off_block", inbound_t + late_min * 60, **leg)
        return outlooks(run([*plans, left, *more, *passes(NOW_T - HOUR_S)]), "XA1")[0]

    late, swapped = outlook(110), outlook(110, event("schedule", NOW_T, tail="N2"), plans[-1])
    assert late.p_on_time < outlook(0).p_on_time - 0.3
    assert "left 110 min late" in late.reasons[0]
    assert swapped.tail == "N2"
    assert swapped.p_on_time > late.p_on_time + 0.3


def test_the_later_issued_schedule_stands_whichever_arrives_first():
    plans = [event("schedule", NOW_T, tail=f"N{n}", issued_t=NOW_T - 9000 + n) for n in (2, 1)]
    assert run([*plans, *passes(NOW_T - HOUR_S)])[0].tail == "N2"


def test_a_cancellation_closes_the_outlook_even_if_it_overtakes_its_schedule():
    cancellation = event("cancellation", NOW_T, tail=None, origin=None)
    records = [*busy_airport(), cancellation, TICK, event("schedule", NOW_T)]
    outputs = run([*records, *passes(NOW_T + 3 * HOUR_S)])
    assert [(r.revision, r.outcome) for r in outlooks(outputs, "XA1")] == [(1, "cancelled")]
    assert alerts(outputs) == []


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


def test_state_is_bounded_and_what_is_forgotten_is_not_said_again(monkeypatch):
    monitor, records = DelayMonitor(Settings()), [*busy_airport(), *passes(NOW_T)]
    assert first_outlooks(feed(monitor, records))
    for hours in (216, 218, 240, 264, 288):
        feed(monitor, passes(NOW_T + hours * HOUR_S))
    assert len([key for key in monitor.changed if monitor.snapshot(key)]) == 11
    plan, movement, report, *_ = records
    for old in (plan, report):
        with pytest.raises(BadRecordError, match=r"too old .* before 2025-06-16"):
            monitor.take(old)
    # Other monitors still have a use for an old movement.
    assert feed(monitor, [movement, *SETTLE]) == []
    monkeypatch.setattr(departure_store, "MAX_RECORDS", 10)
    with pytest.raises(BadRecordError, match="the limit is 10"):
        monitor.take(event("schedule", NOW_T + 13 * 24 * HOUR_S))


def test_without_schedules_no_model_is_loaded_and_nothing_is_kept():
    monitor = DelayMonitor(Settings())
    assert feed(monitor, [event("off_block", NOW_T), event("on_block", NOW_T + 99), *SETTLE]) == []
    assert "_forecaster" not in vars(monitor)
    assert not any(map(monitor.snapshot, monitor.changed))


@pytest.mark.parametrize(
    "record", [Weather("QQQ9", NOW_T), event("schedule", NOW_T, origin="QQQ9")]
)
def test_an_unknown_airport_is_named(record):
    with pytest.raises(BadRecordError, match="QQQ9"):
        DelayMonitor(Settings()).take(record)


def test_a_definition_that_the_model_was_not_trained_for_stops_the_start():
    with pytest.raises(FlarewatchError, match="take-off less 30 min of taxi"):
        DelayMonitor(load_settings(delay_rule="take_off"))
    with pytest.raises(FlarewatchError, match="must rise"):
        load_settings(delay_moderate_min=10)
