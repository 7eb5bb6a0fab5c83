"""Why a landing scored high, in words with units."""

from collections.abc import Iterable
from typing import NamedTuple

from flarewatch_models.trees import InputColumn

_MOST = 3
_LEAST_SHARE = 0.15
"""Of the top reason's contribution."""
_ALOFT_FT = 10


class Attribution(NamedTuple):
    """One feature of one landing."""

    input: InputColumn
    words: str
    """With {} for the value."""
    value: float
    height_ft: float
    contribution: float
    sign: int = 0
    """1 if only a high value is worth telling, -1 if only a low one, 0 if either."""
    is_direct: bool = False
    """It measures a fault itself, so it is the plainest way to tell of one."""

    @property
    def is_unusual(self) -> bool:
        if self.input.usual is None:
            return True
        low, _, high = self.input.usual
        return (self.value > high and self.sign >= 0) or (self.value < low and self.sign <= 0)


def format_reasons(evidence: Iterable[Attribution]) -> list[str]:
    """What raised the score most, preferring what lies outside its usual range."""
    raising = [e for e in evidence if e.contribution > 0 and e.value == e.value]
    raising.sort(key=lambda each: -each.contribution)
    ranked = [each for each in raising if each.is_unusual] or raising[:1]
    told: dict[str, Attribution] = {}
    for each in ranked:
        # Two features in one unit are nearly always one fact, measured twice.
        fact = each.input.unit or each.input.name
        if fact in told:
            told[fact] = each if each.is_direct > told[fact].is_direct else told[fact]
        elif each.contribution >= _LEAST_SHARE * ranked[0].contribution:
            told[fact] = each
    return [_sentence(each) for each in told.values()][:_MOST]


def _sentence(evidence: Attribution) -> str:
    unit, usual = evidence.input.unit, evidence.input.usual
    text = evidence.words.replace("{}", f"{_number(evidence.value, unit)} {unit}".strip())
    is_placed = unit == "ft" or "contact" in evidence.words
    if evidence.height_ft >= _ALOFT_FT and not is_placed:
        text += f" at {round(evidence.height_ft, -1):,.0f} ft"
    if usual is None:
        return text
    low, high = _number(usual[0], unit), _number(usual[2], unit)
    if low == high:
        return f"{text}; usual {low}" + (" or more" if evidence.sign < 0 else "")
    return f"{text}; usual {low} to {high}"


def _number(value: float, unit: str) -> str:
    digits = -1 if unit in ("ft/min", "m") else 0 if abs(value) >= 20 else 1
    digits = 2 if unit == "g" or (not unit and abs(value) < 2) else digits
    return f"{round(value, digits) + 0.0:,g}"
