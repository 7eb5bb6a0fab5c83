"""Follows a track's fuel channels, frame by frame, and divides them into flights.

A frame whose readings are as expected costs a few comparisons. The meter attends to one only when
a channel fails or recovers, when the flight changes stage, and about once a minute.
"""

import msgspec

from flarewatch.features.fuel.in_flight.channels import ABSENT, SHORTEST_GAP_S, Gauge, first_sample
from flarewatch.features.fuel.in_flight.flight_state import FlightFuelState
from flarewatch.features.fuel.in_flight.flow import OFF_KGH, STEADY_S, Flow
from flarewatch.features.fuel.in_flight.points import (
    FLYING,
    TAXI_IN,
    TAXI_OUT,
    OperatingPoint,
    next_point,
)
from flarewatch.features.fuel.in_flight.summaries import FuelSummary
from flarewatch.features.fuel.in_flight.tanks import limits_kg
from flarewatch.flight.phases import FlightStage, PhaseTracker
from flarewatch.records.frames import FrameHeader, NumericSamples

_OFF_PCT = 4.0
_STOPPED_KT, _TAXI_KT = 5.0, 30.0
_PARKED_S = 600
_TAXI_IN_S = 2_700
# A lift-off that is found this soon after a break in the frames happened within it.
_TAKEOFF_S = 6
_TURN_S = 120
_REPORT_S = 300


class FuelTracker(msgspec.Struct, gc=False):
    flow: Flow = msgspec.field(default_factory=Flow)
    tank: Gauge = msgspec.field(default_factory=Gauge)
    due_t: int = 0
    """It attends to the frame of this second, whatever that reads."""
    sample_t: int = 0
    report_t: int = 0
    sortie: FlightFuelState | None = None
    stage: FlightStage = "unknown"
    stage_t: int = 0
    point: OperatingPoint = msgspec.field(default_factory=OperatingPoint)
    weight_kg: NumericSamples = None
    """The last that the track has glanced at."""
    accounts: list[FuelSummary] = []
    """For the track to hand on."""

    def take(self, t: int, header: FrameHeader, data: bytes) -> bool:
        """Take the next frame. Returns True if there are accounts to hand on."""
        flow_kgh, tank_kg = header.fuel_flow_kgh, header.fuel_qty_kg
        if type(flow_kgh) is list:
            flow_kgh = (flow_kgh and flow_kgh[0]) or first_sample(flow_kgh)
        elif type(flow_kgh) is not float:
            flow_kgh = ABSENT
        if type(tank_kg) is not float:
            tank_kg = ABSENT if tank_kg is None else first_sample(tank_kg)
        if t >= self.due_t:
            return self._attend(t, flow_kgh, tank_kg, data)
        flow, tank = self.flow, self.tank
        if tank_kg != tank.reading:
            if not tank.low < tank_kg < tank.high:
                return self._attend(t, flow_kgh, tank_kg, data)
            tank.reading, tank.since_t = tank_kg, t
        if flow_kgh != flow.reading:
            if not flow.low < flow_kgh < flow.high:
                return self._attend(t, flow_kgh, tank_kg, data)
            flow.total += flow.reading * (t - flow.since_t)
            flow.reading, flow.since_t = flow_kgh, t
        elif t - flow.since_t == STEADY_S:
            return self._attend(t, flow_kgh, tank_kg, data)
        return False

    def skip(self, from_t: int, to_t: int) -> None:
        """No frames came for these seconds. On the ground, the recorder may just have been off."""
        if to_t - from_t > _PARKED_S and not self._is_flying:
            self.close(from_t)
            self.flow, self.tank, self.stage, self.point = (
                Flow(),
                Gauge(),
                "unknown",
                OperatingPoint(),
            )
        elif self.sortie is not None:
            self._read(from_t, ABSENT, ABSENT, self.sortie)
            self._plan(from_t)
            if to_t - from_t >= SHORTEST_GAP_S:
                self.flow.resumed_t = self.due_t = to_t

    def enter(self, t: int, phases: PhaseTracker) -> None:
        """The stage has changed, or a take-off run has begun, with the frame about to be taken."""
        before, before_t = self.stage, self.stage_t
        self.stage, self.stage_t, self.due_t, self.sample_t = phases.stage, phases.stage_t, 0, 0
        if self.sortie and (landing_t := self.sortie.landing_t):
            is_next_run = phases.stage_t != t and t - landing_t > _TURN_S
            if is_next_run or self.stage == "air":
                self.close(t)
        sortie = self.sortie or self._open(t)
        if self.stage == "ground":
            sortie.come_down(before_t if before == "contact" else t)
        elif self.stage == "air" and sortie.up_t is None:
            sortie.up_t = t
            if before == "ground" and t - self.flow.resumed_t > _TAKEOFF_S:
                sortie.lift_off(phases.air_ground_t, t, self.flow, self.weight_kg)
            self.weight_kg = None

    def close(self, t: int) -> None:
        """End the flight before the second `t`."""
        if self.sortie is not None and self.sortie.has_flown(t):
            self._report(t, self.sortie, closes=True)
        self.sortie, self.due_t = None, 0

    @property
    def has_unpublished(self) -> bool:
        """Whether closing it now could give an account."""
        sortie = self.sortie
        if sortie is None or sortie.up_t is None:
            return False
        return self.flow.is_fitted or self.tank.is_fitted or sortie.climber is not None

    @property
    def _is_flying(self) -> bool:
        return self.stage in ("air", "contact")

    def _open(self, t: int) -> FlightFuelState:
        self.sortie, self.sample_t = FlightFuelState(t, starts_on_ground=self.stage == "ground"), 0
        self.flow.restart(t)
        self.tank.restart(t)
        return self.sortie

    def _attend(self, t: int, flow_kgh: float, tank_kg: float, data: bytes) -> bool:
        sortie, flow, before = self.sortie or self._open(t), self.flow, self.point
        is_lesson = t >= sortie.learn_t and flow_kgh > OFF_KGH
        # What a steady channel read just before it failed is the best guide to what follows.
        was_kgh = flow.reading if flow.is_fresh(t) and t - flow.sound_t > STEADY_S else None
        # Only the comings and goings of a slow channel need no point.
        is_slow = ABSENT in (flow_kgh, flow.reading) and not (was_kgh or flow.is_out(t))
        if t >= self.due_t or is_lesson or not is_slow or ABSENT < flow_kgh < OFF_KGH:
            leg = FLYING if self._is_flying else TAXI_IN if sortie.landing_t else TAXI_OUT
            self.point = next_point(before, t, data, leg)
            flow.tally(before, self.point)
        self._read(t, flow_kgh, tank_kg, sortie)
        if is_lesson and flow.is_fresh(t):
            sortie.learn(self.point, flow_kgh)
        elif was_kgh and flow.outage:
            sortie.learn(self.point, was_kgh)
        flow.doubt_if_steady(t, self.point)
        if self.stage == "ground" and self._is_between_flights(t, sortie):
            self.close(t)
            sortie = self._open(t)
        if t >= self.sample_t:
            self.sample_t = t + sortie.sample(self.point, flow, self.tank)
            sortie.has_news |= t >= self.report_t and (flow.is_out(t) or self.tank.is_out(t))
        if sortie.has_news and sortie.has_flown(t):
            self._report(t, sortie, closes=False)
        self._plan(t)
        return bool(self.accounts)

    def _read(self, t: int, flow_kgh: float, tank_kg: float, sortie: FlightFuelState) -> None:
        flow, tank = self.flow, self.tank
        before_kgh, ended = flow.take(t, flow_kgh, self.point)
        if ended:
            sortie.end_flow_gap(t, ended, is_first=before_kgh != before_kgh)
        if tank.outage is None and tank.low < tank_kg == tank.reading:
            tank.sound = tank_kg
            return
        low_kg, high_kg = limits_kg(t, tank, self._is_flying)
        measured_kg = flow.measured_kg(t)
        before_kg, ended = tank.read(t, tank_kg, low_kg < tank_kg < high_kg, measured_kg)
        if ended and t >= ended.gap_t:
            flow_kg = measured_kg if flow.is_fitted else None
            sortie.end_tank_gap(t, ended, flow_kg, before_kg - tank_kg)

    def _is_between_flights(self, t: int, sortie: FlightFuelState) -> bool:
        """The engines are off, or fuel is going in, or the aircraft landed long ago."""
        flow, tank = self.flow, self.tank
        if flow.reading < OFF_KGH if flow.outage is None else self.point.n1_pct < _OFF_PCT:
            return sortie.up_t is not None or t >= self.sample_t
        if t < self.sample_t:
            return False
        if sortie.landing_t and t - sortie.landing_t > _TAXI_IN_S:
            return True
        # With no flow to show the turnaround, an uplift must be caught even after it.
        limit_kt = _STOPPED_KT if flow.is_fitted else _TAXI_KT
        is_parked = tank.outage is None and not self.point.groundspeed_kt > limit_kt
        return is_parked and sortie.tanks.shows_uplift(tank.sound, flow.measured_kg(t))

    def _report(self, t: int, sortie: FlightFuelState, closes: bool) -> None:
        account = sortie.account(t, self.flow, self.tank, closes)
        if account.sound_s or account.gaps or account.ascent:
            self.accounts.append(account)
        sortie.has_news, self.report_t = False, t + _REPORT_S

    def _plan(self, t: int) -> None:
        """Decide which later frames need attention."""
        tank = self.tank
        self.due_t = min(self.sample_t, self.flow.plan(t, self.point))
        tank.low, tank.high = (0.0, 0.0) if tank.outage else limits_kg(t, tank, self._is_flying)
