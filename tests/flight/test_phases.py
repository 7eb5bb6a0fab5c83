"""Episodes are found from what the sensors agree on. Every flight here is simulated or scripted."""

import numpy as np
import pytest

from flarewatch.simulation.kinds import Ending
from tests.flight.flying import TAKEOFF, approach, run, scripted, whole_flight

SWITCHES = ("on_ground", "main_gear_on_ground")
DEPARTURE = [*TAKEOFF, (100, 170, 1800, 15)]
FULL_STOP = [("flight", None), ("landing", "full_stop")]


def episodes(outputs):
    kinds = ("flight", "takeoff", "go_around", "landing")
    return [(kind, getattr(r, "outcome", None)) for kind in kinds for r in outputs.final(kind)]


def alert_codes(outputs):
    return sorted(alert.code for alert in outputs.final("alert"))


def switched(recording, names, change, from_s=-1e9, to_s=1e9):
    for name in names:
        recording = recording.changed(name, change, from_s, to_s)
    return recording


def rolling(*knots):
    """On the ground, between knots of (second, speed in kt)."""
    return scripted([(second, speed_kt, 0, 0) for second, speed_kt in knots])


def descent(*knots, end=()):
    """At 140 kt between knots of (second, height in ft), and then to a stop unless it climbs."""
    last_s, last_ft = knots[-1]
    roll = [] if last_ft else [(last_s + 30, 15, 0, 0), *((last_s + s, kt, 0, 0) for s, kt in end)]
    recording = scripted([(second, 140, ft, 2) for second, ft in knots] + roll)
    return recording.labelled(gear_down=True, flap_deg=30)


def go_around(lowest_ft):
    lowest_s = (2200 - lowest_ft) // 12
    recording = descent((0, 2200), (lowest_s, lowest_ft), (lowest_s + 40, lowest_ft + 1400))
    recording = recording._replace(contact_t=recording.contact_t + lowest_s)
    return recording.labelled(n1_pct=55).changed("n1_pct", 90, -4)


@pytest.mark.parametrize("lost", [(), ("radio_alt_ft",)])
@pytest.mark.parametrize("names", [SWITCHES, SWITCHES[:1], SWITCHES[1:]])
@pytest.mark.parametrize(("from_s", "to_s"), [(-60, -54), (-70, -30), (-14, -11), (-18, 8)])
def test_switches_that_close_in_flight_neither_move_a_landing_nor_repeat_alerts(
    names, from_s, to_s, lost
):
    fast = approach().changed("cas_kt", lambda _, kt: kt + 30, to_s=-25).without(*lost)
    outputs, plain = run(switched(fast, names, True, from_s, to_s)), run(fast)
    assert episodes(outputs) == FULL_STOP
    assert outputs.landing.t == pytest.approx(plain.landing.t, abs=1.5)
    assert alert_codes(outputs) == alert_codes(plain) != []


@pytest.mark.parametrize("lost", [(), ("radio_alt_ft",)])
@pytest.mark.parametrize("change", [True, False, lambda _, closed: not closed])
def test_stuck_or_inverted_switches_leave_one_take_off_and_one_landing(change, lost):
    flight = whole_flight(cruise_s=60).without(*lost)
    outputs = run(switched(flight, SWITCHES, change))
    assert episodes(outputs) == episodes(run(flight))
    assert outputs.landing.t == pytest.approx(flight.contact_t, abs=6 if lost else 1.5)
    assert outputs.landing.bounces == 0


def test_switches_that_close_in_level_flight_with_no_radio_height_are_no_landing():
    flight = descent((0, 2600), (40, 2000), (240, 2000), (400, 0)).without("radio_alt_ft")
    assert episodes(run(switched(flight, SWITCHES, True, 100, 190))) == FULL_STOP


def test_a_switch_that_opens_late_in_the_roll_out_is_no_bounce():
    landing = run(switched(approach().without("radio_alt_ft"), SWITCHES, False, 10, 14)).landing
    assert (landing.bounces, landing.outcome) == (0, "full_stop")


@pytest.mark.parametrize(
    ("names", "reading", "from_s"),
    [(SWITCHES, True, 5), (SWITCHES, False, -200), (["radio_alt_ft"], 0, 8)],
)
def test_a_touch_and_go_stays_one_when_a_sensor_sticks(names, reading, from_s):
    touch = approach(2, ending=Ending.TOUCH_AND_GO)
    assert run(switched(touch, names, reading, from_s)).landing.outcome == "touch_and_go"


@pytest.mark.parametrize("reading", [0, 300, 2560])
@pytest.mark.parametrize("from_s", [-50, -6, 3])
def test_a_radio_height_that_jumps_and_sticks_leaves_one_landing(reading, from_s):
    outputs = run(approach().changed("radio_alt_ft", reading, from_s))
    assert episodes(outputs) == FULL_STOP
    assert outputs.landing.t == pytest.approx(approach().contact_t, abs=1.5)
    assert outputs.landing.bounces == 0


@pytest.mark.parametrize("range_ft", [2048, 4096])
def test_the_gates_of_a_wrapped_radio_height_are_withdrawn(range_ft):
    clean = descent((0, 5600), (400, 0)).changed("gear_down", False, to_s=275)
    wrapped = clean.changed("radio_alt_ft", lambda _, ft: ft % range_ft)
    outputs = run(wrapped)
    assert episodes(outputs) == FULL_STOP
    assert alert_codes(outputs) == alert_codes(run(clean))
    assert "late_gear" not in alert_codes(run(wrapped.between(0, 280)))


def test_a_radio_height_that_fails_after_a_hop_is_no_climb():
    hop = scripted([*TAKEOFF[:4], (60, 130, 16, 9), (63, 120, 0, 5), (90, 0, 0, 0)])
    outputs = run(hop.changed("radio_alt_ft", 2560, 65))
    assert episodes(outputs) == [("flight", None), ("takeoff", "airborne"), FULL_STOP[1]]
    assert outputs.final("takeoff")[0].measurements["climb_to_1000_s"] is None


def test_a_late_gear_switch_does_not_move_lift_off():
    departure = scripted(DEPARTURE)
    (takeoff,) = run(departure.changed("main_gear_on_ground", True, 50, 59)).final("takeoff")
    assert takeoff.t == pytest.approx(run(departure).final("takeoff")[0].t, abs=1)


@pytest.mark.parametrize("lost", [(), ("vertical_speed_fpm",)])
def test_a_valley_is_no_go_around(lost):
    final = descent((0, 2200), (180, 0)).labelled(n1_pct=55).without("pressure_alt_ft", *lost)
    depth = (60, 90, 140), (0, 1100, 0)
    valley = final.changed("radio_alt_ft", lambda s, ft: ft + float(np.interp(s, *depth)))
    assert episodes(run(valley)) == FULL_STOP


@pytest.mark.parametrize("change", [lambda _, ft: ft + 900, lambda s, ft: ft + 40 * (s + 60)])
def test_a_pressure_altitude_that_rises_alone_is_no_go_around(change):
    assert episodes(run(approach().changed("pressure_alt_ft", change, -60))) == FULL_STOP


@pytest.mark.parametrize("lost", ["radio_alt_ft", "pressure_alt_ft", "vertical_speed_fpm"])
@pytest.mark.parametrize("reading", [None, 0])
def test_a_go_around_is_found_with_any_one_sensor_failed(lost, reading):
    outputs = run(go_around(400).changed(lost, reading))
    assert episodes(outputs) == [("flight", None), ("go_around", None)]


@pytest.mark.parametrize("lowest_ft", [60, 200, 460, 950])
def test_retraction_in_a_go_around_is_not_late_configuration(lowest_ft):
    flown = go_around(lowest_ft).changed("flap_deg", lambda s, _: max(26 - s, 15), -4)
    assert alert_codes(run(flown.changed("gear_down", False, -1))) == ["go_around"]


def test_flap_set_late_still_counts_before_a_go_around():
    flown = go_around(200).changed("flap_deg", 20, to_s=-20).changed("flap_deg", 15, -3)
    assert run(flown).alerts["late_flap"].level == 3


def test_a_small_flap_extension_that_is_gradual_is_believed():
    landing = descent((0, 1500), (125, 0))
    late = landing.changed("flap_deg", lambda s, _: min(max(s - 75, 25), 30))
    assert run(late).alerts["late_flap"].level == 3


def test_the_climb_after_a_touch_and_go_is_judged():
    touch = approach(1, ending=Ending.TOUCH_AND_GO)
    outputs = run(touch.changed("roll_deg", lambda s, _: min(3 * (s - 20), 33 + s / 100), 20))
    assert outputs.alerts["bank_in_climb"].level == 3
    assert outputs.alerts["bank_in_climb"].result_id == outputs.landing.id
    assert "bank_in_climb" not in run(touch).alerts


@pytest.mark.parametrize("labels", [{}, {"n1_pct": 48}, {"n1_pct": 65}])
@pytest.mark.parametrize("top_kt", [50, 70])
def test_a_backtrack_is_fast_taxiing_and_no_take_off(top_kt, labels):
    backtrack = [(50, 6), (90, top_kt), (240, top_kt), (260, 5), (270, 0)]
    outputs = run(descent((0, 1200), (100, 0), end=backtrack).labelled(**labels))
    assert episodes(outputs) == FULL_STOP
    assert outputs.alerts["fast_taxi"].value == pytest.approx(top_kt, abs=0.1)


def test_a_take_off_straight_from_a_fast_taxi_is_found():
    knots = [(0, 0), (40, 50), (200, 50), (225, 150)]
    flown = scripted([*((s, kt, 0, 0) for s, kt in knots), (265, 165, 1500, 15)])
    outputs = run(flown)
    assert outputs.final("takeoff")[0].t == pytest.approx(flown.contact_t + 225, abs=1)
    assert outputs.alerts["fast_taxi"].value == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize(("turn_deg", "is_alerted"), [(90, True), (30, False)])
def test_a_fast_turn_off_the_runway_is_judged_but_a_rapid_exit_is_not(turn_deg, is_alerted):
    landing = scripted([(0, 140, 1200, 2), (100, 140, 0, 2), (128, 28, 0, 0), (150, 26, 0, 0)])
    turning = landing.changed("heading_deg", lambda s, _: 90 + min(10 * (s - 130), turn_deg), 130)
    assert ("fast_taxi_turn" in run(turning).alerts) == is_alerted


@pytest.mark.parametrize("reading", [50, 140])
def test_a_ground_speed_that_jumps_while_taxiing_is_no_event(reading):
    taxi = rolling((0, 0), (20, 15), (120, 15)).changed("groundspeed_kt", reading, 60)
    assert not run(taxi)


@pytest.mark.parametrize("labels", [{}, {"n1_pct": 90}])
@pytest.mark.parametrize("wind_kt", [15, 25, 35])
def test_a_take_off_rejected_in_a_headwind_is_found(wind_kt, labels):
    top_kt = 66 - wind_kt
    run_s = top_kt // 4
    rejected = rolling((0, 0), (10, 0), (10 + run_s, top_kt), (20 + run_s, 0), (40, 0))
    outputs = run(rejected.changed("cas_kt", lambda _, kt: kt + wind_kt).labelled(**labels))
    assert episodes(outputs) == [("flight", None), ("takeoff", "rejected")]
    assert alert_codes(outputs) == ["rejected_takeoff"]


def test_a_turn_into_a_gale_is_no_take_off():
    taxi = rolling((0, 0), (20, 20), (90, 20), (110, 0))
    assert not run(taxi.changed("cas_kt", lambda s, kt: kt + min(4 * (s - 40), 40), 40))


@pytest.mark.parametrize("name", ["n1_pct", "groundspeed_kt", "cas_kt"])
@pytest.mark.parametrize("reading", [0, 20, 110])
def test_a_take_off_is_found_with_a_speed_or_n1_stuck(name, reading):
    departure = scripted(DEPARTURE).labelled(n1_pct=90)
    (takeoff,) = run(departure.changed(name, reading)).final("takeoff")
    assert takeoff.t == run(departure).final("takeoff")[0].t


def test_a_lone_speed_that_drops_to_zero_in_flight_is_no_landing():
    flight = descent((0, 3000), (80, 2000), (300, 2000))
    flight = flight.without("radio_alt_ft", "cas_kt", *SWITCHES)
    assert not run(flight.changed("groundspeed_kt", 0, 90, 200)).final("landing")


@pytest.mark.parametrize("resumes_s", [0, 14, 25, 40])
def test_a_take_off_after_a_gap_that_began_in_the_air_is_found(resumes_s):
    departure = scripted(DEPARTURE)
    banked = departure.changed("roll_deg", lambda s, _: 12 + s / 100, 53, 57)
    outputs = run(departure.between(0, 66), banked.between(resumes_s, 100).shifted(430))
    assert [each.outcome for each in outputs.final("takeoff")] == ["airborne"] * 2
    assert outputs.alerts["bank_at_lift_off"].level == 3
    assert len(outputs.final("flight")) == 2


@pytest.mark.parametrize(
    ("from_s", "to_s", "words"),
    [
        (-1e9, 1e9, None),
        (-90, 1e9, "starts in the air"),
        (-1e9, -20, "ends in the air"),
        (-90, -20, "starts and ends in the air"),
    ],
)
def test_a_flight_says_whether_it_starts_or_ends_in_the_air(from_s, to_s, words):
    (flight,) = run(whole_flight(cruise_s=60).between(from_s, to_s)).final("flight")
    assert (flight.starts_in_air, flight.ends_in_air) == (from_s > -1e9, to_s < 1e9)
    assert flight.missing_ends == words


def test_a_flight_that_never_left_the_ground_does_not_say_so():
    (flight,) = run(rolling((0, 0), (10, 0), (32, 90), (50, 0))).final("flight")
    assert flight.missing_ends is None


@pytest.mark.parametrize("lost", [(), ("radio_alt_ft", "vertical_speed_fpm", *SWITCHES)])
def test_an_altimeter_that_warms_up_on_the_stand_is_no_flight(lost):
    parked = rolling((0, 0), (90, 0)).without(*lost)
    assert not run(parked.changed("pressure_alt_ft", lambda s, ft: ft + min(100 * s, 400)))


def test_frames_lost_just_after_lift_off_leave_one_take_off_with_its_bank_unassessed():
    turning = scripted(DEPARTURE).changed("roll_deg", lambda s, _: 19 + s / 100, 75)
    outputs = run(turning.dropping(55, 84))
    (takeoff,) = outputs.final("takeoff")
    assert "bank_at_lift_off" in takeoff.unassessed
    assert not outputs.alerts


def test_a_take_off_whose_lift_off_fell_in_a_gap_is_still_one():
    departure = scripted(DEPARTURE)
    (takeoff,) = run(departure.dropping(48, 60)).final("takeoff")
    assert takeoff.t == pytest.approx(departure.contact_t + 53, abs=1)
    assert "high_pitch_at_lift_off" in takeoff.unassessed
    assert any("lift-off was not recorded" in words for words in takeoff.degraded)
