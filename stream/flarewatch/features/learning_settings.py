"""The `[learning]` settings."""

from typing import Annotated

import msgspec
from msgspec import Meta


class LearningSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of runway notices, the challenger and novelty. See docs/learning.md."""

    runway_aircraft: Annotated[int, Meta(ge=2, le=20)] = 3
    runway_gap_min: Annotated[float, Meta(ge=30, le=720)] = 60.0
    report_window: Annotated[int, Meta(ge=100, le=5_000)] = 500
    novelty_warm_up: Annotated[int, Meta(ge=200, le=1_000)] = 300
    novelty_alerts_per_1000: Annotated[float, Meta(ge=0, le=50)] = 2.0
