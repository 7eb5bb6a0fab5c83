"""The times given to a recording that does not say when it was made.

Every frame needs a time. These lie before 1990, so that whatever shows one can tell it from a date.
"""

from flarewatch.records.inputs import utc_text

UNDATED = "undated"
# A leap year, so that 29 February is a date.
PLACEHOLDER_YEAR = 1972
_YEAR_S = 365 * 86_400
_FIRST_S, _END_S = _YEAR_S, 20 * _YEAR_S


def placeholder_start_s(checksum: int) -> int:
    """Spread widely, as two recordings of one tail at one time would pass for copies."""
    return _FIRST_S + checksum % (_END_S - _FIRST_S)


def is_undated(t: float) -> bool:
    """A recording that starts on the last day may run on into the next few."""
    return _FIRST_S <= t < _END_S + 5 * 86_400


def event_time_text(t: float) -> str:
    """With no date, the time of day still orders a flight's events."""
    text = utc_text(t)
    return f"{UNDATED} {text[-8:]}" if is_undated(t) else text
