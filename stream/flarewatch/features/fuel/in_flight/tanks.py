"""Filters the slosh out of the fuel quantity.

Fuel on board plus fuel burnt is constant, so the median of a few such sums is a steady reading
that does not lag. A gap in the flow shows as a step in that sum, by the fuel that went unmeasured.
"""

from math import hypot, inf
from statistics import median

import msgspec

from flarewatch.features.fuel.in_flight.channels import FuelChannel
from flarewatch.records.parameters import PARAMETERS

READINGS = 5
_SLOSH_KG, _SLOSH_SHARE = 20.0, 0.003
_UPLIFT_KG, _UPLIFT_SHARE = 250.0, 0.02
_STUCK_KG, _STUCK_STEPS, _UNKNOWN_STEP_KG = 60.0, 4, 200.0
_MAX_KG = float(PARAMETERS["fuel_qty_kg"].high)
# No slosh is this large, and no aircraft burns this fast for long.
_JUMP_KG, _JUMP_SHARE, _FASTEST_KG_S = 500.0, 0.15, 4.0


def limits_kg(t: int, tank: FuelChannel, is_flying: bool) -> tuple[float, float]:
    """The bounds that a possible reading lies strictly between."""
    if not (is_flying and tank.is_fitted):
        return 0.0, _MAX_KG
    jump_kg = _JUMP_KG + _JUMP_SHARE * tank.sound
    burnt_kg = _FASTEST_KG_S * (t - tank.outage.start_t) if tank.outage else 0.0
    return max(tank.sound - jump_kg - burnt_kg, 0.0), min(tank.sound + jump_kg, _MAX_KG)


def difference_sd_kg(tank_kg: float, step_kg: float = inf) -> float:
    """The standard error of a difference between two steady readings."""
    return hypot(_SLOSH_KG, _SLOSH_SHARE * tank_kg, min(step_kg, 100) / 2)


class TankFilter(msgspec.Struct, gc=False):
    """The running median of fuel on board plus fuel burnt."""

    sums_kg: tuple[float, ...] = ()
    """The latest, since the flow's last gap."""
    first_kg: float | None = None
    last_kg: float | None = None
    count: int = 0
    step_kg: float = inf
    """The least change seen, which bounds the gauge's resolution."""

    def add(self, tank_kg: float, measured_kg: float | None) -> None:
        """Take a reading. `measured_kg` is None in a gap of the flow."""
        if self.last_kg is not None and 0 < abs(tank_kg - self.last_kg) < self.step_kg:
            self.step_kg = abs(tank_kg - self.last_kg)
        self.last_kg = tank_kg
        self.count += 1
        if measured_kg is not None:
            self.sums_kg = (*self.sums_kg[1 - READINGS :], tank_kg + measured_kg)
        if self.count == len(self.sums_kg):
            self.first_kg = self.sum_kg
        elif self.count == 1:
            self.first_kg = tank_kg

    @property
    def sum_kg(self) -> float | None:
        return median(self.sums_kg) if self.sums_kg else None

    @property
    def sd_kg(self) -> float:
        return difference_sd_kg(self.last_kg or 0, self.step_kg)

    def shows_uplift(self, tank_kg: float, measured_kg: float) -> bool:
        before_kg = self.sum_kg
        rise_kg = tank_kg + measured_kg - (inf if before_kg is None else before_kg)
        return rise_kg > max(_UPLIFT_KG, _UPLIFT_SHARE * tank_kg)

    def should_have_moved(self, burnt_kg: float) -> bool:
        return burnt_kg > max(_STUCK_KG, _STUCK_STEPS * min(self.step_kg, _UNKNOWN_STEP_KG))
