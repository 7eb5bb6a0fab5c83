"""What the flight monitor does at each of its limits."""

import pytest

from flarewatch.aircraft.history import aircraft_history, episode_history
from flarewatch.aircraft.monitor import DAY_S, FlightMonitor
from flarewatch.errors import BadRecordError, LateFrameError
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode
from tests.engine.test_every_monitor import fuelled
from tests.flight.flying import TAIL, Outputs, approach, event, play, review, run


@pytest.fixture
def t():
    return int(approach().contact_t)


@pytest.fixture
def small_limits(monkeypatch):
    for name in ("MAX_EVENTS", "MAX_REVIEWS", "MAX_OPEN_REPORTS", "_UNEXPIRED_EVENTS"):
        monkeypatch.setattr(episode_history, name, 50)


def report(t):
    return event("pilot_report", t, report="hard_landing")


def test_a_year_s_schedule_hides_neither_a_report_nor_the_next_departure(t):
    schedule = [event("schedule", t + 600 + n * 4 * 3600, flight=f"XA{n}") for n in range(2190)]
    outputs = run(*schedule, report(t), 1)
    assert outputs.alerts.keys() == {"hard_landing_reported", "inspection_overdue"}
    assert outputs.alerts["inspection_overdue"].flight == "XA0"
    assert not outputs.final("rejected")


@pytest.mark.parametrize("name", ["schedule", "fuel_reading"])
@pytest.mark.parametrize(("report_s", "gone"), [(-60, 49), (6000, 0)])
def test_at_the_limit_a_report_is_taken_and_another_event_rejected(
    small_limits, t, name, report_s, gone
):
    monitor, events = FlightMonitor(None), [event(name, t + 60.0 * n) for n in range(50)]
    outputs = play(monitor, [*events, report(t + report_s)])
    assert "hard_landing_reported" in outputs.alerts
    (rejected,) = outputs.final("rejected")
    assert "too many flight events" in rejected.reason
    assert f'"t":{t + 60 * gone}.0'.encode() in rejected.data
    with pytest.raises(BadRecordError, match="too many flight events"):
        play(monitor, [event("schedule", t + DAY_S)])


def test_old_events_expire_so_a_tail_with_no_recorder_never_meets_the_limit(small_limits, t):
    events = [event("on_block", t + n * DAY_S / 2, has_recorder=False) for n in range(200)]
    assert run(*events) == []


def test_a_flood_of_reviews_reopens_no_alert(small_limits, t):
    monitor = FlightMonitor(None)
    outputs = play(monitor, [approach().struck(2.4), 60])
    fields = {"tail": TAIL, "t": t}
    flood = [(Feed.REVIEWS, encode(fields | {"alert_id": f"alert-{n}"})) for n in range(52)]
    answer = review(outputs.alerts["inspection_required"])
    outputs += play(monitor, [answer, *flood, event("off_block", t - 900, flight="XA1")])
    alert = outputs.alerts["inspection_required"]
    assert (alert.flight, alert.acknowledged) == ("XA1", True)
    assert ["too many reviews" in each.reason for each in outputs.final("rejected")] == [True] * 3


def test_every_open_report_is_kept_or_rejected(t, monkeypatch):
    monkeypatch.setattr(episode_history, "MAX_OPEN_REPORTS", 110)
    monitor = FlightMonitor(None)
    first, *_ = play(monitor, [report(t + n * 2 * DAY_S) for n in range(110)])
    with pytest.raises(BadRecordError, match="too many hard-landing reports"):
        play(monitor, [report(t - DAY_S)])
    (answered,) = play(monitor, [review(first)])
    assert (answered.id, answered.acknowledged) == (first.id, True)


def test_an_inspection_still_escalates_when_the_departure_is_past_the_horizon(t):
    steps = [event("schedule", t + 20 * DAY_S), approach().struck(2.4), *[DAY_S] * 19]
    assert "inspection_overdue" not in run(*steps).alerts
    assert "inspection_overdue" in run(*steps, DAY_S).alerts


def test_the_schedule_of_an_aircraft_that_is_not_yet_flying_is_kept(t):
    outputs = run(event("schedule", t + 600), 200 * DAY_S, report(t), 1)
    assert "inspection_overdue" in outputs.alerts


@pytest.mark.parametrize("module", [episode_history, aircraft_history])
def test_an_upload_of_a_flight_beyond_the_limit_is_rejected(monkeypatch, module):
    monkeypatch.setattr(module, "MAX_ENTRIES", 2)
    monitor, flight = FlightMonitor(None), fuelled(approach())
    play(monitor, [step for day in range(4) for step in (flight.shifted(day * DAY_S), 3600)])
    with pytest.raises(LateFrameError, match="horizon"):
        play(monitor, [flight.labelled(upload="u1")])


def answered_reports(monitor, times):
    outputs = Outputs()
    for t in times:
        raised = play(monitor, [report(t)])
        outputs += [*raised, *play(monitor, [review(raised[0])])]
    return outputs


def test_an_answered_report_is_not_raised_again_after_many_others(t):
    monitor = FlightMonitor(None)
    answered_reports(monitor, range(t, t + 105 * DAY_S, DAY_S)[::-1])
    assert not play(monitor, [event("off_block", t + 104 * DAY_S)])


def test_an_alert_that_is_dropped_within_the_horizon_is_rejected(t, monkeypatch):
    monkeypatch.setattr(episode_history, "_UNEXPIRED_ALERTS", 2)
    monkeypatch.setattr(episode_history, "MAX_ALERTS", 3)
    outputs = answered_reports(FlightMonitor(None), range(t, t + 12 * DAY_S, 2 * DAY_S))
    (rejected,) = outputs.final("rejected")
    assert "too many alerts" in rejected.reason
    assert outputs[0].id.encode() in rejected.data


def test_alerts_from_before_the_horizon_expire(t, monkeypatch):
    monkeypatch.setattr(episode_history, "_UNEXPIRED_ALERTS", 2)
    monitor = FlightMonitor(None)
    answered_reports(monitor, range(t - 20 * DAY_S, t - 8 * DAY_S, 2 * DAY_S))
    assert not play(monitor, [approach(), 3600, 8 * DAY_S, report(t + DAY_S)]).final("rejected")
    assert len(monitor.fleet[TAIL].history.episodes.alerts.published) == 4
