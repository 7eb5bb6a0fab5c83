import msgspec
import pytest
from msgspec.structs import replace

from flarewatch.features.delay.monitor import DelayMonitor
from flarewatch.records.delays import Weather
from flarewatch.records.outputs import Alert, final_revisions
from flarewatch.settings import Settings
from tests.features.delay.helpers import (
    DAY,
    HOUR_S,
    MONTH_S,
    NOW_T,
    SETTLE,
    TICK,
    alerts,
    busy_airport,
    event,
    feed,
    first_outlooks,
    live,
    outlooks,
    passes,
    restored,
    run,
)


@pytest.mark.parametrize("error_s", [5 * HOUR_S, 10**9])
def test_one_wild_time_does_not_move_the_clock(error_s):
    monitor, start_t = DelayMonitor(Settings()), NOW_T - 2 * HOUR_S
    wild = [Weather("KDEN", start_t + error_s + step_s) for step_s in (0, 60)]
    records = [event("schedule", NOW_T), *passes(start_t), *wild, *passes(start_t + 60)]
    assert feed(monitor, records) == []
    assert len(feed(monitor, passes(NOW_T - HOUR_S))) == 1


@pytest.mark.parametrize(
    ("error_s", "place"),
    [(MONTH_S, 0), (MONTH_S, 160), (3 * 24 * HOUR_S, 160), (9 * HOUR_S, 160), (-MONTH_S, 160)],
)
def test_two_stations_with_a_wrong_date_change_no_outlook(day, error_s, place):
    true_t = next(each.t for each in DAY[place:] if getattr(each, "event", "") != "schedule")
    wrong = [Weather(code, true_t + error_s) for code in ("KSEA", "KSFO")]
    outputs = run([*live(DAY[:place]), *wrong, *SETTLE, *live(DAY[place:])])
    assert final_revisions(outputs) == final_revisions(day)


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


def test_predictions_made_by_a_wrong_clock_are_withdrawn_and_made_again():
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


def test_the_clock_runs_on_while_the_feeds_are_quiet():
    monitor = DelayMonitor(Settings())
    records = [event("schedule", NOW_T), Weather("BOS", NOW_T - HOUR_S - 60), *[TICK] * 70]
    assert feed(monitor, records) == []
    assert [r.t for r in feed(monitor, [TICK] * 20)] == [NOW_T - HOUR_S]
