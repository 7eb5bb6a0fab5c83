"""The `[delay]` settings."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

_Minutes = Annotated[int, Meta(ge=1, le=720)]


class DelaySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The delay monitor's settings. Each is described in docs/delays.md."""

    rule: Literal["gate", "take_off"] = "gate"
    taxi_min: Annotated[int, Meta(ge=0, le=120)] = 30
    minor_min: _Minutes = 15
    moderate_min: _Minutes = 60
    severe_min: _Minutes = 120
    model: str | None = None
    alert_chance: Annotated[float, Meta(gt=0, le=1)] = 0.5
    alerts_per_hour: Annotated[int, Meta(ge=0)] = 3

    def __post_init__(self) -> None:
        if not self.minor_min < self.moderate_min < self.severe_min:
            raise ValueError("minor_min, moderate_min and severe_min must rise in that order")

    @property
    def bands_min(self) -> tuple[int, int, int]:
        return self.minor_min, self.moderate_min, self.severe_min

    @property
    def allowance_s(self) -> int:
        """From the scheduled departure to the moment from which delay counts."""
        return self.taxi_min * 60 if self.rule == "take_off" else 0

    @property
    def definition(self) -> str:
        """What a model's levels mean. One trained for another definition is refused."""
        rule = f"take-off less {self.taxi_min} min of taxi" if self.rule == "take_off" else "gate"
        return f"{rule}, {self.minor_min}/{self.moderate_min}/{self.severe_min} min"
