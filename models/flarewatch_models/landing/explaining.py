"""Ties trees to the features that this release computes, to check them and to give reasons."""

from collections.abc import Sequence

from flarewatch_models.errors import ModelError
from flarewatch_models.landing.features import (
    APPROACH,
    FEATURES,
    MEASURES_A_FAULT,
    Extremes,
    LandingFeature,
)
from flarewatch_models.landing.reasons import Attribution, format_reasons
from flarewatch_models.trees import BoostedTrees, InputColumn

_UNITS = {feature.name: feature.unit for feature in FEATURES}


def check_unit(name: str, unit: str) -> None:
    if name not in _UNITS:
        raise ModelError(f"it reads {name}, which this release does not compute")
    if unit != _UNITS[name]:
        raise ModelError(f"it has {name} in {unit}; this release has it in {_UNITS[name]}")


def check_features(inputs: Sequence[InputColumn], features: Sequence[LandingFeature]) -> None:
    for each in inputs:
        check_unit(each.name, each.unit)
    listed, wanted = [each.name for each in inputs], [feature.name for feature in features]
    if listed != wanted:
        differing = ", ".join(sorted(set(listed) ^ set(wanted))) or "their order"
        raise ModelError(f"it lists other features than this release computes: {differing}")


def explain(trees: BoostedTrees, head: int, found: Extremes, row: int) -> list[str]:
    """The reasons for one head's score, from trees that read the first of `FEATURES` in order."""
    values = found.table[row]
    moved = trees.contributions(values, head)
    return format_reasons(
        evidence_of(FEATURES[place], each, values[place], found.height_of(row, place), moved[place])
        for place, each in enumerate(trees.description.features)
        if FEATURES[place].words
    )


def evidence_of(
    feature: LandingFeature, known: InputColumn, value: float, height_ft: float, contribution: float
) -> Attribution:
    words = feature.words or f"{feature.name.replace('_', ' ')} {{}}"
    is_direct = feature.name in MEASURES_A_FAULT
    # A lowest angle of attack that is high tells of a slow approach as well as the highest does.
    sign = feature.sign if is_direct or feature not in APPROACH else 0
    return Attribution(known, words, value, height_ft, contribution, sign, is_direct)
