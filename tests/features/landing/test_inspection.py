import pytest

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.features.landing.inspection import assess
from flarewatch.flight.profiles import load_profiles
from flarewatch.flight.sections import Impact, Section, TouchdownDetails
from tests.flight.flying import approach, play, run

LIGHT, HEAVY = 60_000, 70_000


def verdict(type_, impacts, weight_kg=LIGHT, rate_hz=8, gap_s=0.125):
    values = {"peak_g": max(each[0] for each in impacts), "g_rate_hz": rate_hz}
    values |= {"impact_gap_s": gap_s, "roll_out_gap_s": gap_s}
    values |= {"landing_weight_kg": weight_kg} if weight_kg else {}
    landing = Section(
        0, values, touchdown=TouchdownDetails({"normal_g": 0}, [Impact(*each) for each in impacts])
    )
    return assess(landing, load_profiles().for_type(type_).inspection)


@pytest.mark.parametrize(
    ("type_", "impact", "options", "expected"),
    [
        ("B738", (2.09, 2, 200), {}, "not_indicated"),
        ("B738", (2.1, 2, 200), {}, "required"),
        ("B738", (2.15, 0, 200), {"rate_hz": 16}, "not_indicated"),
        ("B738", (1.84, 4, 200), {}, "required"),
        ("B738", (1.8, 4, 200), {}, "not_indicated"),
        ("B738", (1.55, 9, 200), {}, "required"),
        ("B738", (1.8, 0, 200), {"weight_kg": HEAVY}, "required"),
        ("B739", (1.8, 0, 200), {"weight_kg": HEAVY}, "not_indicated"),
        ("B738", (1.9, 0, 200), {"weight_kg": None}, "cannot_assess"),
        ("B738", (1.6, None, 200), {}, "cannot_assess"),
        ("B738", (1.39, None, None), {"weight_kg": None}, "not_indicated"),
        ("B738", (1.1, 0, 200), {"rate_hz": 4}, "cannot_assess"),
        ("B738", (2.2, 0, 200), {"rate_hz": 1}, "required"),
        ("B738", (1.2, 0, 200), {"gap_s": 0.25}, "not_indicated"),
        ("B738", (1.9, 0, 200), {"gap_s": 0.25}, "cannot_assess"),
        ("B738", (1.2, 0, 200), {"gap_s": 1}, "cannot_assess"),
        ("A320", (2.5, 5, 500), {}, "not_indicated"),
        ("A320", (2.6, 0, 200), {}, "required"),
        ("A320", (1.5, 0, 600), {}, "required"),
        ("A320", (1.5, 0, 360), {"weight_kg": HEAVY}, "required"),
        ("A320", (1.2, 0, None), {}, "cannot_assess"),
        ("C919", (1.9, 0, 200), {}, "cannot_assess"),
        ("C919", (2.1, 0, 200), {}, "required"),
        ("C919", (1.69, 0, 590), {}, "not_indicated"),
        ("C919", (1.7, 0, 200), {}, "cannot_assess"),
        ("C919", (1.6, 0, 600), {}, "cannot_assess"),
        ("C919", (1.6, 0, None), {}, "cannot_assess"),
        ("C919", (1.3, 0, None), {}, "not_indicated"),
        ("A321", (1.75, 0, 660), {}, "required"),
        ("A21N", (1.75, 0, 300), {"weight_kg": HEAVY}, "not_indicated"),
        ("A319", (1.75, 0, 300), {"weight_kg": 64_000}, "required"),
        ("B737", (1.8, 0, 200), {}, "required"),
        ("B38M", (1.75, 0, 660), {"weight_kg": None}, "not_indicated"),
    ],
)
def test_the_verdict_goes_by_type_weight_roll_and_rate(type_, impact, options, expected):
    assert verdict(type_, [impact], **options).inspection == expected


def test_each_contact_is_judged_with_its_own_roll():
    assert verdict("B738", [(1.2, 6, 200), (1.9, 0, 200)]).inspection == "not_indicated"
    assert verdict("B738", [(1.9, 0, 200), (1.6, 6, 200)]).inspection == "required"


def test_a_severe_landing_says_so():
    assert "severe" in verdict("A320", [(2.9, 0, 200)]).reason
    assert "severe" not in verdict("A320", [(2.7, 0, 200)]).reason


def test_a_hard_landing_alerts_before_the_roll_out_ends():
    outputs = play(FlightMonitor(None), [approach().struck(2.4).between(-200, 4)])
    assert "borrowed from the 737" in outputs.alerts["inspection_required"].message
    assert not outputs.final("landing")


@pytest.mark.parametrize("gap", [(-1, 2), (3, 8), (-60, 30)])
def test_frames_missing_around_contact_are_never_a_pass(gap):
    assert run(approach().dropping(*gap)).landing.inspection == "cannot_assess"
