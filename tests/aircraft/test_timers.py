"""The flight monitor's timers: under wrong dates, restarts, outages and bursts."""

import pytest

from flarewatch.aircraft.monitor import DAY_S, FlightMonitor
from flarewatch.aircraft.outages import PartitionActivity
from flarewatch.records.inputs import Feed
from flarewatch.worker.checkpoint import StateStore
from tests.flight.flying import Outputs, approach, event, play

TAILS = ("N1", "N2", "N3", "N4")


@pytest.fixture
def t():
    return int(approach().contact_t)


def paged(outputs, code=None):
    """Every alert that was ever raised, withdrawn since or not."""
    alerts = [each for each in outputs if each.kind == "alert" and each.revision == 1]
    return [alert for alert in alerts if code in (None, alert.code)]


class Worker:
    """A monitor that saves only what it marks as changed, as a worker does."""

    def __init__(self, activity=None):
        self.stored, self.outputs = [], Outputs()
        self.start(activity)

    def start(self, activity=None):
        self.monitor = FlightMonitor(None, activity=activity)
        self.store = StateStore(self.monitor)
        self.store.load(self.stored)

    def play(self, *steps):
        for step in steps:
            self.outputs += play(self.monitor, [step])
            self.stored += self.store.changes(self.monitor.changed)
            self.monitor.changed.clear()


def escalation_times(*steps):
    """The minutes after these steps at which an inspection escalates."""
    monitor = FlightMonitor(None)
    play(monitor, steps)
    return [m for m in range(1, 130) if paged(play(monitor, [60]), "inspection_overdue")]


@pytest.mark.parametrize("name", ["off_block", "on_block", "fuel_reading", "pilot_report"])
@pytest.mark.parametrize("off_s", [5000, DAY_S, -30 * DAY_S])
@pytest.mark.parametrize("upload", [None, "u1"])
def test_no_event_s_date_moves_an_escalation(t, name, off_s, upload):
    schedule = event("schedule", t + 7200)
    hard = approach().between(-15, 25).struck(2.4).labelled(upload=upload)
    wrong = event(name, t + off_s, has_recorder=False)
    assert escalation_times(schedule, hard, 10) == [60, 100, 120]
    assert escalation_times(schedule, hard, 10, wrong) == [60, 100, 120]
    assert escalation_times(wrong, schedule, hard, 10) == [60, 100, 120]


def test_neither_a_report_nor_frames_dated_ahead_move_another_escalation(t):
    steps = [event("schedule", t + 7200), event("pilot_report", t, report="hard_landing")]
    ahead = event("pilot_report", t + DAY_S, report="hard_landing")
    assert escalation_times(*steps, ahead) == [60, 100, 120]
    landed = approach().between(-15, 25)
    strays = approach().between(5, 25).shifted(DAY_S)
    assert escalation_times(landed, *steps, 1, strays) == [60, 100, 120]


def test_an_inspection_from_a_late_upload_is_timed_from_its_on_block(t):
    upload = approach().between(-15, 25).struck(2.4).labelled(upload="u1")
    steps = [event("schedule", t + 7200), event("on_block", t + 300), 120, 1680, upload, 10]
    assert escalation_times(*steps) == [30, 70, 90]


def test_an_on_block_dated_ahead_does_not_move_the_horizon(t):
    monitor = FlightMonitor(None)
    steps = [event("on_block", t + 60 * DAY_S), 120, 6 * DAY_S, event("off_block", t), 2 * DAY_S]
    play(monitor, steps)
    outputs = play(monitor, [approach().labelled(upload="u1"), event("on_block", t + DAY_S), 200])
    assert len(outputs.final("landing")) == 2
    assert "no_landing_data" in outputs.alerts


@pytest.mark.parametrize(
    ("code", "minutes"),
    [("aircraft_silent", 10), ("no_landing_data", 2), ("inspection_overdue", 15)],
)
def test_restarts_do_not_restart_a_timer(t, code, minutes):
    report = event("pilot_report", t, report="hard_landing")
    worker = Worker()
    worker.play(
        *{
            "aircraft_silent": [approach().between(-90, -40)],
            "no_landing_data": [event("on_block", t)],
            "inspection_overdue": [event("schedule", t + 4500), report],
        }[code]
    )
    for _ in range(minutes):
        assert not paged(worker.outputs, code)
        worker.play(30, 30)
        worker.start()
    assert len(paged(worker.outputs, code)) == 1


def test_a_status_keeps_its_age_through_restarts_and_backlogs():
    def heard(now_t):
        return [(each.heard_t, each.silent) for each in worker.monitor.take_statuses(now_t)]

    worker = Worker()
    worker.play(approach().between(-90, -40), 2)
    worker.start()
    assert heard(900) == [], "no frame has been read since the start"
    worker.play(approach().between(-40, -30), 2)
    worker.monitor.arrived_t[Feed.FRAMES] = 1000
    assert heard(5000) == [(1000, False)]
    worker.play(30)
    worker.start()
    assert heard(6000) == [(1000, False)]
    worker.play(30, 30)
    worker.start()
    assert heard(7000) == [(1000, True)]


def in_flight(tail):
    return approach().between(-70, -40).labelled(tail=tail)


def landing(tail):
    return approach().between(-40, 40).labelled(tail=tail)


@pytest.mark.parametrize("partitions", [1, 2, 4])
@pytest.mark.parametrize("minutes", [5, 25])
def test_an_outage_is_one_alert_and_a_landing_that_never_comes_is_reported(t, partitions, minutes):
    def wait(seconds):
        for _ in range(seconds // 5):
            for worker in workers:
                worker.play(5)
        return Outputs(record for worker in workers for record in worker.outputs)

    activity = PartitionActivity()
    workers = [Worker(activity) for _ in range(partitions)]
    owners = dict(zip(TAILS, workers * 4, strict=False))
    for tail, worker in owners.items():
        worker.play(in_flight(tail), event("on_block", t + 60, tail=tail))
    (outage,) = paged(wait(200))
    assert (outage.code, outage.value, outage.tail) == ("feed_outage", 4, None)

    activity = PartitionActivity()
    for worker in workers:
        worker.start(activity)
    assert wait(minutes * 60 - 200).alerts == {"feed_outage": outage}

    for tail in TAILS[1:]:
        owners[tail].play(landing(tail))
        assert not wait(40).alerts
    outputs = wait(100)
    assert [each.tail for each in paged(outputs, "no_landing_data")] == ["N1"]
    assert {each.tail for each in paged(outputs)} == {None, "N1"}
    assert [each.withdrawn for each in outputs if each.id == outage.id] == [False, True]


def test_an_outage_that_never_ends_holds_a_missing_landing_for_half_an_hour(t):
    monitor = FlightMonitor(None)
    outputs = play(monitor, [*map(in_flight, TAILS), event("on_block", t, tail="N1"), *[60] * 29])
    assert [alert.code for alert in paged(outputs)] == ["feed_outage"]
    assert [alert.code for alert in paged(play(monitor, [60] * 90))] == ["no_landing_data"]


def test_aircraft_that_have_parked_make_no_outage():
    monitor = FlightMonitor(None)
    assert not paged(play(monitor, [*map(landing, TAILS), *[60] * 20]))


@pytest.mark.parametrize("burst_s", [30, 120])
@pytest.mark.parametrize("tails", [TAILS[:1], TAILS[:2]])
@pytest.mark.parametrize("cut_s", [-20, 0, 2, 7, 9, 11])
def test_a_feed_in_bursts_pages_nothing_wherever_they_end(t, burst_s, tails, cut_s):
    monitor, outputs = FlightMonitor(None), Outputs()
    for end_s in range(cut_s - 120, cut_s + 121, burst_s):
        burst = approach().between(end_s - burst_s, end_s)
        outputs += play(monitor, [burst.labelled(tail=tail) for tail in tails])
        if end_s == cut_s:
            outputs += play(monitor, [event("on_block", t + 45, tail=tail) for tail in tails])
        outputs += play(monitor, [5] * (burst_s // 5 + 1))
    outputs += play(monitor, [60] * 12)
    assert paged(outputs) == []
    assert [each.inspection for each in outputs.final("landing")] == ["not_indicated"] * len(tails)


def test_a_feed_that_ends_in_a_hard_impact_is_not_waited_for():
    outputs = play(FlightMonitor(None), [approach().struck(2.4).between(-60, 0.5), 10])
    assert "inspection_required" in outputs.alerts
