"""Turns a cut into measured sections."""

from math import inf
from typing import NamedTuple

import numpy as np

from flarewatch.features.landing.accelerometer import remove_spikes
from flarewatch.features.landing.arrival import MeasuredLanding, measure_landing
from flarewatch.features.landing.touchdown import find_touchdown
from flarewatch.flight.airports import airport_ahead
from flarewatch.flight.checks.contradictions import remove_false_closings, remove_jumped_heights
from flarewatch.flight.departure import add_climb_out, measure_takeoff
from flarewatch.flight.frozen_intervals import find_steady_intervals, with_measurements
from flarewatch.flight.gates import has_added_thrust, time_approach_band
from flarewatch.flight.measurements import FlightPart
from flarewatch.flight.measuring import NormalRanges, TimedPart, measure
from flarewatch.flight.sections import Section, SteadyInterval
from flarewatch.flight.segments import Segment
from flarewatch.flight.series import known
from flarewatch.flight.signals import Signals

_BANDS: tuple[FlightPart, ...] = ("upper", "middle", "final")


class Findings(NamedTuple):
    sections: dict[FlightPart, Section | None]
    """One for each part of the cut: None if there was nothing to find."""
    arrival: MeasuredLanding | None = None
    """Only once the landing is as complete as it will get."""


def study(cut: Segment, normal_ranges: NormalRanges) -> Findings:
    if cut.episode == "taxi":
        return Findings({"taxi": _study_taxi(cut, normal_ranges)})
    if cut.episode == "takeoff":
        return Findings({"takeoff": measure_takeoff(cut, normal_ranges)})
    return _study_approach(cut, normal_ranges)


def _study_taxi(cut: Segment, normal_ranges: NormalRanges) -> Section | None:
    """Taxiing is kept only if it was fast, as there is a great deal of it."""
    signals = Signals([])
    t, speed_kt, heading_deg = np.array(cut.taxi, float).T
    signals["groundspeed_kt"], signals["heading_deg"] = known(t, speed_kt), known(t, heading_deg)
    timed = TimedPart("taxi", cut.opened_t, {"start": cut.opened_t, "end": cut.end_t})
    section = measure(signals, timed, normal_ranges)
    return section if section.evidence else None


def _study_approach(cut: Segment, normal_ranges: NormalRanges) -> Findings:
    signals = Signals(cut.frames)
    sections: dict[FlightPart, Section | None] = dict.fromkeys(cut.parts)
    arrival, lowest_t = None, float(cut.lowest_t + 1)
    if cut.contact_t is not None and len(signals.seconds):
        spikes = remove_spikes(signals)
        remove_false_closings(signals)
        touchdown = find_touchdown(signals, cut.contact_t, cut.ends_on_ground)
        if touchdown is not None:
            remove_jumped_heights(signals, touchdown.t)
            arrival, lowest_t = (
                measure_landing(signals, touchdown, spikes, normal_ranges),
                touchdown.t,
            )
            sections["landing"] = arrival.section
            if cut.is_early:
                arrival.section.outcome = None
            elif arrival.section.outcome == "touch_and_go":
                add_climb_out(arrival.section, signals, normal_ranges)
    steady_intervals = find_steady_intervals(signals)
    if arrival:
        arrival.section.steady_intervals = steady_intervals
    has_landed = arrival is not None and arrival.section.outcome != "touch_and_go"
    is_given_up = not has_landed and (not cut.is_early or has_added_thrust(signals, lowest_t))
    for part in _BANDS:
        if part in sections and (timed := time_approach_band(signals, part, lowest_t, is_given_up)):
            sections[part] = _measure_aloft(signals, timed, normal_ranges, steady_intervals)
    if "go_around" in sections:
        lowest_ft = signals["height_ft"].between(lowest_t - 5, lowest_t + 5).lowest()
        given = {"go_around_height_ft": cut.lowest_ft if lowest_ft is None else lowest_ft}
        timed = TimedPart("go_around", cut.lowest_t, {"lowest": cut.lowest_t}, given)
        section = sections["go_around"] = _measure_aloft(
            signals, timed, normal_ranges, steady_intervals
        )
        section.outcome = "go_around"
    for each in filter(None, sections.values()):
        each.degraded += signals.faults
    return Findings(sections, None if cut.is_early else arrival)


def _measure_aloft(
    signals: Signals,
    timed: TimedPart,
    normal_ranges: NormalRanges,
    steady_intervals: list[SteadyInterval],
) -> Section:
    section = measure(signals, timed, normal_ranges)
    section.steady_intervals = [
        with_measurements(still, signals, timed, section) for still in steady_intervals
    ]
    # Only an alert needs its airport before the approach has ended.
    if section.evidence or timed.part == "go_around":
        height_ft = signals["height_ft"].at(timed.t)
        if (inf if height_ft is None else height_ft) < 1500:
            section.airport = airport_ahead(signals, timed.t, height_ft or 0)
    if timed.part == "go_around":
        heading_deg = signals["heading_deg"].at(timed.t)
        section.heading_deg = None if heading_deg is None else float(round(heading_deg) % 360)
    return section
