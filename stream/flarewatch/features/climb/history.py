"""The judging of a tail's climbs, and the alert when it keeps burning more than expected."""

import struct
from functools import cache
from statistics import median

import msgspec
from msgspec.structs import replace

from flarewatch.engine.alerts import standalone_alert
from flarewatch.records.burns import Climb
from flarewatch.records.outputs import Alert, record_id
from flarewatch_models.climb.model import ClimbModel

CODE = "climb_fuel_excess"
_EXCESS = struct.Struct("<qf")
_MAX_CLIMBS = 20
_RECENT, _HEAVY = 5, 4
_LIMIT_PCT = 5.0
# A sound real fleet can sit several per cent away from simulated climbs.
_SIMULATED_LIMIT_PCT = 10.0

shipped_model = cache(ClimbModel.load)


class ClimbVerdict(msgspec.Struct, array_like=True, frozen=True):
    """The climb model's fields of a `climb` record."""

    expected_class: int | None = None
    actual_class: int | None = None
    expected_flow_kgh: float | None = None
    excess_kg: float | None = None
    declined: str | None = None
    model_version: str | None = None


class ClimbHistory(msgspec.Struct, gc=False):
    """One tail's latest climbs, and its excess-fuel alert."""

    packed: bytes = b""
    """The latest judged climbs, in time order: the flight's key, and flow over expected, less 1."""
    alert: Alert | None = None
    alert_key_t: int = 0
    """The flight that raised the alert."""
    is_open: bool = False

    def judge(self, key_t: int, climb: Climb | None, model: ClimbModel) -> ClimbVerdict:
        """Judge a flight's climb afresh, or with None remove it."""
        rows = [row for row in _EXCESS.iter_unpack(self.packed) if row[0] != key_t]
        earlier = [excess for t, excess in rows if t < key_t]
        verdict = _verdict(climb, earlier, model) if climb else ClimbVerdict()
        if climb and climb.fuel_flow_kgh and verdict.expected_flow_kgh:
            rows.append((key_t, climb.fuel_flow_kgh / verdict.expected_flow_kgh - 1))
        self.packed = b"".join(_EXCESS.pack(*row) for row in sorted(rows)[-_MAX_CLIMBS:])
        return verdict

    def review(self, key_t: int, climb: Climb, model: ClimbModel) -> Alert | None:
        """The tail's alert, if this climb has raised, moved, closed or undone it."""
        rows = list(_EXCESS.iter_unpack(self.packed))[-_RECENT:]
        recent_pct = [100 * excess for _, excess in rows]
        limit_pct = _SIMULATED_LIMIT_PCT if model.simulated else _LIMIT_PCT
        is_heavy = sum(pct > limit_pct for pct in recent_pct) >= _HEAVY
        if not self.is_open or self.alert is None:
            if not is_heavy:
                return None
            self.alert_key_t, self.alert = key_t, _alert(climb, limit_pct, model)
        elif not is_heavy and all(t <= self.alert_key_t for t, _ in rows):
            self.is_open = False
            return replace(self.alert, withdrawn=True)
        excess_pct = round(median(recent_pct), 1)
        self.is_open = is_heavy or excess_pct > limit_pct / 2
        source = "simulated climbs lead one to expect" if model.simulated else "expected"
        message = (
            f"Its last {len(rows)} climbs typically burnt {excess_pct:.1f}% more than {source}"
        )
        if not self.is_open:
            message = f"Its climbs burnt more than {source}, but are back at {excess_pct:+.1f}%"
        self.alert = replace(self.alert, value=excess_pct, message=message)
        return self.alert


def _verdict(climb: Climb, earlier: list[float], model: ClimbModel) -> ClimbVerdict:
    expected_class, actual_class, expected_kgh, declined = model.assess(
        climb.type,
        climb.distance_km,
        climb.duration_s,
        climb.mean_rate_fpm,
        climb.start_weight_kg,
        climb.fuel_flow_kgh,
        warmer_k=climb.warmer_k,
        field_ft=climb.field_ft,
        earlier_excess=earlier,
    )
    if expected_kgh is None or climb.fuel_flow_kgh is None:
        return ClimbVerdict(declined=declined, model_version=model.version)
    excess_kg = round((climb.fuel_flow_kgh - expected_kgh) * climb.duration_s / 3600, 1)
    return ClimbVerdict(
        expected_class, actual_class, round(expected_kgh, 1), excess_kg, None, model.version
    )


def _alert(climb: Climb, limit_pct: float, model: ClimbModel) -> Alert:
    """The excess-fuel alert. It is about the aircraft, so it names no flight."""
    fields = {"limit": limit_pct, "unit": "%", "type": climb.type, "result_id": climb.id}
    id_ = record_id("alert", CODE, climb.id)
    return standalone_alert(
        id_, climb.tail, climb.t, CODE, 1, "", model_version=model.version, **fields
    )
