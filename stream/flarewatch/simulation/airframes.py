"""The three classes of simulated aircraft, each tuned to land like its real counterparts.

All share the geometry and inertia of JSBSim's 737. They differ in wing lift, drag, gear and
handling, which is what a recording of a landing shows.
"""

from typing import NamedTuple


class Airframe(NamedTuple):
    """A class of aircraft. Each pair is a range from which a flight draws its own value."""

    name: str
    type: str | None
    """The `type` in its frames and events."""
    weight_kg: tuple[float, float]
    vref_kt: float
    """At the middle of the weight range."""
    approach_pitch_deg: float
    """At Vref on a 3 degree path."""
    tail_strike_deg: float
    landing_flap_deg: float
    gear_hz: float
    """The frequency at which it oscillates on its main gear."""
    gear_damping: float
    wing_mode_hz: float
    flare_ft: tuple[float, float]
    contact_sink_fps: tuple[float, float]
    idle_ft: tuple[float, float]
    airbrake: bool
    """It has a tail airbrake, opened at 100 ft, and no reverse thrust."""


NARROWBODY = Airframe(
    name="narrowbody",
    type="B738",
    weight_kg=(56_000, 66_000),
    vref_kt=140.5,
    approach_pitch_deg=1.6,
    tail_strike_deg=9.3,
    landing_flap_deg=30,
    gear_hz=0.62,
    gear_damping=0.38,
    wing_mode_hz=2.8,
    flare_ft=(32, 52),
    contact_sink_fps=(1.7, 4.4),
    idle_ft=(15, 30),
    airbrake=False,
)
REGIONAL = Airframe(
    name="regional",
    type=None,
    weight_kg=(44_000, 54_000),
    vref_kt=119,
    approach_pitch_deg=-2.0,
    tail_strike_deg=7.9,
    landing_flap_deg=33,
    gear_hz=0.9,
    gear_damping=0.15,
    wing_mode_hz=2.4,
    flare_ft=(35, 55),
    contact_sink_fps=(0.5, 2.0),
    idle_ft=(12, 30),
    airbrake=True,
)
WIDEBODY = Airframe(
    name="widebody",
    type=None,
    weight_kg=(58_000, 70_000),
    vref_kt=141,
    approach_pitch_deg=0.9,
    tail_strike_deg=9.3,
    landing_flap_deg=30,
    gear_hz=0.52,
    gear_damping=0.4,
    wing_mode_hz=2.0,
    flare_ft=(35, 55),
    contact_sink_fps=(1.0, 3.2),
    idle_ft=(5, 25),
    airbrake=False,
)

AIRFRAMES = {airframe.name: airframe for airframe in (NARROWBODY, REGIONAL, WIDEBODY)}
