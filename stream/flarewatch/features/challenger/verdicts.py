"""What reviews say of a landing. The challenger and `train landing` read them alike."""

from collections.abc import Iterable
from typing import NamedTuple

from flarewatch.engine.registry import MONITOR_CODES
from flarewatch.records.outputs import Alert
from flarewatch.records.reviews import Review

_ABOUT_FLYING = {"abnormal_landing", "early_warning", "inspection_required", "novel_landing"}
_ABOUT_DATA = MONITOR_CODES - _ABOUT_FLYING - {"hard_landing_reported"}


class AnalystVerdict(NamedTuple):
    """Of two on one id the greater stands: the later, or in a tie the one that confirms."""

    t: float
    is_confirmed: bool


def verdict_of(review: Review) -> AnalystVerdict | None:
    if review.action not in ("confirmed", "dismissed"):
        return None
    return AnalystVerdict(review.t, review.action == "confirmed")


def is_landing_id(id_: str) -> bool:
    return id_.startswith("landing-")


def judges_landing(alert: Alert) -> bool:
    """To confirm that data are missing, or an inspection overdue, says nothing of the flying."""
    return is_landing_id(alert.result_id) and alert.code not in _ABOUT_DATA


def is_abnormal(own: AnalystVerdict | None, on_alerts: Iterable[AnalystVerdict]) -> bool | None:
    """A verdict on the landing itself decides. Without one, any confirmed alert is enough."""
    if own is not None:
        return own.is_confirmed
    return max((verdict.is_confirmed for verdict in on_alerts), default=None)
