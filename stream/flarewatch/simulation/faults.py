"""Fault injection: the changes to a scenario that tend to cause each kind of abnormal landing.

Severity runs evenly from 0, which usually stays inside the limits, to 1, which usually passes them.
A fault only changes the pilot or the air. `truth` labels what comes of it.
"""

import math
from collections.abc import Callable

from numpy.random import Generator

from flarewatch.simulation.kinds import Kind
from flarewatch.simulation.scenario import Scenario

LATE_ONSET_SHARE = 0.35
"""The share of hard, fast and slow landings that the air or the pilot upsets below 100 ft."""


def _between(mild: float, severe: float, severity: float) -> float:
    return mild + (severe - mild) * severity


def _hard(scenario: Scenario, severity: float, rng: Generator) -> None:
    technique, weather = scenario.technique, scenario.weather
    if rng.random() < LATE_ONSET_SHARE:
        weather.shear_ft = rng.uniform(10, 25)
        weather.shear_loss_kt = _between(4, 14, severity)
        weather.downdraft_fps = _between(2, 8, severity)
        technique.contact_sink_fps = _between(2.5, 5, severity)
    else:
        technique.contact_sink_fps = _between(4, 11, severity)
    technique.flare_ft = rng.uniform(18, 38)


def _long(scenario: Scenario, severity: float, rng: Generator) -> None:
    scenario.technique.float_s = _between(4, 16, severity)
    scenario.technique.over_vref_kt += rng.uniform(0, 6)


def _bounced(scenario: Scenario, severity: float, rng: Generator) -> None:
    """Leave thrust on, which keeps the spoilers in, so the wing still carries the aircraft."""
    technique = scenario.technique
    technique.contact_sink_fps = rng.uniform(2.5, 6)
    technique.flare_ft = rng.uniform(22, 40)
    technique.idle_ft = -math.inf
    technique.spoiler_delay_s = _between(0.5, 3, severity)
    technique.pull_after_contact_deg = _between(0, 1.5, severity)


def _tail_strike(scenario: Scenario, severity: float, rng: Generator) -> None:
    """Fly a slow, held-off flare, with the nose still rising after contact."""
    technique = scenario.technique
    technique.pitch_margin_deg = _between(0.5, -2.5, severity)
    technique.pull_after_contact_deg = 8
    technique.over_vref_kt -= rng.uniform(0, 4)
    technique.idle_ft += rng.uniform(10, 30)
    technique.spoiler_delay_s = 0.2


def _wing_low(scenario: Scenario, severity: float, rng: Generator) -> None:
    scenario.technique.wing_drop_deg = _between(4, 12, severity) * rng.choice((-1, 1))
    scenario.technique.wing_drop_ft = rng.uniform(4, 45)


def _fast(scenario: Scenario, severity: float, rng: Generator) -> None:
    scenario.technique.speed_error_kt = _between(9, 30, severity)
    if rng.random() < LATE_ONSET_SHARE:
        scenario.technique.speed_error_below_ft = rng.uniform(70, 250)
        scenario.weather.shear_ft = rng.uniform(60, 90)
        scenario.weather.shear_loss_kt = -_between(8, 20, severity)


def _slow(scenario: Scenario, severity: float, rng: Generator) -> None:
    if rng.random() < LATE_ONSET_SHARE:
        scenario.weather.shear_ft = rng.uniform(60, 90)
        scenario.weather.shear_loss_kt = _between(8, 22, severity)
    else:
        scenario.technique.speed_error_kt = -_between(4, 16, severity)
        scenario.technique.speed_error_below_ft = rng.uniform(200, 900)


def _steep(scenario: Scenario, severity: float, rng: Generator) -> None:
    """Dive to regain the path from above."""
    technique = scenario.technique
    technique.dive_fpm = _between(1_050, 1_800, severity)
    # Stopping the dive takes some four seconds.
    technique.dive_to_ft = 4 * technique.dive_fpm / 60 + rng.uniform(0, 160)
    technique.dive_from_ft = technique.dive_to_ft + rng.uniform(90, 400)


def _late_configured(scenario: Scenario, severity: float, rng: Generator) -> None:
    scenario.technique.configure_ft = _between(750, 220, severity)


_INJECTORS: dict[Kind, Callable[[Scenario, float, Generator], None]] = {
    Kind.HARD: _hard,
    Kind.LONG: _long,
    Kind.BOUNCED: _bounced,
    Kind.TAIL_STRIKE: _tail_strike,
    Kind.WING_LOW: _wing_low,
    Kind.FAST: _fast,
    Kind.SLOW: _slow,
    Kind.STEEP: _steep,
    Kind.LATE_CONFIGURED: _late_configured,
}


def inject_fault(scenario: Scenario, kind: Kind, severity: float, rng: Generator) -> None:
    """Change an ordinary scenario so that it tends to end in this fault."""
    if kind is not Kind.ORDINARY:
        _INJECTORS[kind](scenario, severity, rng)
