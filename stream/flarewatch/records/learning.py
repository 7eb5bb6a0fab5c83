"""The records of the novelty and challenger models, which learn from the stream."""

from flarewatch.records.base import FlightRecord, Record


class Novelty(FlightRecord, tag="novelty", kw_only=True, frozen=True):
    """A landing unlike the others of its type. `t` is its first contact."""

    result_id: str
    score: float
    reasons: list[str]


class ModelReport(Record, tag="model_report", kw_only=True, frozen=True):
    """A comparison of the landing model and its challenger, on the latest verdicts."""

    reviews: int
    frozen: dict[str, float | None]
    challenger: dict[str, float | None]
    """`precision`, `recall`, `brier` and `calibration_error`."""
    recommends_retraining: bool
    model_version: str | None = None
