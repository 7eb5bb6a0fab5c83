"""A sensor's rate of change, followed one reading at a time."""

import msgspec

from flarewatch.flight.air_ground import MISSING

_SMOOTHING_S = 4
_LONGEST_STEP_S = 20


class RateOfChange(msgspec.Struct, array_like=True, gc=False):
    """One parameter's latest change and smoothed rate. A jump does not count as a change."""

    t: int = 0
    reading: float = MISSING
    change: float = MISSING
    """Since the reading before. `MISSING` if either is, or if it was a jump."""
    has_jumped: bool = False
    per_s: float = 0.0

    def follow(self, t: int, reading: float, jump_per_s: float) -> None:
        """Take a reading. To change faster than `jump_per_s` is a jump."""
        step_s, change = t - self.t or 1, reading - self.reading
        self.has_jumped = abs(change) > jump_per_s * step_s
        if not 0 < step_s <= _LONGEST_STEP_S:
            self.change, self.per_s = MISSING, 0.0
        elif self.has_jumped or change != change:
            self.change = MISSING
        else:
            self.change = change
            self.per_s += (change - self.per_s * step_s) / max(step_s, _SMOOTHING_S)
        if reading == reading:
            self.t, self.reading = t, reading
