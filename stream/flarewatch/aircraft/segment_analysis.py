"""Analysis of one segment of frames into measured sections."""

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


class SegmentFindings(NamedTuple):
    """What was measured in one segment."""

    sections: dict[FlightPart, Section | None]
    """One for each part of the segment: None if there was nothing to find."""
    landing: MeasuredLanding | None = None
    """Only once the landing is as complete as it will get."""


def analyze_segment(segment: Segment, ranges: NormalRanges) -> SegmentFindings:
    if segment.episode == "taxi":
        return SegmentFindings({"taxi": _measure_taxi(segment, ranges)})
    if segment.episode == "takeoff":
        return SegmentFindings({"takeoff": measure_takeoff(segment, ranges)})
    return _measure_approach(segment, ranges)


def _measure_taxi(segment: Segment, ranges: NormalRanges) -> Section | None:
    """Measure taxiing. There is a great deal of it, so it is kept only if it nears a limit."""
    signals = Signals([])
    t, speed_kt, heading_deg = np.array(segment.taxi, float).T
    signals["groundspeed_kt"], signals["heading_deg"] = known(t, speed_kt), known(t, heading_deg)
    timed = TimedPart("taxi", segment.opened_t, {"start": segment.opened_t, "end": segment.end_t})
    section = measure(signals, timed, ranges)
    return section if section.evidence else None


def _measure_approach(segment: Segment, ranges: NormalRanges) -> SegmentFindings:
    signals = Signals(segment.frames)
    sections: dict[FlightPart, Section | None] = dict.fromkeys(segment.parts)
    landing, lowest_t = None, float(segment.lowest_t + 1)
    if segment.contact_t is not None and len(signals.seconds):
        spikes = remove_spikes(signals)
        remove_false_closings(signals)
        touchdown = find_touchdown(signals, segment.contact_t, segment.ends_on_ground)
        if touchdown is not None:
            remove_jumped_heights(signals, touchdown.t)
            landing, lowest_t = (measure_landing(signals, touchdown, spikes, ranges), touchdown.t)
            sections["landing"] = landing.section
            if segment.is_early:
                landing.section.outcome = None
            elif landing.section.outcome == "touch_and_go":
                add_climb_out(landing.section, signals, ranges)
    steady = find_steady_intervals(signals)
    if landing:
        landing.section.steady_intervals = steady
    has_landed = landing is not None and landing.section.outcome != "touch_and_go"
    is_given_up = not has_landed and (not segment.is_early or has_added_thrust(signals, lowest_t))
    for part in _BANDS:
        if part in sections and (timed := time_approach_band(signals, part, lowest_t, is_given_up)):
            sections[part] = _measure_airborne(signals, timed, ranges, steady)
    if "go_around" in sections:
        lowest_ft = signals["height_ft"].between(lowest_t - 5, lowest_t + 5).lowest()
        given = {"go_around_height_ft": segment.lowest_ft if lowest_ft is None else lowest_ft}
        timed = TimedPart("go_around", segment.lowest_t, {"lowest": segment.lowest_t}, given)
        section = sections["go_around"] = _measure_airborne(signals, timed, ranges, steady)
        section.outcome = "go_around"
    for each in filter(None, sections.values()):
        each.degraded += signals.faults
    return SegmentFindings(sections, None if segment.is_early else landing)


def _measure_airborne(
    signals: Signals, timed: TimedPart, ranges: NormalRanges, steady: list[SteadyInterval]
) -> Section:
    section = measure(signals, timed, ranges)
    section.steady_intervals = [
        with_measurements(interval, signals, timed, section) for interval in steady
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
