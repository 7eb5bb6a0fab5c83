"""Applies a profile's rules to what was measured."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from msgspec.structs import replace

from flarewatch.flight.frozen_intervals import without_frozen
from flarewatch.flight.measurements import MEASUREMENTS
from flarewatch.flight.profiles import Rule
from flarewatch.flight.sections import Section, ValueEvidence

Level = Literal[1, 2, 3]
_LEVELS: tuple[Level, ...] = (3, 2, 1)


class Exceedance(NamedTuple):
    code: str
    rule: Rule
    level: Level
    value: float
    evidence: ValueEvidence | None
    duration_s: float | None = None
    failed: tuple[str, ...] = ()
    """The criteria that were not met."""


class Judgement(NamedTuple):
    exceedances: list[Exceedance]
    limits: dict[str, list[float]]
    unassessed: list[str]
    unassessed_criteria: dict[str, list[str]]
    """For each rule that was judged on only some of its criteria, the others."""


def merge(sections: Iterable[Section]) -> Section:
    """The parts of an episode, in flight order, as one. The worst of a measurement stands."""
    whole = Section(0.0)
    parts = without_frozen([*sections])
    whole.failed = [name for section in parts for name in section.failed]
    is_bound: dict[str, bool] = {}
    for section in parts:
        for name, value in section.values.items():
            # The part that found the failure has already done without that parameter.
            if MEASUREMENTS[name].inputs[0] in whole.failed and not section.failed:
                continue
            sign = -1 if MEASUREMENTS[name].statistic == "set_by" else 1
            is_worst = name not in whole.values or sign * value > sign * whole.values[name]
            if is_worst:
                whole.values[name], is_bound[name] = value, name in section.lower_bounds
            if new := section.evidence.get(name):
                old = whole.evidence.get(name, ValueEvidence(new.t, new.height_ft))
                worst = new if is_worst else old
                whole.evidence[name] = ValueEvidence(worst.t, worst.height_ft, old.runs + new.runs)
        whole.incomplete += section.incomplete
        whole.degraded += [words for words in section.degraded if words not in whole.degraded]
        whole.t, whole.outcome, whole.touchdown = section.t, section.outcome, section.touchdown
        whole.heading_deg, whole.airport = section.heading_deg, section.airport or whole.airport
        for name, error in section.sensor_errors.items():
            whole.sensor_errors[name] = max(error, whole.sensor_errors.get(name, 0))
    whole.lower_bounds = [name for name in is_bound if is_bound[name]]
    return whole


def judge(whole: Section, rules: Mapping[str, Rule], expected: Collection[str]) -> Judgement:
    """Apply each rule whose measurements are `expected` of this episode."""
    judgement = Judgement([], {}, [], {})
    for code, rule in rules.items():
        names = rule.reads
        if names[0] not in expected:
            continue
        judgement.limits[code] = list(rule.levels)
        found = _passed(code, rule, whole) if rule.measurement else _failed(code, rule, whole)
        lacking = [name for name in names if name not in whole.values or name in whole.incomplete]
        if found:
            judgement.exceedances.append(found)
        if not found and not _could_fail(rule, lacking):
            judgement.unassessed.append(code)
        elif lacking and rule.criteria:
            judgement.unassessed_criteria[code] = lacking
    return judgement


def _could_fail(rule: Rule, lacking: list[str]) -> bool:
    """Whether enough was recorded to raise the rule's alert. Only then is it a pass without one."""
    if not lacking or not rule.criteria:
        return not lacking
    recorded = [MEASUREMENTS[name] for name in rule.criteria if name not in lacking]
    # Gear and flap are known from higher up, so they do not show that the gate was reached.
    return len(recorded) >= rule.levels[0] and any(row.statistic != "set_by" for row in recorded)


def _passed(code: str, rule: Rule, whole: Section) -> Exceedance | None:
    name, sign = rule.reads[0], rule.sign
    value, evidence = whole.values.get(name), whole.evidence.get(name)
    if value is None or sign * value < sign * rule.levels[0]:
        return None
    held_s = [_held_s(evidence, sign, limit) for limit in rule.levels]
    for level in _LEVELS:
        is_held = (held := held_s[level - 1]) is None or held >= rule.min_duration_s
        excess = sign * (value - rule.levels[level - 1])
        if excess < 0 or not is_held:
            continue
        # Level 3 must stand even if the sensor that was read is the one that is wrong.
        if level < 3 or excess >= whole.sensor_errors.get(name, 0):
            return Exceedance(code, rule, level, value, evidence, held_s[0])
        rule = replace(rule, title=f"{rule.title} (other sensors do not bear out level 3)")
    return None


def _held_s(evidence: ValueEvidence | None, sign: int, limit: float) -> float | None:
    """The longest unbroken time at or past a limit. None for a value taken at one moment."""
    if evidence is None or not evidence.runs:
        return None
    longest_s = start_t = end_t = 0.0
    for from_t, to_t, value in sorted(evidence.runs):
        if sign * value >= sign * limit:
            start_t = start_t if from_t <= end_t + 0.01 else from_t
            end_t = to_t
            longest_s = max(longest_s, end_t - start_t)
    return round(longest_s, 2)


def _failed(code: str, rule: Rule, whole: Section) -> Exceedance | None:
    failed = tuple(
        name
        for name, (low, high) in rule.criteria.items()
        if name in whole.values and not low <= whole.values[name] <= high
    )
    for level in _LEVELS:
        if len(failed) >= rule.levels[level - 1]:
            return Exceedance(
                code, rule, level, len(failed), whole.evidence.get(failed[0]), None, failed
            )
    return None
