"""Decides whether a landing calls for a hard-landing inspection. Missing data is never a pass.

With weight or roll unknown, a range of limits could apply. A contact over the highest needs
inspection, one under the lowest does not, and one in between cannot be assessed.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from flarewatch.features.landing.accelerometer import FULL_RATE_HZ, least_peak_g
from flarewatch.features.landing.impacts import FIRM_FPM
from flarewatch.flight.profiles.schema import Envelope, InspectionLimits
from flarewatch.flight.sections import Impact, Section
from flarewatch.records.outputs import Inspection

_FAST_RATE_HZ = 15.9
# An impact lasts about 0.4 s, so the samples beside a shorter gap still show most of it.
_SHORT_GAP_S = 0.4
_FAR_BELOW_G = 0.3
_HIDDEN_BOUNCE_S = 2
_DESIGN_FPS = 10
# Of the maximum landing weight: from under any empty weight to over any maximum take-off weight.
_POSSIBLE_WEIGHT = (0.45, 1.5)


class Load(NamedTuple):
    """One quantity at one contact, and the range of limits that could apply to it."""

    value: float
    lowest: float
    highest: float
    unit: str

    def __str__(self) -> str:
        if self.unit == "g":
            return f"peak of {self.value:.2f} g"
        return f"descent at {self.value:.1f} {self.unit}"


class InspectionVerdict(NamedTuple):
    """The inspection verdict, with its reason and the limit that applied."""

    inspection: Inspection
    reason: str | None
    limit_g: float | None = None
    load: Load | None = None
    """The load that reached a limit, or may have."""
    needs_review: bool = False
    """It cannot be assessed, and not merely because its recorder never could show an impact."""


def assess(landing: Section, limits: InspectionLimits) -> InspectionVerdict:
    """Judge every contact, each with its own roll."""
    touch = landing.touchdown
    if touch is None or not touch.impacts:
        return InspectionVerdict("cannot_assess", "contact was not recorded", needs_review=True)
    impacts, values = touch.impacts, landing.values
    envelopes = _envelopes(values.get("landing_weight_kg"), limits)
    rate_hz = values.get("g_rate_hz", 0)
    loads = list(_loads(impacts, rate_hz, envelopes, limits))
    g_loads = [load for load in loads if load.unit == "g"]
    limit_g = max(g_loads, key=_share_of_highest).highest if g_loads else None

    if loads and (worst := max(loads, key=_share_of_highest)).value >= worst.highest:
        reason = f"{worst} reaches the inspection limit of {worst.highest:g} {worst.unit}"
        severe = _loads(impacts, rate_hz, (limits.severe,) * 2, limits) if limits.severe else ()
        reason += ", and is severe" * any(load.value >= load.highest for load in severe)
        return InspectionVerdict("required", reason, limit_g, worst)
    possible = [Impact(each.possible_g, each.bank_deg, each.possible_sink_fpm) for each in impacts]
    # A slow recorder's limit already allows for some of the peak that it misses.
    implied = [Impact(each.implied_g, each.bank_deg, None) for each in impacts]
    for candidates, words in (
        (loads, "{} reaches {:g} {}, the limit at some type, weight or roll not ruled out"),
        (
            _loads(possible, rate_hz, envelopes, limits),
            "a {}, against {:g} {}, cannot be ruled out",
        ),
        (
            _loads(implied, _FAST_RATE_HZ, envelopes, limits),
            "a {} between samples, against {:g} {}, cannot be ruled out",
        ),
    ):
        if load := next((each for each in candidates if each.value >= each.lowest), None):
            reason = words.format(load, load.lowest, load.unit)
            return InspectionVerdict("cannot_assess", reason, limit_g, load, needs_review=True)
    if doubt := recording_doubt(landing, min((g.lowest - g.value for g in g_loads), default=0)):
        is_faulty = bool(touch.doubt) or rate_hz >= FULL_RATE_HZ
        is_firm = any((i.sink_fpm or i.possible_sink_fpm or 0) >= FIRM_FPM for i in impacts)
        return InspectionVerdict("cannot_assess", doubt, limit_g, needs_review=is_faulty or is_firm)
    if not all(_is_sink_known(each, envelopes) for each in impacts):
        reason = "the descent rate at contact was not recorded"
        is_firm = values["peak_g"] >= least_peak_g(60 * (envelopes[1].sink_fps or _DESIGN_FPS))
        return InspectionVerdict("cannot_assess", reason, limit_g, needs_review=is_firm)
    return InspectionVerdict("not_indicated", None, limit_g)


def recording_doubt(landing: Section, margin_g: float) -> str | None:
    """Why the true peak could be over a limit that is `margin_g` above the recorded one."""
    if landing.touchdown and landing.touchdown.doubt:
        return landing.touchdown.doubt
    values = landing.values
    peak_g, rate_hz = values.get("peak_g"), values.get("g_rate_hz")
    if peak_g is None or rate_hz is None:
        return "normal g was not recorded at contact"
    if rate_hz < FULL_RATE_HZ:
        return f"at {rate_hz:.0f} samples a second, the peak of {peak_g:.2f} g is a lower bound"
    gap_s = values["impact_gap_s"]
    if gap_s > _SHORT_GAP_S or (gap_s > 1 / FULL_RATE_HZ and margin_g < _FAR_BELOW_G):
        return f"normal g is missing for {gap_s:.2f} s at contact"
    if values["roll_out_gap_s"] > _HIDDEN_BOUNCE_S:
        return "normal g is missing just after contact, where a bounce could hide"
    return None


def without_impossible_weights(section: Section, limits: InspectionLimits) -> Section:
    """The section, less any weight that the type cannot have, such as one in pounds."""
    if (most_kg := limits.max_landing_weight_kg) is None:
        return section
    low, high = _POSSIBLE_WEIGHT
    for name in ("takeoff_weight_kg", "landing_weight_kg"):
        if not low <= (weight_kg := section.values.get(name, most_kg)) / most_kg <= high:
            fault = f"gross_weight_kg is impossible for the type: {weight_kg:,.0f}"
            values = {other: value for other, value in section.values.items() if other != name}
            section = replace(section, values=values, degraded=[*section.degraded, fault])
    return section


def _is_sink_known(impact: Impact, envelopes: tuple[Envelope, Envelope]) -> bool:
    """Whether the descent rate is recorded, or by the load too low for a possible limit."""
    strict, lenient = envelopes
    if not strict.sink_fps or impact.sink_fpm is not None:
        return True
    return not lenient.sink_fps and (impact.peak_g or inf) < least_peak_g(60 * strict.sink_fps)


def _envelopes(weight_kg: float | None, limits: InspectionLimits) -> tuple[Envelope, Envelope]:
    """The strictest and the most lenient that could apply."""
    if weight_kg is None or limits.max_landing_weight_kg is None:
        return limits.overweight, limits.normal
    envelope = limits.overweight if weight_kg > limits.max_landing_weight_kg else limits.normal
    return envelope, envelope


def _loads(
    impacts: list[Impact],
    rate_hz: float,
    envelopes: tuple[Envelope, Envelope],
    limits: InspectionLimits,
) -> Iterator[Load]:
    strict, lenient = envelopes
    is_fast = rate_hz >= _FAST_RATE_HZ
    level_deg, rolled_deg = limits.roll_deg
    for impact in impacts:
        shares = (1.0, 0.0)
        if impact.bank_deg is not None:
            share = min(max((impact.bank_deg - level_deg) / (rolled_deg - level_deg), 0), 1)
            shares = (share, share)
        if impact.peak_g is not None:
            lowest_g = _limit_g(strict, is_fast, shares[0])
            yield Load(impact.peak_g, lowest_g, _limit_g(lenient, is_fast, shares[1]), "g")
        if impact.sink_fpm is not None and (sink_fps := strict.sink_fps or lenient.sink_fps):
            highest_fps = lenient.sink_fps or inf
            yield Load(round(impact.sink_fpm / 60, 2), sink_fps, highest_fps, "ft/s")


def _limit_g(envelope: Envelope, is_fast: bool, roll_share: float) -> float:
    level_g, rolled_g = (is_fast and envelope.g_at_16_hz) or envelope.g
    return round(level_g + (rolled_g - level_g) * roll_share, 2)


def _share_of_highest(load: Load) -> float:
    return load.value / load.highest
