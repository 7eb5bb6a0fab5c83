"""The flight dynamics: the only JSBSim code.

The runway points north from the origin, and `trajectory` turns it to its real place.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from flarewatch.errors import FlarewatchError
from flarewatch.simulation.aircraft_definition import rigged_definition
from flarewatch.simulation.scenario import Scenario
from flarewatch.simulation.units import FPS_PER_KT

try:
    import jsbsim
except ImportError:
    raise FlarewatchError("simulation needs JSBSim: pip install 'flarewatch[train]'") from None

# Where the unloaded main wheels are, from the centre of gravity.
WHEELS_AFT_FT = 2.6
WHEELS_BELOW_FT = 3.8
WHEELS_OUT_FT = 8.33

REVERSER_RAD = 2.0
TICK_HZ = 16
"""How often the controls move."""


class TrueState(NamedTuple):
    """The true state at one instant."""

    t_s: float
    centre_height_ft: float
    along_fps: float
    across_fps: float
    climb_fps: float
    cas_kt: float
    tas_fps: float
    mach: float
    pressure_psf: float
    alpha_rad: float
    pitch_rad: float
    roll_rad: float
    yaw_rad: float
    roll_rps: float
    pitch_rps: float
    yaw_rps: float
    pitch_rps2: float
    normal_g: float
    longitudinal_g: float
    lateral_g: float
    nose_stroke_ft: float
    left_stroke_ft: float
    right_stroke_ft: float
    flap: float
    gear: float
    spoilers: float
    brakes: float
    n1_pct: float
    fuel_flow_pps: float
    fuel_lb: float
    temperature_r: float
    wind_along_fps: float
    wind_across_fps: float

    @property
    def height_ft(self) -> float:
        """The lower main wheel's height above the runway; negative as its strut closes."""
        drop_ft = WHEELS_AFT_FT * self.pitch_rad + WHEELS_OUT_FT * abs(self.roll_rad)
        return self.centre_height_ft - WHEELS_BELOW_FT - drop_ft

    @property
    def on_main_gear(self) -> bool:
        return self.left_stroke_ft > 0 or self.right_stroke_ft > 0


_STATE_PROPERTIES = {
    "t_s": "simulation/sim-time-sec",
    "centre_height_ft": "position/h-agl-ft",
    "along_fps": "velocities/v-north-fps",
    "across_fps": "velocities/v-east-fps",
    "climb_fps": "velocities/h-dot-fps",
    "cas_kt": "velocities/vc-kts",
    "tas_fps": "velocities/vt-fps",
    "mach": "velocities/mach",
    "pressure_psf": "aero/qbar-psf",
    "alpha_rad": "aero/alpha-rad",
    "pitch_rad": "attitude/theta-rad",
    "roll_rad": "attitude/phi-rad",
    "yaw_rad": "attitude/psi-rad",
    "roll_rps": "velocities/p-rad_sec",
    "pitch_rps": "velocities/q-rad_sec",
    "yaw_rps": "velocities/r-rad_sec",
    "pitch_rps2": "accelerations/qdot-rad_sec2",
    "normal_g": "accelerations/Nz",
    "longitudinal_g": "accelerations/Nx",
    "lateral_g": "accelerations/Ny",
    "nose_stroke_ft": "gear/unit[0]/compression-ft",
    "left_stroke_ft": "gear/unit[1]/compression-ft",
    "right_stroke_ft": "gear/unit[2]/compression-ft",
    "flap": "fcs/flap-pos-norm",
    "gear": "gear/gear-pos-norm",
    "spoilers": "fcs/spoiler-pos-norm",
    "brakes": "fcs/left-brake-cmd-norm",
    "n1_pct": "propulsion/engine[0]/n1",
    "fuel_flow_pps": "propulsion/engine[0]/fuel-flow-rate-pps",
    "fuel_lb": "propulsion/total-fuel-lbs",
    "temperature_r": "atmosphere/T-R",
    "wind_along_fps": "atmosphere/wind-north-fps",
    "wind_across_fps": "atmosphere/wind-east-fps",
}


@dataclass(slots=True)
class Controls:
    """Each from 0, or -1, to 1."""

    flap: float
    gear: float
    throttle: float = 0.45
    elevator: float = 0.0
    aileron: float = 0.0
    rudder: float = 0.0
    steering: float = 0.0
    airbrake: float = 0.0
    spoilers: float = 0.0
    brakes: float = 0.0
    reverser_rad: float = 0.0


_CONTROL_PROPERTIES = (
    ("flap", "fcs/flap-cmd-norm"),
    ("gear", "gear/gear-cmd-norm"),
    ("throttle", "fcs/throttle-cmd-norm[0]"),
    ("throttle", "fcs/throttle-cmd-norm[1]"),
    ("elevator", "fcs/elevator-cmd-norm"),
    ("aileron", "fcs/aileron-cmd-norm"),
    ("rudder", "fcs/rudder-cmd-norm"),
    ("steering", "fcs/steer-cmd-norm"),
    ("airbrake", "fcs/speedbrake-cmd-norm"),
    ("spoilers", "fcs/spoiler-cmd-norm"),
    ("brakes", "fcs/left-brake-cmd-norm"),
    ("brakes", "fcs/right-brake-cmd-norm"),
    ("reverser_rad", "propulsion/engine[0]/reverser-angle-rad"),
    ("reverser_rad", "propulsion/engine[1]/reverser-angle-rad"),
)


class FlightDynamics:
    """One JSBSim instance, used for one flight so that none inherits another's state."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._fdm = _load(scenario)
        self._readers = [
            self._node(_STATE_PROPERTIES[f]).get_double_value for f in TrueState._fields
        ]
        self._writers = [
            (control, self._node(path).set_double_value) for control, path in _CONTROL_PROPERTIES
        ]
        self._wind_writers = [
            self._node(f"atmosphere/wind-{axis}-fps").set_double_value
            for axis in ("north", "east", "down")
        ]

    def _node(self, path: str) -> jsbsim.FGPropertyNode:
        node = self._fdm.get_property_manager().get_node(path)
        if node is None:
            raise LookupError(f"JSBSim has no property {path}")
        return node

    def start(
        self, height_ft: float, cas_kt: float, wind_fps: tuple[float, ...], controls: Controls
    ) -> None:
        """Put the aircraft on the glidepath, crabbed into the wind, with its engines running."""
        fdm, scenario = self._fdm, self._scenario
        fdm["atmosphere/delta-T"] = scenario.weather.above_standard_c * 1.8
        fdm["ic/terrain-elevation-ft"] = scenario.runway.elevation_ft
        fdm["ic/h-agl-ft"] = height_ft
        fdm["ic/vc-kts"] = cas_kt
        tas_fps = fdm["ic/vt-kts"] * FPS_PER_KT
        crab_rad = math.asin(-wind_fps[1] / tas_fps)
        along_fps = tas_fps * math.cos(crab_rad) + wind_fps[0]
        fdm["ic/theta-deg"] = scenario.approach_pitch_deg
        fdm["ic/psi-true-rad"] = crab_rad
        fdm["ic/vn-fps"] = along_fps
        fdm["ic/ve-fps"] = 0
        fdm["ic/vd-fps"] = along_fps * math.tan(math.radians(scenario.glidepath_deg))
        fdm["fcs/flap-pos-norm"] = controls.flap
        fdm["gear/gear-pos-norm"] = controls.gear
        self.command(controls, wind_fps)
        fdm.run_ic()
        fdm["propulsion/set-running"] = -1

    def command(self, controls: Controls, wind_fps: tuple[float, ...]) -> None:
        for control, write in self._writers:
            write(getattr(controls, control))
        for write, component_fps in zip(self._wind_writers, wind_fps, strict=True):
            write(component_fps)

    def advance(self, step_s: float, steps: int = 1) -> TrueState:
        self._fdm.set_dt(step_s)
        for _ in range(steps):
            self._fdm.run()
        return TrueState._make([read() for read in self._readers])


def _load(scenario: Scenario) -> jsbsim.FGFDMExec:
    # The base logger drops everything. The default one prints on standard output.
    jsbsim.set_logger(jsbsim.FGLogger())
    root = Path(jsbsim.get_default_root_dir())
    fdm = jsbsim.FGFDMExec(str(root))
    # Flaps and gear keep the step that was set at loading, so they run fast in finer steps.
    fdm.set_dt(1 / TICK_HZ)
    with TemporaryDirectory(prefix="flarewatch-") as folder:
        definition = rigged_definition(root / "aircraft" / "737" / "737.xml", scenario)
        (Path(folder) / "737.xml").write_bytes(definition)
        fdm.set_aircraft_path(folder)
        if not fdm.load_model("737", add_model_to_path=False):
            raise FlarewatchError(f"JSBSim {jsbsim.__version__} could not load its 737")
    return fdm
