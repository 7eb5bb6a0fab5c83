"""The verdict that reviews give on a landing, for both the challenger and `train landing`."""

from collections.abc import Iterable
from typing import NamedTuple

from flarewatch.engine.registry import MONITOR_CODES
from flarewatch.records.outputs import Alert
from flarewatch.records.reviews import Review

_ABOUT_FLYING = {"abnormal_landing", "early_warning", "inspection_required", "novel_landing"}
_ABOUT_DATA = MONITOR_CODES - _ABOUT_FLYING - {"hard_landing_reported"}


class AnalystVerdict(NamedTuple):
    """A confirmation or a dismissal. The greater of two stands: the later, else the confirming."""

    t: float
    is_confirmed: bool


def analyst_verdict(review: Review) -> AnalystVerdict | None:
    if review.action not in ("confirmed", "dismissed"):
        return None
    return AnalystVerdict(review.t, review.action == "confirmed")


def is_landing_id(id_: str) -> bool:
    return id_.startswith("landing-")


def judges_landing(alert: Alert) -> bool:
    """Whether a verdict on this alert is about the flying, not about data or an overdue task."""
    return is_landing_id(alert.result_id) and alert.code not in _ABOUT_DATA


def is_abnormal(own: AnalystVerdict | None, on_alerts: Iterable[AnalystVerdict]) -> bool | None:
    """A landing's label: by the verdict on the landing itself, else by any confirmed alert."""
    if own is not None:
        return own.is_confirmed
    return max((verdict.is_confirmed for verdict in on_alerts), default=None)
