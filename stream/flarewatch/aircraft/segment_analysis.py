"""Turns a cut into measured sections."""

from math import inf
from typing import NamedTuple

import numpy as np

from flarewatch.features.landing.accelerometer import take_out_spikes
from flarewatch.features.landing.arrival import Arrival, study_landing
from flarewatch.features.landing.touchdown import find_touchdown
from flarewatch.flight.airports import airport_ahead
from flarewatch.flight.checks.contradictions import take_out_false_closings, take_out_jumped_heights
from flarewatch.flight.clips import Cut
from flarewatch.flight.departure import add_climb_out, study_takeoff
from flarewatch.flight.gates import approach_scene, has_added_thrust
from flarewatch.flight.measurements import Part
from flarewatch.flight.measuring import Scene, Watch, measure
from flarewatch.flight.sections import Section, Still
from flarewatch.flight.series import known
from flarewatch.flight.signals import Signals
from flarewatch.flight.stills import find_stills, with_readings

_BANDS: tuple[Part, ...] = ("upper", "middle", "final")


class Findings(NamedTuple):
    sections: dict[Part, Section | None]
    """One for each part of the cut: None if there was nothing to find."""
    arrival: Arrival | None = None
    """Only once the landing is as complete as it will get."""


def study(cut: Cut, watch: Watch) -> Findings:
    if cut.episode == "taxi":
        return Findings({"taxi": _study_taxi(cut, watch)})
    if cut.episode == "takeoff":
        return Findings({"takeoff": study_takeoff(cut, watch)})
    return _study_approach(cut, watch)


def _study_taxi(cut: Cut, watch: Watch) -> Section | None:
    """Taxiing is kept only if it was fast, as there is a great deal of it."""
    signals = Signals([])
    t, speed_kt, heading_deg = np.array(cut.taxi, float).T
    signals["groundspeed_kt"], signals["heading_deg"] = known(t, speed_kt), known(t, heading_deg)
    scene = Scene("taxi", cut.opened_t, {"start": cut.opened_t, "end": cut.end_t})
    section = measure(signals, scene, watch)
    return section if section.evidence else None


def _study_approach(cut: Cut, watch: Watch) -> Findings:
    signals = Signals(cut.frames)
    sections: dict[Part, Section | None] = dict.fromkeys(cut.parts)
    arrival, lowest_t = None, float(cut.lowest_t + 1)
    if cut.contact_t is not None and len(signals.seconds):
        spikes = take_out_spikes(signals)
        take_out_false_closings(signals)
        touchdown = find_touchdown(signals, cut.contact_t, cut.ends_on_ground)
        if touchdown is not None:
            take_out_jumped_heights(signals, touchdown.t)
            arrival, lowest_t = study_landing(signals, touchdown, spikes, watch), touchdown.t
            sections["landing"] = arrival.section
            if cut.is_early:
                arrival.section.outcome = None
            elif arrival.section.outcome == "touch_and_go":
                add_climb_out(arrival.section, signals, watch)
    stills = find_stills(signals)
    if arrival:
        arrival.section.stills = stills
    has_landed = arrival is not None and arrival.section.outcome != "touch_and_go"
    is_given_up = not has_landed and (not cut.is_early or has_added_thrust(signals, lowest_t))
    for part in _BANDS:
        if part in sections and (scene := approach_scene(signals, part, lowest_t, is_given_up)):
            sections[part] = _measure_aloft(signals, scene, watch, stills)
    if "go_around" in sections:
        lowest_ft = signals["height_ft"].between(lowest_t - 5, lowest_t + 5).lowest()
        given = {"go_around_height_ft": cut.lowest_ft if lowest_ft is None else lowest_ft}
        scene = Scene("go_around", cut.lowest_t, {"lowest": cut.lowest_t}, given)
        section = sections["go_around"] = _measure_aloft(signals, scene, watch, stills)
        section.outcome = "go_around"
    for each in filter(None, sections.values()):
        each.degraded += signals.faults
    return Findings(sections, None if cut.is_early else arrival)


def _measure_aloft(signals: Signals, scene: Scene, watch: Watch, stills: list[Still]) -> Section:
    section = measure(signals, scene, watch)
    section.stills = [with_readings(still, signals, scene, section) for still in stills]
    # Only an alert needs its airport before the approach has ended.
    if section.evidence or scene.part == "go_around":
        height_ft = signals["height_ft"].at(scene.t)
        if (inf if height_ft is None else height_ft) < 1500:
            section.airport = airport_ahead(signals, scene.t, height_ft or 0)
    if scene.part == "go_around":
        heading_deg = signals["heading_deg"].at(scene.t)
        section.heading_deg = None if heading_deg is None else float(round(heading_deg) % 360)
    return section
