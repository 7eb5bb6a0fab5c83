"""Selects the climbs to train on, and those to hold out."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch_models.arrays import Flags
from flarewatch_models.climb.curve import FEATURES, coordinates
from flarewatch_models.climb.fitting import ClimbDataset
from flarewatch_models.climb.model import PLAUSIBLE_RATIOS

Split = Literal["aircraft", "time"]
LEAST_CLIMBS = 50
_HELD_OUT_SHARE = 0.2
_LEAST_TAILS = 5
_OUTLIER_RATIOS = np.array([1.8, 15, 5, 1.8])
"""Ratios of speed, height, rate and weight to their medians. Wrong units give 1.85 or 2.2."""


def usable(
    by_type: Mapping[str, ClimbDataset], warn: Callable[[str], None]
) -> dict[str, ClimbDataset]:
    """Drop incomplete and repeated climbs, and outliers, which would stretch the flow classes."""
    kept = {}
    for name, flown in by_type.items():
        values = np.column_stack([flown.table[:, : len(FEATURES)], flown.flow_kgh])
        lacking = ~(values > 0)
        for column, count in zip((*FEATURES, "fuel_flow_kgh"), lacking.sum(axis=0), strict=True):
            if count:
                warn(f"{name}: climbs left out for having no {column}: {count:,}")
        whole = np.asarray(~lacking.any(axis=1))
        flown = flown.rows(whole)
        # A climb that is listed twice could be both trained on and held out.
        first = np.sort(np.unique(values[whole], axis=0, return_index=True)[1])
        if repeats := whole.sum() - len(first):
            warn(f"{name}: climbs left out as repeats: {repeats:,}")
        flown = flown.rows(first)
        if len(first) and (far := _outliers(flown)).any():
            warn(f"{name}: climbs left out as far from the rest (check units): {far.sum():,}")
            flown = flown.rows(~far)
        if (count := len(flown.tail)) < LEAST_CLIMBS:
            warn(f"{name}: left out, with {count} usable climbs")
        elif np.ptp(flown.flow_kgh) < 1:
            warn(f"{name}: left out, as every climb has the same fuel_flow_kgh")
        else:
            kept[name] = flown
    if not kept:
        raise FlarewatchError(f"no type has {LEAST_CLIMBS} usable climbs to train on")
    return kept


def hold_out(flown: ClimbDataset, split: Split | None, seed: int) -> tuple[Split, Flags]:
    """Hold out a fifth of the tails if there are enough, or else the last fifth of the climbs."""
    count, tails = len(flown.tail), np.unique(flown.tail[flown.tail >= 0])
    if split != "time" and len(tails) >= (2 if split else _LEAST_TAILS):
        shuffled = np.random.default_rng(seed).permutation(tails)
        unseen = np.isin(flown.tail, shuffled[: max(1, round(_HELD_OUT_SHARE * len(tails)))])
        if (~unseen).sum() >= LEAST_CLIMBS / 2:
            return "aircraft", unseen
    if split == "aircraft":
        raise FlarewatchError("too few tails have climbs to hold some out; use --split time")
    return "time", np.arange(count) >= (1 - _HELD_OUT_SHARE) * count


def _outliers(flown: ClimbDataset) -> Flags:
    logs = coordinates(flown.table)[:, : len(FEATURES)]
    strange = (abs(logs - np.median(logs, axis=0)) > np.log(_OUTLIER_RATIOS)).any(axis=1)
    ratio = flown.flow_kgh / np.median(flown.flow_kgh)
    return np.asarray(strange | (ratio < PLAUSIBLE_RATIOS[0]) | (ratio > PLAUSIBLE_RATIOS[1]))
