"""The records of fuel use that come from one aircraft's frames."""

from flarewatch.records.base import FlightRecord


class FuelGap(FlightRecord, tag="fuel_gap", kw_only=True, frozen=True):
    """An interval with no valid fuel reading. `t` is its start."""

    duration_s: float
    channels: list[str]
    cause: str
    """`missing`, `frozen` or `impossible`."""
    fuel_kg: float | None
    """Burnt in the gap; None if nothing could estimate it."""
    fuel_low_kg: float | None
    fuel_high_kg: float | None
    method: str
    """`n1`, `flight_path`, `interpolation`, `flow`, `tanks` or `none`; `+tanks` once reconciled."""


class FuelBurn(FlightRecord, tag="fuel_burn", kw_only=True, frozen=True):
    """One flight's fuel, from its frames alone. `t` is block-off, or its first frame."""

    end_t: float
    """Block-on, or its last frame."""
    takeoff_t: float | None = None
    landing_t: float | None = None
    is_whole: bool
    """Whether the frames run from the ground before take-off to the ground after landing."""
    block_off_kg: float | None
    block_on_kg: float | None
    """Tank readings as recorded. None where the tanks could not be read."""
    flow_kg: float | None
    """Fuel flow integrated from `t` to `end_t`, `filled_kg` included."""
    filled_kg: float = 0.0
    """The part of `flow_kg` that was estimated in gaps."""
    takeoff_weight_kg: float | None = None
    model_error_pct: float | None = None
    """Flow above what the tail's earlier flights predict at the same N1, altitude and Mach."""


class Climb(FlightRecord, tag="climb", kw_only=True, frozen=True):
    """A climb from lift-off. `t` is top of climb. Classes are 0 (low), 1 and 2 (high)."""

    distance_km: float | None
    duration_s: float
    mean_rate_fpm: float
    start_weight_kg: float | None
    fuel_flow_kgh: float | None
    """The mean over the climb."""
    field_ft: float | None = None
    """Pressure altitude at lift-off."""
    warmer_k: float | None = None
    """How much warmer than the standard atmosphere the air was, on average."""
    expected_class: int | None = None
    actual_class: int | None = None
    expected_flow_kgh: float | None = None
    excess_kg: float | None = None
    declined: str | None = None
    """Why the model gave no expectation."""
    model_version: str | None = None
