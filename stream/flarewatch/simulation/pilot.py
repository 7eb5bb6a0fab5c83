"""The pilot model, which flies one scenario: approach, flare, then roll-out or climb.

Elevator and throttle are moved by increments, towards the acceleration that is wanted. That trims
the aircraft at any weight, speed and flap setting with one set of gains.
"""

import math

from numpy.random import Generator

from flarewatch.simulation.aircraft import REVERSER_RAD, TICK_HZ, Controls, TrueState
from flarewatch.simulation.aircraft_definition import LIFT_PER_RAD, WING_AREA_FT2
from flarewatch.simulation.kinds import Ending
from flarewatch.simulation.noise import smooth_noise
from flarewatch.simulation.scenario import Scenario
from flarewatch.simulation.units import GRAVITY_FPS2, LB_PER_KG

APPROACH_FLAP = 0.625
APPROACH_FLAP_EXTRA_KT = 16.0
ANTICIPATION = 0.7
"""The share of the lift lost with speed that the pilot makes up before feeling it."""
FLOAT_FT = 5.0
CLIMB_FPS = 32.0
WING_DROP_S = 4.0
SPOILER_TRAVEL_S = 1.4
AIRBRAKE_TRAVEL_S = 4.0
LEVEL_RAD = math.radians(0.5)
"""Any flatter at contact, and the nose wheel would touch first."""
STICK_SHAKER_RAD = math.radians(14)
PITCH_RPS2_PER_PSF = 0.0032
"""Pitch acceleration from full elevator, for each unit of dynamic pressure."""


def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def _speed_gain_g(state: TrueState) -> float:
    """Return the acceleration along the flight path."""
    return state.longitudinal_g - state.normal_g * state.alpha_rad - state.climb_fps / state.tas_fps


class Pilot:
    """The controller that reads the state at each tick and moves `controls`."""

    def __init__(self, scenario: Scenario, rng: Generator, ticks: int) -> None:
        self._scenario = scenario
        self._technique = technique = scenario.technique
        late = math.isfinite(technique.configure_ft)
        self.controls = Controls(flap=APPROACH_FLAP if late else 1.0, gear=0.0 if late else 1.0)
        self.climbing = False
        path_wander_fps = smooth_noise(rng, ticks, 3 * TICK_HZ) * technique.path_wander_fps
        self._path_wander_fps = path_wander_fps.tolist()
        bank_wander_deg = smooth_noise(rng, ticks, TICK_HZ) * technique.bank_wander_deg
        self._bank_wander_deg = bank_wander_deg.tolist()
        self._slope = math.tan(math.radians(scenario.glidepath_deg))
        self._path_ft: float | None = None
        self._off_centre_ft = 0.0
        self._idle = False
        self._floated_s = 0.0
        self._wing_drop_s = 0.0
        self._contact: TrueState | None = None
        self._rolled_s = 0.0

    def target_cas_kt(self, height_ft: float, flap: float) -> float:
        technique = self._technique
        error_kt = technique.speed_error_kt if height_ft < technique.speed_error_below_ft else 0.0
        flap_kt = APPROACH_FLAP_EXTRA_KT * (1 - flap) / (1 - APPROACH_FLAP)
        return self._scenario.vref_kt + technique.over_vref_kt + error_kt + flap_kt

    def fly(self, tick: int, state: TrueState) -> None:
        height_ft = state.height_ft
        if self._contact is None and state.on_main_gear:
            self._contact = state
        self.climbing = self.climbing or self._decides_to_climb(state, height_ft)
        if self.climbing:
            self._climb(state, height_ft)
        elif self._contact is None:
            self._approach(tick, state, height_ft)
        else:
            self._roll_out(state, self._contact)
        self._steer(tick, state, height_ft)

    def _decides_to_climb(self, state: TrueState, height_ft: float) -> bool:
        if self._scenario.ending is Ending.GO_AROUND:
            return height_ft < self._technique.go_around_ft
        if self._scenario.ending is Ending.TOUCH_AND_GO and self._contact is not None:
            return state.t_s - self._contact.t_s > self._technique.ground_roll_s
        return False

    def _approach(self, tick: int, state: TrueState, height_ft: float) -> None:
        technique, controls = self._technique, self.controls
        if height_ft < technique.configure_ft:
            controls.flap = controls.gear = 1.0
        if self._scenario.airframe.airbrake and height_ft < 100:
            controls.airbrake = min(1.0, controls.airbrake + 1 / AIRBRAKE_TRAVEL_S / TICK_HZ)
        if height_ft > technique.flare_ft:
            self._hold_climb(state, self._path_climb_fps(tick, state, height_ft))
        else:
            self._flare(state, height_ft)
        too_flat = height_ft < FLOAT_FT and state.pitch_rad < 2 * LEVEL_RAD
        self._idle = self._idle or too_flat or height_ft < technique.idle_ft
        if not self._idle:
            self._hold_speed(state, self.target_cas_kt(height_ft, state.flap))
        else:
            # Thrust left on is what makes an aircraft float.
            least = 0.5 if self._floated_s < technique.float_s - 2 else 0.0
            controls.throttle = max(least, controls.throttle - 0.3 / TICK_HZ)

    def _path_climb_fps(self, tick: int, state: TrueState, height_ft: float) -> float:
        technique = self._technique
        path_fps = -state.along_fps * self._slope
        if technique.dive_to_ft < height_ft < technique.dive_from_ft:
            self._path_ft = None
            return -technique.dive_fpm / 60
        self._path_ft = (height_ft if self._path_ft is None else self._path_ft) + path_fps / TICK_HZ
        correction_fps = _clip(0.12 * (self._path_ft - height_ft), -3, 3)
        return float(path_fps + correction_fps + self._path_wander_fps[tick])

    def _flare(self, state: TrueState, height_ft: float) -> None:
        """Sink in proportion to height, down to the rate that is meant for contact."""
        technique = self._technique
        if height_ft < 2 * FLOAT_FT and self._floated_s < technique.float_s:
            self._floated_s += 1 / TICK_HZ
            self._hold_climb(state, 0.4 * (FLOAT_FT - height_ft), -0.4 * state.climb_fps)
            return
        excess_fps = max(state.along_fps * self._slope - technique.contact_sink_fps, 0.0)
        per_s = excess_fps / technique.flare_ft
        climb_fps = -technique.contact_sink_fps - per_s * height_ft
        self._hold_climb(state, climb_fps, -per_s * state.climb_fps)

    def _roll_out(self, state: TrueState, contact: TrueState) -> None:
        technique, controls = self._technique, self.controls
        since_s = state.t_s - contact.t_s
        self._rolled_s += state.on_main_gear / TICK_HZ
        stopping = self._scenario.ending is Ending.FULL_STOP
        if since_s > technique.spoiler_delay_s:
            controls.throttle = 0.0
            if stopping and (state.on_main_gear or controls.spoilers):
                controls.spoilers = min(1.0, controls.spoilers + 1 / SPOILER_TRAVEL_S / TICK_HZ)
        if technique.pull_after_contact_deg and since_s < (2.5 if controls.spoilers else 1.5):
            pull_rad = math.radians(technique.pull_after_contact_deg)
            self._hold_pitch(state, contact.pitch_rad + pull_rad)
        elif state.height_ft > 0.5:
            self._hold_climb(state, -technique.contact_sink_fps)
        elif state.nose_stroke_ft > 0:
            controls.elevator *= 1 - 1 / TICK_HZ
        else:
            lowering_dps = technique.derotation_dps * min(1.0, self._rolled_s / 1.5)
            self._hold_pitch_rate(state, -math.radians(lowering_dps))
        if controls.spoilers:
            self._slow_down(state)

    def _slow_down(self, state: TrueState) -> None:
        technique, controls = self._technique, self.controls
        if not self._scenario.airframe.airbrake and self._rolled_s > 3:
            controls.reverser_rad = REVERSER_RAD
            controls.throttle = 0.75 if state.cas_kt > 70 else 0.0
        if self._rolled_s > technique.brake_delay_s:
            shortfall_g = technique.braking_g + state.longitudinal_g
            controls.brakes = _clip(controls.brakes + 1.5 * shortfall_g / TICK_HZ, 0.02, 1)

    def _climb(self, state: TrueState, height_ft: float) -> None:
        controls = self.controls
        controls.airbrake = 0.0
        if height_ft < 200:
            controls.throttle = 1.0
        else:
            self._hold_speed(state, self._scenario.vref_kt + 20)
        if height_ft > 5 or not state.on_main_gear:
            self._hold_climb(state, CLIMB_FPS)
        elif state.cas_kt > self._scenario.vref_kt:
            self._hold_pitch(state, math.radians(8))
        if height_ft > 100 and state.climb_fps > 10:
            controls.gear = 0.0

    def _hold_speed(self, state: TrueState, cas_kt: float) -> None:
        wanted_g = _clip(0.006 * (cas_kt - state.cas_kt), -0.08, 0.08)
        throttle = self.controls.throttle + 2.0 * (wanted_g - _speed_gain_g(state)) / TICK_HZ
        self.controls.throttle = _clip(throttle, 0, 1)

    def _hold_climb(self, state: TrueState, climb_fps: float, lead_fps2: float = 0.0) -> None:
        wanted_fps2 = _clip(0.55 * (climb_fps - state.climb_fps) + lead_fps2, -6, 9)
        upward_g = state.normal_g * math.cos(state.roll_rad) * math.cos(state.pitch_rad)
        upward_g += state.longitudinal_g * state.pitch_rad
        lift_lb_per_rad = state.pressure_psf * WING_AREA_FT2 * LIFT_PER_RAD
        g_per_rad = lift_lb_per_rad / (self._scenario.weight_kg * LB_PER_KG)
        alpha_change_rad = (1 + wanted_fps2 / GRAVITY_FPS2 - upward_g) / g_per_rad
        alpha_change_rad = min(alpha_change_rad, STICK_SHAKER_RAD - state.alpha_rad)
        # As speed bleeds off, the nose must keep rising to hold the same lift.
        bleed_fps2 = -2 * GRAVITY_FPS2 * _speed_gain_g(state) / g_per_rad
        turn_rps = (wanted_fps2 + ANTICIPATION * bleed_fps2) / state.tas_fps
        floor_rad = LEVEL_RAD - math.radians(max(state.height_ft - 2, 0) / 2)
        floor_rps = 1.5 * (floor_rad - state.pitch_rad)
        self._hold_pitch_rate(state, max(1.2 * alpha_change_rad + turn_rps, floor_rps))

    def _hold_pitch(self, state: TrueState, pitch_rad: float) -> None:
        self._hold_pitch_rate(state, min(1.5 * (pitch_rad - state.pitch_rad), math.radians(3.5)))

    def _hold_pitch_rate(self, state: TrueState, pitch_rps: float) -> None:
        limit_deg = self._scenario.airframe.tail_strike_deg - self._technique.pitch_margin_deg
        limit_rad = math.radians(limit_deg + max(state.height_ft - 5, 0) / 4)
        pitch_rps = min(pitch_rps, 1.5 * (limit_rad - state.pitch_rad))
        shortfall_rps2 = 3.5 * (pitch_rps - state.pitch_rps) - state.pitch_rps2
        pull = 0.6 * shortfall_rps2 / (PITCH_RPS2_PER_PSF * state.pressure_psf)
        self.controls.elevator = _clip(self.controls.elevator - _clip(pull, -0.15, 0.15), -1, 1)

    def _steer(self, tick: int, state: TrueState, height_ft: float) -> None:
        controls = self.controls
        self._off_centre_ft += state.across_fps / TICK_HZ
        drift = 0.02 * self._off_centre_ft + 0.35 * state.across_fps
        yaw_rad = math.remainder(state.yaw_rad, math.tau)
        if self._contact is not None and height_ft < 15:
            bank_deg = 0.0
            controls.rudder = _clip(6 * yaw_rad + 6 * state.yaw_rps + 0.02 * drift, -1, 1)
            controls.steering = -0.1 * controls.rudder
        else:
            care = min(1.0, 0.6 + height_ft / 150)
            bank_deg = care * (_clip(-drift, -4, 4) + self._bank_wander_deg[tick])
            decrab = 4 * self._technique.decrab_share * yaw_rad + 3 * state.yaw_rps
            controls.rudder = _clip(decrab, -1, 1) if height_ft < 12 else 2 * state.yaw_rps
        bank_rad = math.radians(bank_deg + self._wing_drop_deg(height_ft))
        controls.aileron = _clip(7 * (bank_rad - state.roll_rad) - 3.5 * state.roll_rps, -1, 1)

    def _wing_drop_deg(self, height_ft: float) -> float:
        if height_ft > self._technique.wing_drop_ft or self._wing_drop_s > WING_DROP_S:
            return 0.0
        self._wing_drop_s += 1 / TICK_HZ
        return self._technique.wing_drop_deg * math.sin(math.pi * self._wing_drop_s / WING_DROP_S)
