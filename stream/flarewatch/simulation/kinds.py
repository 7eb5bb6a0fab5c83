"""The ways in which an approach can be flown, and can end."""

from enum import StrEnum


class Kind(StrEnum):
    """An ordinary landing, or a fault."""

    ORDINARY = "ordinary"
    HARD = "hard"
    LONG = "long"
    BOUNCED = "bounced"
    TAIL_STRIKE = "tail_strike"
    WING_LOW = "wing_low"
    FAST = "fast"
    SLOW = "slow"
    STEEP = "steep"
    LATE_CONFIGURED = "late_configured"


FAULTS = tuple(kind for kind in Kind if kind is not Kind.ORDINARY)


class Ending(StrEnum):
    """What the pilot does at the bottom of the approach."""

    FULL_STOP = "full_stop"
    TOUCH_AND_GO = "touch_and_go"
    GO_AROUND = "go_around"
