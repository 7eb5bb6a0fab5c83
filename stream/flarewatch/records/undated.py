"""Placeholder times for a recording with no date.

Every frame needs a time. These lie before 1990, so that they cannot be taken for real dates.
"""

from flarewatch.records.inputs import utc_text

UNDATED = "undated"
# A leap year, so that 29 February is a date.
PLACEHOLDER_YEAR = 1972
_YEAR_S = 365 * 86_400
_FIRST_S, _END_S = _YEAR_S, 20 * _YEAR_S


def placeholder_start_s(checksum: int) -> int:
    """A start time, spread over 19 years: two recordings of a tail at one time look like copies."""
    return _FIRST_S + checksum % (_END_S - _FIRST_S)


def is_undated(t: float) -> bool:
    """Whether a time is a placeholder. One that starts on the last day may run on a few more."""
    return _FIRST_S <= t < _END_S + 5 * 86_400


def event_time_text(t: float) -> str:
    """Format an event time. An undated one keeps its time of day, which still orders events."""
    text = utc_text(t)
    return f"{UNDATED} {text[-8:]}" if is_undated(t) else text
