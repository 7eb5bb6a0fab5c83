"""The ground truth of a landing, measured on the true state and never on recorded samples."""

import msgspec
import numpy as np

from flarewatch.simulation.kinds import Ending, Kind
from flarewatch.simulation.scenario import Scenario
from flarewatch.simulation.trajectory import RATE_HZ, THRESHOLD_FT, Trajectory
from flarewatch.simulation.units import M_PER_FT
from flarewatch_models.arrays import Array

STABLE_BY_FT = 500.0
BOUNCE_FT = 1.0
"""A smaller skip is the struts unloading, which nobody on board would call a bounce."""

HARD_G = 1.8
LONG_M = 1_050.0
WING_LOW_DEG = 6.0
FAST_KT = 15.0
SLOW_KT = -8.0
STEEP_FPM = 1_300.0


class TrueMeasurements(msgspec.Struct, frozen=True):
    """The true values on which a landing is labelled."""

    peak_g: float
    contact_sink_fps: float
    bounces: int
    distance_m: float
    """From 50 ft to first contact."""
    pitch_deg: float
    """The highest with the wheels within 1 ft of the runway."""
    bank_deg: float
    """The largest below 50 ft."""
    most_over_vref_kt: float
    """This and the next two are taken from 500 to 50 ft."""
    least_over_vref_kt: float
    sink_fpm: float
    configured_ft: float
    """The height by which gear and landing flap were out; at most that of the start."""


class Truth(msgspec.Struct, frozen=True):
    """The ground truth of one simulated approach. Times are Unix seconds."""

    tail: str
    flight: str
    airframe: str
    kind: Kind
    """The fault that was injected. It may not have come about, and others may have."""
    ending: Ending
    contact_t: float | None
    """First contact; None in a go-around, as are `measures`."""
    contacts_t: tuple[float, ...]
    measures: TrueMeasurements | None
    faults: tuple[Kind, ...]
    """Every limit that was really passed."""
    abnormal: bool

    @property
    def peak_g(self) -> float | None:
        return self.measures.peak_g if self.measures else None


def measure(trajectory: Trajectory, scenario: Scenario) -> TrueMeasurements | None:
    """Measure a landing. An approach with no contact has no measures."""
    if not trajectory.contacts_s:
        return None
    series, height_ft = trajectory.series, trajectory.height_ft
    contact = int(trajectory.contacts_s[0] * RATE_HZ)
    touches = [int(t_s * RATE_HZ) for t_s in trajectory.contacts_s]
    landing = slice(contact - 2 * RATE_HZ, touches[-1] + 10 * RATE_HZ)
    threshold = int(np.argmax(height_ft < THRESHOLD_FT))
    final = slice(int(np.argmax(height_ft < STABLE_BY_FT)), threshold)
    over_vref_kt = _over_a_second(series["cas_kt"][final]) - scenario.vref_kt
    has_flap = series["flap_deg"] > scenario.airframe.landing_flap_deg - 0.5
    configured = has_flap * series["gear_down"]
    return TrueMeasurements(
        peak_g=float(series["normal_g"][landing][height_ft[landing] < BOUNCE_FT].max()),
        contact_sink_fps=float(-series["vertical_speed_fpm"][contact] / 60),
        bounces=int((np.maximum.reduceat(height_ft, touches)[:-1] >= BOUNCE_FT).sum()),
        distance_m=float(trajectory.along_ft[contact] * M_PER_FT),
        pitch_deg=float(series["pitch_deg"][height_ft < BOUNCE_FT].max()),
        bank_deg=float(np.abs(series["roll_deg"][threshold : touches[-1] + 3 * RATE_HZ]).max()),
        most_over_vref_kt=float(over_vref_kt.max()),
        least_over_vref_kt=float(over_vref_kt.min()),
        sink_fpm=float(-series["vertical_speed_fpm"][final].min()),
        configured_ft=float(height_ft[np.argmax(configured)]),
    )


def _over_a_second(values: Array) -> Array:
    """Return a 1 s running mean, as a gust that passes within a second is not the pilot's speed."""
    total = np.cumsum(values)
    return (total[RATE_HZ:] - total[:-RATE_HZ]) / RATE_HZ


def faults_in(measures: TrueMeasurements | None, scenario: Scenario) -> tuple[Kind, ...]:
    """Return the faults whose limits a landing passed."""
    if measures is None:
        return ()
    passed = {
        Kind.HARD: measures.peak_g >= HARD_G,
        Kind.LONG: measures.distance_m >= LONG_M,
        Kind.BOUNCED: measures.bounces > 0,
        Kind.TAIL_STRIKE: measures.pitch_deg >= scenario.airframe.tail_strike_deg,
        Kind.WING_LOW: measures.bank_deg >= WING_LOW_DEG,
        Kind.FAST: measures.most_over_vref_kt >= FAST_KT,
        Kind.SLOW: measures.least_over_vref_kt <= SLOW_KT,
        Kind.STEEP: measures.sink_fpm >= STEEP_FPM,
        Kind.LATE_CONFIGURED: measures.configured_ft < STABLE_BY_FT,
    }
    return tuple(kind for kind, happened in passed.items() if happened)
