"""The role and the unit of a stock column, inferred from its name."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

ON_HAND, IN_TRANSIT, LEAD_TIME, DEMAND, MINIMUM, OWED = ROLES = (
    "on_hand",
    "in_transit",
    "lead_time",
    "demand",
    "minimum",
    "owed",
)
_ROLE_NAMES = {
    MINIMUM: r"(^|_)(min(imum)?(_bank|_stock|_level|_qty|$)|reorder_(point|level)|safety_stock)",
    OWED: r"(^|_)(past_due|overdue|back_?order(ed|s)?|bo_qty|due_?out)",
    IN_TRANSIT: r"(^|_)(in_?transit|on_?order|due_?in)",
    LEAD_TIME: r"(^|_)lead_?(time|days|weeks)",
    DEMAND: r"(^|_)(demand|forecast|sales|usage|consumption|removals)",
    ON_HAND: r"(^|_)(on_?hand|in_stock|qoh)|^(national_|current_)?(inv|inventory|stock)(_qty|$)",
}
FIELDS = ("on_hand", "in_transit", "lead_time_days", "demand_per_month")
"""The standard fields of a stock position on the stream."""
_PERIODS_DAYS = {
    "d|days?|daily": 1,
    "w|wks?|weeks?|weekly": 7,
    "m|mo|months?|monthly": 30,
    "y|yrs?|years?|yearly|annual": 360,
}


class ColumnSource(NamedTuple):
    """The input column that supplies one of the model's columns."""

    name: str
    factor: float = 1
    """Brings its values to the unit that is wanted."""


@lru_cache(maxsize=4096)
def normalise_name(text: str) -> str:
    """Return a name in snake case: `Lead time (days)` becomes `lead_time_days`."""
    return "_".join(re.findall(r"[^\W_]+", normalize("NFKC", text).casefold())) or text.strip()


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    plain = normalise_name(name)
    return next((role for role, names in _ROLE_NAMES.items() if re.search(names, plain)), None)


def substitute_for(wanted: str, names: Iterable[str]) -> ColumnSource | None:
    """Return the one name with the same role and a convertible unit, preferring `FIELDS`."""
    if (role := role_of(wanted)) in (None, OWED):  # What is owed is often the label.
        return None
    found = [
        ColumnSource(name, factor)
        for name in names
        if role_of(name) == role and (factor := _factor(name, wanted))
    ]
    found = [source for source in found if source.name in FIELDS] or found
    return found[0] if len(found) == 1 else None


def _factor(given: str, wanted: str) -> float | None:
    """Return the conversion factor. Counts and a bare `demand` or `lead_time` need none."""
    role = role_of(given)
    if role not in (DEMAND, LEAD_TIME) or normalise_name(given) == role:
        return 1
    if not (given_days := _period_days(given)) or not (wanted_days := _period_days(wanted)):
        return None
    return wanted_days / given_days if role == DEMAND else given_days / wanted_days


def _period_days(name: str) -> int | None:
    """Return the period in a name: 90 days for `usage_3_months`, 7 for `lead_time_weeks`."""
    for words, days in _PERIODS_DAYS.items():
        if match := re.search(
            rf"(?:^|_)(?:(\d{{1,4}})_?)?(?:{words})(?:_|$)", normalise_name(name)
        ):
            return int(match[1] or 1) * days
    return None
