import pytest

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.features.climb.history import CODE
from tests.features.fuel.in_flight.helpers import FLOW, burnt_kg, only, sound, start_t
from tests.flight.flying import TAKEOFF, Outputs, play, review, run, scripted

WEIGHT = "gross_weight_kg"


def departure():
    return sound().labelled(type="B738").between(100, 1_150)


def test_the_features_are_those_of_the_frames():
    climb = only(play(FlightMonitor(None), [departure()]), "climb")
    frames = sound().between(203, 800).frames
    assert climb.t - start_t() == pytest.approx(800, abs=5)
    assert climb.duration_s == pytest.approx(597, abs=8)
    assert climb.distance_km == pytest.approx(
        sum(f["groundspeed_kt"] for f in frames) * 1.852 / 3600, rel=0.015
    )
    assert climb.mean_rate_fpm == pytest.approx(22_000 / 597 * 60, rel=0.015)
    assert climb.start_weight_kg == pytest.approx(frames[0][WEIGHT], abs=20)
    assert climb.fuel_flow_kgh == pytest.approx(burnt_kg(sound(), 203, 800) / 597 * 3600, rel=0.01)
    assert climb.warmer_k == pytest.approx(6, abs=0.2)
    excess_kgh = climb.fuel_flow_kgh - climb.expected_flow_kgh
    assert climb.excess_kg == pytest.approx(excess_kgh * climb.duration_s / 3600, abs=0.1)


@pytest.mark.parametrize(
    ("levels", "top_s"),
    [
        ([(400, 12_000), (600, 12_000), (1_100, 30_000), (1_600, 30_000)], 1_100),
        ([(200, 5_000), (700, 5_000), (1_400, 30_000), (1_900, 30_000)], 1_400),
        ([(900, 30_000), (1_500, 30_000), (1_600, 32_000), (2_100, 32_000)], 900),
        ([(300, 8_000), (700, 8_000), (900, 3_000)], 300),
        ([(500, 15_000), (700, 9_000)], 500),
        ([(150, 2_000), (900, 2_000)], None),
        ([(700, 20_000)], None),
    ],
    ids=["level-off", "held low", "step", "short hop", "no cruise", "circuit", "cut short"],
)
def test_top_of_climb(levels, top_s):
    flight = scripted([*TAKEOFF, *((second, 260, ft, 5) for second, ft in levels)])
    tops_s = [climb.t - flight.contact_t for climb in run(flight).final("climb")]
    assert tops_s == ([pytest.approx(top_s, abs=16)] if top_s else [])


def test_early_or_wild_readings_do_not_count():
    odd = departure().changed(WEIGHT, lambda _, kg: kg - 11_000, 0, 215)
    odd = odd.changed("pressure_alt_ft", 50_000, 500, 531)
    climb, plain = only(run(odd), "climb"), only(run(departure()), "climb")
    assert (climb.t, climb.start_weight_kg) == (
        plain.t,
        pytest.approx(plain.start_weight_kg, abs=20),
    )


def test_a_weight_that_is_recorded_once_in_64_s_is_found():
    frames = [f if n % 64 == 7 else f | {WEIGHT: None} for n, f in enumerate(departure().frames)]
    climb = only(run(departure()._replace(frames=frames)), "climb")
    assert climb.start_weight_kg == pytest.approx(
        only(run(departure()), "climb").start_weight_kg, abs=100
    )


@pytest.mark.parametrize(
    ("alter", "reason"),
    [
        (lambda flight: flight.without(WEIGHT), "start_weight_kg"),
        (lambda flight: flight.without("groundspeed_kt"), "distance_km"),
        (lambda flight: flight.changed(FLOW, None, 300, 600), FLOW),
        (lambda flight: flight.labelled(type="ZZZZ"), "ZZZZ"),
    ],
)
def test_a_climb_that_cannot_be_judged_says_why(alter, reason):
    climb = only(run(alter(departure())), "climb")
    assert reason in climb.declined
    assert (climb.expected_class, climb.excess_kg) == (None, None)


def test_a_short_gap_in_the_climb_is_filled():
    climb = only(run(departure().changed(FLOW, None, 500, 560)), "climb")
    assert climb.fuel_flow_kgh == pytest.approx(
        only(run(departure()), "climb").fuel_flow_kgh, rel=0.005
    )


def test_a_top_of_climb_that_was_not_seen_is_not_guessed():
    assert run(departure().dropping(600, 900)).final("climb") == []


def flights(*factors, first_day=0):
    """One climb a day, each burning some multiple of the usual."""
    return [
        departure().changed(FLOW, lambda _, kgh, by=factor: by * kgh).shifted(86_400 * day)
        for day, factor in enumerate(factors, first_day)
    ]


def test_a_tail_that_keeps_burning_more_raises_one_alert_and_closes_it():
    monitor = FlightMonitor(None)
    outputs = play(monitor, flights(1.2, 1, 1.2, 1.2))
    assert CODE not in outputs.alerts
    outputs += play(monitor, flights(1.2, 1.2, first_day=4))
    (raised,) = (alert for alert in outputs.final("alert") if alert.code == CODE)
    assert raised.value > raised.limit
    assert "simulated" in raised.message
    outputs += play(monitor, [review(raised), *flights(1, 1, 1, first_day=6)])
    (closed,) = (alert for alert in outputs.final("alert") if alert.code == CODE)
    assert (closed.id, closed.acknowledged) == (raised.id, True)
    assert closed.value < closed.limit / 2


def test_the_alert_is_withdrawn_if_better_data_undoes_its_climb():
    monitor = FlightMonitor(None)
    *earlier, last = flights(1.2, 1.2, 1.2, 1.2)
    outputs = play(monitor, [*earlier, last.between(120 - 10**6, 1_140), 4_000])
    assert CODE in outputs.alerts
    upload = flights(1, first_day=3)[0].labelled(upload="u1")
    assert CODE not in Outputs(outputs + play(monitor, [upload, 20])).alerts
