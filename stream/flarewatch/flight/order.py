"""Event-time order for one feed of frames.

A frame that is next in line passes at once. Only a hole makes frames wait, until it is filled or
the feed has moved more than `DISORDER_S` past it.
"""

from collections.abc import Iterator

import msgspec

DISORDER_S = 10
# Frames with a stray clock would otherwise wait for ever.
_MAX_WAITING = 3 * DISORDER_S


class Order(msgspec.Struct, gc=False):
    """The frames that wait behind a hole."""

    next_t: int
    """Every earlier second has been released or given up."""
    waiting: dict[int, bytes] = {}

    def release(self, now_t: float) -> Iterator[tuple[int, bytes]]:
        """Yield, in order, the frames that need not wait once the feed has reached `now_t`."""
        while self.waiting:
            t = min(self.waiting)
            hole_may_fill = t > self.next_t and now_t - t < DISORDER_S
            if hole_may_fill and len(self.waiting) <= _MAX_WAITING:
                return
            self.next_t = t + 1
            yield t, self.waiting.pop(t)
