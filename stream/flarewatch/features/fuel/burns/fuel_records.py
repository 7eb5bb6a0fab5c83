"""The fuel burn, fuel gap and climb records of one flight, worked out from its fuel summaries."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, expm1
from typing import Any

from msgspec.structs import replace

from flarewatch.features.fuel.in_flight.gaps import reconcile
from flarewatch.features.fuel.in_flight.summaries import FLOW, TANK, FuelSummary, Gap
from flarewatch.features.fuel.in_flight.tanks import difference_sd_kg
from flarewatch.records.burns import Climb, FuelBurn, FuelGap
from flarewatch.records.outputs import record_id

Fields = dict[str, Any]
"""What all of a flight's records have in common: its tail and its labels."""

_Z_90 = 1.645
# The start of a frozen or slow channel's gap is known only this well.
_SAME_GAP_S = 70
_UNSEEN_SHARE = 0.3
_MOST_FILLED = 0.25


def gaps_of(parts: Sequence[FuelSummary]) -> list[Gap]:
    """The gaps within the parts of a flight, and the silences between those."""
    silences = (gap for before, after in pairwise(parts) for gap in _silence(before, after))
    return [*(gap for part in parts for gap in part.gaps), *silences]


def gap_records(gaps: Sequence[Gap], fields: Fields) -> Iterator[FuelGap]:
    """The `fuel_gap` records. Both channels lost together make one."""
    flows = [gap for gap in gaps if gap.channel == FLOW]
    tanks = [gap for gap in gaps if gap.channel == TANK]
    for gap in flows:
        matching = next((each for each in tanks if _is_same(gap, each)), None)
        if matching is not None:
            tanks.remove(matching)
        yield _gap_record(gap, [FLOW, TANK] if matching else [FLOW], fields)
    for gap in tanks:
        yield _gap_record(_with_filled(gap, flows), [TANK], fields)


def burn_record(
    id_: str, parts: Sequence[FuelSummary], baseline: float | None, fields: Fields
) -> FuelBurn | None:
    """The burn, or None with no fuel channel. `baseline` is the tail's earlier flights' level."""
    if not any(part.sound_s or part.gaps for part in parts):
        return None
    gaps = gaps_of(parts)
    first, last, level = parts[0].first, parts[-1].last, parts[-1].level
    filled = [part.unlisted_kg for part in parts] + [g.kg for g in gaps if g.channel == FLOW]
    amounts = [part.measured_kg for part in parts] + filled
    return FuelBurn(
        id=id_,
        t=float(first.t),
        end_t=float(last.t),
        takeoff_t=_float(parts[0].takeoff_t),
        landing_t=_float(parts[-1].landing_t),
        is_whole=first.is_on_ground and last.is_on_ground,
        block_off_kg=first.tank_kg if first.is_on_ground else None,
        block_on_kg=last.tank_kg if last.is_on_ground else None,
        flow_kg=None if None in amounts else round(sum(filter(None, amounts), 0.0), 1),
        filled_kg=round(sum(filter(None, filled), 0.0), 1),
        takeoff_weight_kg=_float(parts[0].weight_kg),
        model_error_pct=None
        if level is None or baseline is None
        else round(100 * expm1(level - baseline), 2),
        **fields,
    )


def climb_record(id_: str, part: FuelSummary, fields: Fields) -> Climb | None:
    """The climb as measured. Its flow is not given if much of it, or either end, is estimated."""
    if (ascent := part.ascent) is None:
        return None
    start_t, end_t = ascent.start_t, ascent.end_t
    gaps = [gap for gap in part.gaps if gap.channel == FLOW and gap.overlap_s(start_t, end_t)]
    filled_s = sum(gap.end_t - gap.start_t for gap in gaps)
    is_filled = all(start_t < g.start_t and g.end_t < end_t and g.kg is not None for g in gaps)
    flow_kgh = None
    if ascent.measured_kg > 0 and is_filled and filled_s <= _MOST_FILLED * (end_t - start_t):
        kg = ascent.measured_kg + sum(gap.kg or 0 for gap in gaps)
        flow_kgh = round(3600 * kg / (end_t - start_t), 1)
    return Climb(
        id=id_,
        t=float(end_t),
        distance_km=ascent.distance_km,
        duration_s=float(end_t - start_t),
        mean_rate_fpm=round(60 * ascent.gained_ft / (end_t - start_t), 1),
        start_weight_kg=_float(part.weight_kg),
        fuel_flow_kgh=flow_kgh,
        field_ft=float(ascent.field_ft),
        warmer_k=ascent.warmer_k,
        **fields,
    )


def _silence(before: FuelSummary, after: FuelSummary) -> Iterator[Gap]:
    """The gaps for a silence of an hour or more, from the flow and the tanks at its ends."""
    end, start = before.last, after.first
    gap = Gap(FLOW, "missing", end.t, start.t, None, 0.0, "none")
    if end.flow_kgh and start.flow_kgh:
        kg = (end.flow_kgh + start.flow_kgh) / 2 * (start.t - end.t) / 3600
        gap = replace(gap, kg=kg, sd_kg=_UNSEEN_SHARE * kg, method="interpolation")
    has_tanks = end.tank_kg is not None and start.tank_kg is not None
    if end.tank_kg is not None and start.tank_kg is not None:
        gap = reconcile(gap, end.tank_kg - start.tank_kg, difference_sd_kg(end.tank_kg))
    if start.t > end.t:
        yield from [gap] * (before.measured_kg is not None)
        yield from [replace(gap, channel=TANK)] * has_tanks


def _is_same(one: Gap, other: Gap) -> bool:
    apart_s = max(abs(one.start_t - other.start_t), abs(one.end_t - other.end_t))
    return apart_s <= _SAME_GAP_S and one.overlap_s(other.start_t, other.end_t) > 0


def _with_filled(gap: Gap, flows: Sequence[Gap]) -> Gap:
    """Add to a gap in the tanks its share of each gap in the flow."""
    for each in flows:
        share = each.overlap_s(gap.start_t, gap.end_t) / (each.end_t - each.start_t)
        if share and gap.kg is not None:
            if each.kg is None:
                return replace(gap, kg=None, method="none")
            # A part of a gap is less sure than the whole, as its flow need not be even.
            sd_kg = gap.sd_kg + share * (each.sd_kg + _UNSEEN_SHARE * (1 - share) * each.kg)
            gap = replace(gap, kg=gap.kg + share * each.kg, sd_kg=sd_kg)
    return gap


def _gap_record(gap: Gap, channels: list[str], fields: Fields) -> FuelGap:
    amounts: list[float | None] = [None] * 3
    if gap.kg is not None:
        reach_kg = _Z_90 * gap.sd_kg
        # Errors are in proportion to the flow, which also keeps the low end above zero.
        ratio = exp(min(reach_kg / gap.kg, 1.0)) if gap.kg else 1.0
        low_kg = gap.kg / ratio if reach_kg < gap.kg else 0.0
        amounts = [round(kg, 1) for kg in (gap.kg, low_kg, max(gap.kg * ratio, gap.kg + reach_kg))]
    return FuelGap(
        id=record_id("fuel_gap", fields["tail"], channels[0], gap.start_t),
        t=float(gap.start_t),
        duration_s=float(gap.end_t - gap.start_t),
        channels=channels,
        cause=gap.cause,
        fuel_kg=amounts[0],
        fuel_low_kg=amounts[1],
        fuel_high_kg=amounts[2],
        method=gap.method,
        **fields,
    )


def _float(value: int | None) -> float | None:
    return None if value is None else float(value)
