"""Calendar months as whole numbers, for rates and totals."""

from datetime import UTC, datetime


def month_of(t: float) -> int:
    """Months since the year 0, in UTC."""
    day = datetime.fromtimestamp(min(max(t, 0), 10**10), UTC)
    return 12 * day.year + day.month - 1


def month_label(month: int) -> str:
    return f"{month // 12}-{month % 12 + 1:02}"
