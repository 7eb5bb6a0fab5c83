"""The fuel-flow channel: its running total, and the operating points seen while it is out."""

from math import log

from msgspec import field

from flarewatch.features.fuel.in_flight import priors
from flarewatch.features.fuel.in_flight.channels import (
    NEVER_T,
    SHORTEST_GAP_S,
    SLOWEST_S,
    FuelChannel,
    Outage,
    ReadResult,
)
from flarewatch.features.fuel.in_flight.gap_model import GapTotals
from flarewatch.features.fuel.in_flight.points import FLYING, OperatingPoint
from flarewatch.records.parameters import PARAMETERS

OFF_KGH = 20.0
"""No running engine burns less."""
STEADY_S = 20
"""A reading that has stood still this long is watched, and not learnt from."""
_MAX_KGH = float(PARAMETERS["fuel_flow_kgh"].high)
_RUNNING_PCT = 18.0
_TOWED_KT = 25.0
# A gap is followed every second for so long, and then, or with no N1, every few seconds.
_DENSE_S, _SPARSE_S = 900, 7
# How far the prior's log flow must move under a steady reading to show that it is stuck. At idle
# the fuel control may really hold its minimum flow while N1 wanders.
_STUCK = {"power": 0.1, "idle": 0.3, "path": 0.7}
_IDLE_PCT = 45
_STUCK_CLIMB_FT = 2_000
_UNMOVED = 0.02
_JITTER = 0.03
_FLOW_BY_N1 = 2.5
"""Flow goes roughly as this power of N1."""
# A leap by this ratio is impossible, if the prior misses it by as much. The flight path says less.
_LEAP, _LEAP_WITHOUT_N1 = 2.5, 6.0
_MOST_IDLE_KGH, _GROUND_IDLE_PCT = 10_000, 35
_NEW_SCALE_S = 600
"""A flow that goes on moving this long after a leap is believed: the earlier one may be wrong."""


class FlowChannel(FuelChannel, gc=False):
    """The fuel-flow channel, which integrates the flow and finds impossible or frozen readings."""

    total: float = 0.0
    """Sound flow times seconds, up to `since_t` or the start of the outage."""
    most_kgh: float = _MAX_KGH
    resumed_t: int = 0
    """When frames last came again after a break."""
    has_jitter: bool = field(default=False, name="has_wavered")
    """Whether it has made small changes, as a sensor does. If not, it is coarse or computed."""
    known: tuple[OperatingPoint, float] | None = None
    """A recent operating point, with the flow that was read at it."""

    def restart(self, t: int) -> None:
        super().restart(t)
        self.total, self.most_kgh = 0.0, _MAX_KGH

    def measured_kg(self, t: int) -> float:
        """The fuel measured by `t`. Until an outage proves a gap, the last reading holds."""
        outage = self.outage
        if outage is None:
            return (self.total + max(self.reading, 0) * (t - self.since_t)) / 3600
        is_held = self.is_fitted and t < outage.gap_t
        return (self.total + (self.sound * (t - outage.start_t) if is_held else 0)) / 3600

    def is_fresh(self, t: int) -> bool:
        return self.outage is None and self.reading > OFF_KGH and t - self.since_t < STEADY_S

    def is_truly_steady(self, t: int) -> bool:
        """Whether it has held for over any slow channel's period, with the engines steady."""
        outage = self.outage
        if outage is None or outage.gap_t != NEVER_T or t - outage.start_t <= SLOWEST_S:
            return False
        return 0 <= outage.highest - outage.lowest < _UNMOVED

    def lift_off(self, t: int) -> None:
        """Bound the flow for the rest of the flight by that at take-off power."""
        if self.is_fresh(t):
            self.most_kgh = min(3 * self.reading, _MAX_KGH)

    def take(self, t: int, flow_kgh: float, point: OperatingPoint) -> ReadResult:
        """Like `read`, but an outage too short to be a gap is bridged, and not returned."""
        is_running = point.leg == FLYING or point.n1_pct > _RUNNING_PCT
        least_kgh = OFF_KGH if is_running or point.groundspeed_kt > _TOWED_KT else 0
        is_valid = least_kgh <= flow_kgh <= self.most_kgh
        if is_valid and flow_kgh > OFF_KGH:
            is_valid = self._is_plausible(t, flow_kgh, point)
        if self.outage is None:
            if flow_kgh == self.reading and is_valid:
                self.sound = flow_kgh
                return flow_kgh, None
            self.total = 3600 * self.measured_kg(t)
        before_kgh, ended = self.read(t, flow_kgh, is_valid, 0.0)
        if self.outage and self.since_t < self.outage.start_t == t:
            # The engines have started under a reading of nothing, which may only be a slow one.
            self.outage.gap_t = t + SLOWEST_S + SHORTEST_GAP_S
        if ended is None:
            return before_kgh, None
        if t >= ended.gap_t:
            if ended.totals and t > ended.totalled_t:
                ended.totals.add(point, point, t - ended.totalled_t)
            return before_kgh, ended
        after_kgh = flow_kgh if is_valid and ended.cause != "frozen" else before_kgh
        mean_kgh = (before_kgh + after_kgh) / 2 if before_kgh == before_kgh else after_kgh
        self.total += mean_kgh * (t - ended.start_t)
        return before_kgh, None

    def _is_plausible(self, t: int, flow_kgh: float, point: OperatingPoint) -> bool:
        """Whether the engines could have come to this flow from the last sound one."""
        outage, is_new = self.outage, flow_kgh != self.reading
        last_kgh = self.sound if outage else self.reading
        step = flow_kgh / last_kgh if last_kgh > OFF_KGH else 1.0
        self.has_jitter |= 0 < abs(step - 1) < _JITTER
        was_refused = outage is not None and outage.cause != "frozen" and self.reading > OFF_KGH
        if was_refused and not is_new:
            return False
        if point.t != t:
            return True
        if flow_kgh > _MOST_IDLE_KGH and point.n1_pct < _GROUND_IDLE_PCT:
            return False
        is_doubted = not 1 / _LEAP < step < _LEAP
        if outage and was_refused:
            is_doubted = t - outage.start_t <= _NEW_SCALE_S
        if is_doubted and self.known and _is_leap(step, flow_kgh, point, *self.known):
            return False
        if is_new or self.is_truly_steady(t):
            self.known = point, flow_kgh
        return True

    def watch_if_steady(self, t: int, point: OperatingPoint) -> None:
        if self.outage is None and self.reading > OFF_KGH and t - self.since_t >= STEADY_S:
            self.total += self.reading
            start_t = self.since_t + 1
            self.outage = Outage("frozen", start_t, NEVER_T, 0.0, GapTotals(), start_t)
            self.extend_outage(point, point)

    def extend_outage(self, before: OperatingPoint, point: OperatingPoint) -> None:
        """Count the time up to a new point towards the outage."""
        outage = self.outage
        if outage is None or outage.totals is None:
            return
        if not self.is_fitted and point.t - outage.start_t > _DENSE_S:
            outage.totals = None
            return
        if point.t > outage.totalled_t:
            outage.totals.add(before, point, point.t - outage.totalled_t, point.t == self.resumed_t)
            outage.totalled_t = point.t
        if outage.gap_t == NEVER_T and self._has_moved(outage, point):
            # A slow channel may be given as its last value repeated, and two may be the same.
            readings = 2 if self.held_s > SLOWEST_S - SHORTEST_GAP_S else 1
            # It is also given a few seconds to follow the engines.
            outage.gap_t = max(outage.start_t + readings * SLOWEST_S, point.t) + SHORTEST_GAP_S

    def plan(self, t: int, point: OperatingPoint) -> int:
        """Set the readings that need no attention. Returns when it next needs a point."""
        outage = self.outage
        is_plain = outage is None and self.reading >= OFF_KGH
        self.low = max(OFF_KGH, self.reading / _LEAP)
        self.high = min(self.most_kgh, self.reading * _LEAP) if is_plain else 0.0
        if outage is None or not self.is_fitted:
            return NEVER_T
        if outage.gap_t == NEVER_T:
            # The longer that all has been steady, the less likely it is to change.
            return t + min(max((t - outage.start_t) // 8, _SPARSE_S), SLOWEST_S)
        is_dense = point.n1_pct > 0 and t - outage.start_t < _DENSE_S
        expected_t = outage.start_t + self.period_s * (outage.cause != "frozen")
        return max(t + (1 if is_dense else _SPARSE_S), expected_t)

    def _has_moved(self, outage: Outage, point: OperatingPoint) -> bool:
        """Whether the engines' work has clearly changed while the flow held, so it is frozen.

        One that has only ever stepped need not follow the air, so N1 alone can show it stuck.
        """
        has_n1 = point.n1_pct == point.n1_pct
        is_stepped = not self.has_jitter and (has_n1 or self.since_t > self.sound_t)
        if has_n1 or not point.n1_t:
            if is_stepped:
                expected = _FLOW_BY_N1 * log(point.n1_pct + 1) if has_n1 else 0.0
            else:
                expected = _expected(priors.ENGINE if has_n1 else priors.PATH, point)
            outage.lowest = min(outage.lowest, expected)
            outage.highest = max(outage.highest, expected)
        outage.lowest_ft = min(outage.lowest_ft, point.altitude_ft)
        limit = _STUCK["path" if not has_n1 else "idle" if point.n1_pct < _IDLE_PCT else "power"]
        has_climbed = not is_stepped and point.altitude_ft - outage.lowest_ft > _STUCK_CLIMB_FT
        return has_climbed or outage.highest - outage.lowest > limit


def _is_leap(
    step: float, flow_kgh: float, point: OperatingPoint, known: OperatingPoint, known_kgh: float
) -> bool:
    """Whether the flow has jumped further than the engine prior can explain.

    On the ground, engines are shut down one by one, and start before their fans show it.
    """
    has_n1 = point.n1_pct > _RUNNING_PCT and known.n1_pct > _RUNNING_PCT
    is_flying = point.leg == FLYING
    prior = priors.ENGINE if has_n1 else priors.PATH
    missed = log(flow_kgh / known_kgh) - _expected(prior, point) + _expected(prior, known)
    if has_n1:
        return (abs(missed) if is_flying else missed) > log(_LEAP)
    is_both = min(abs(log(step)), abs(missed)) > log(_LEAP_WITHOUT_N1)
    return is_both and is_flying and known.leg == FLYING


def _expected(prior: priors.Prior, point: OperatingPoint) -> float:
    return priors.log_flow(prior, prior.basis(point))
