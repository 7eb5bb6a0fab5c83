"""The flight dynamics: the only JSBSim code.

The runway points north from the origin, and `trajectory` turns it to its real place.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple, get_type_hints

from flarewatch.errors import FlarewatchError
from flarewatch.simulation.aircraft_definition import aircraft_definition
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
    """The aircraft's true state at one instant. Each field names its JSBSim property."""

    t_s: Annotated[float, "simulation/sim-time-sec"]
    centre_height_ft: Annotated[float, "position/h-agl-ft"]
    along_fps: Annotated[float, "velocities/v-north-fps"]
    across_fps: Annotated[float, "velocities/v-east-fps"]
    climb_fps: Annotated[float, "velocities/h-dot-fps"]
    cas_kt: Annotated[float, "velocities/vc-kts"]
    tas_fps: Annotated[float, "velocities/vt-fps"]
    mach: Annotated[float, "velocities/mach"]
    pressure_psf: Annotated[float, "aero/qbar-psf"]
    alpha_rad: Annotated[float, "aero/alpha-rad"]
    pitch_rad: Annotated[float, "attitude/theta-rad"]
    roll_rad: Annotated[float, "attitude/phi-rad"]
    yaw_rad: Annotated[float, "attitude/psi-rad"]
    roll_rps: Annotated[float, "velocities/p-rad_sec"]
    pitch_rps: Annotated[float, "velocities/q-rad_sec"]
    yaw_rps: Annotated[float, "velocities/r-rad_sec"]
    pitch_rps2: Annotated[float, "accelerations/qdot-rad_sec2"]
    normal_g: Annotated[float, "accelerations/Nz"]
    longitudinal_g: Annotated[float, "accelerations/Nx"]
    lateral_g: Annotated[float, "accelerations/Ny"]
    nose_stroke_ft: Annotated[float, "gear/unit[0]/compression-ft"]
    left_stroke_ft: Annotated[float, "gear/unit[1]/compression-ft"]
    right_stroke_ft: Annotated[float, "gear/unit[2]/compression-ft"]
    flap: Annotated[float, "fcs/flap-pos-norm"]
    gear: Annotated[float, "gear/gear-pos-norm"]
    spoilers: Annotated[float, "fcs/spoiler-pos-norm"]
    brakes: Annotated[float, "fcs/left-brake-cmd-norm"]
    n1_pct: Annotated[float, "propulsion/engine[0]/n1"]
    fuel_flow_pps: Annotated[float, "propulsion/engine[0]/fuel-flow-rate-pps"]
    fuel_lb: Annotated[float, "propulsion/total-fuel-lbs"]
    temperature_r: Annotated[float, "atmosphere/T-R"]
    wind_along_fps: Annotated[float, "atmosphere/wind-north-fps"]
    wind_across_fps: Annotated[float, "atmosphere/wind-east-fps"]

    @property
    def height_ft(self) -> float:
        """The lower main wheel's height above the runway; negative as its strut compresses."""
        drop_ft = WHEELS_AFT_FT * self.pitch_rad + WHEELS_OUT_FT * abs(self.roll_rad)
        return self.centre_height_ft - WHEELS_BELOW_FT - drop_ft

    @property
    def on_main_gear(self) -> bool:
        return self.left_stroke_ft > 0 or self.right_stroke_ft > 0


@dataclass(slots=True)
class Controls:
    """The control positions, from 0 or -1 to 1. Each names the JSBSim properties that it sets."""

    flap: Annotated[float, "fcs/flap-cmd-norm"]
    gear: Annotated[float, "gear/gear-cmd-norm"]
    throttle: Annotated[float, "fcs/throttle-cmd-norm[0]", "fcs/throttle-cmd-norm[1]"] = 0.45
    elevator: Annotated[float, "fcs/elevator-cmd-norm"] = 0.0
    aileron: Annotated[float, "fcs/aileron-cmd-norm"] = 0.0
    rudder: Annotated[float, "fcs/rudder-cmd-norm"] = 0.0
    steering: Annotated[float, "fcs/steer-cmd-norm"] = 0.0
    airbrake: Annotated[float, "fcs/speedbrake-cmd-norm"] = 0.0
    spoilers: Annotated[float, "fcs/spoiler-cmd-norm"] = 0.0
    brakes: Annotated[float, "fcs/left-brake-cmd-norm", "fcs/right-brake-cmd-norm"] = 0.0
    reverser_rad: Annotated[
        float, "propulsion/engine[0]/reverser-angle-rad", "propulsion/engine[1]/reverser-angle-rad"
    ] = 0.0


def _properties(owner: type) -> list[tuple[str, str]]:
    """Return each field of a class, paired with each JSBSim property in its annotation."""
    hints = get_type_hints(owner, include_extras=True)
    return [(name, path) for name, hint in hints.items() for path in hint.__metadata__]


class FlightDynamics:
    """One JSBSim instance, used for one flight so that none inherits another's state."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._fdm = _load(scenario)
        self._readers = [self._node(path).get_double_value for _, path in _properties(TrueState)]
        self._writers = [
            (control, self._node(path).set_double_value) for control, path in _properties(Controls)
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
        definition = aircraft_definition(root / "aircraft" / "737" / "737.xml", scenario)
        (Path(folder) / "737.xml").write_bytes(definition)
        fdm.set_aircraft_path(folder)
        if not fdm.load_model("737", add_model_to_path=False):
            raise FlarewatchError(f"JSBSim {jsbsim.__version__} could not load its 737")
    return fdm
