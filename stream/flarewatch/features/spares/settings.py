"""The `[spares]` settings."""

from pathlib import Path
from typing import Annotated

import msgspec

_Cost = Annotated[float, msgspec.Meta(gt=0, le=1e12)]


class SparesSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The spares monitor's settings. A cost that is not set is the one saved with the model."""

    model: str | None = None
    """A folder that `train spares` wrote. The default was trained on simulated stock."""
    grounding_cost: _Cost | None = None
    """Of an aircraft that waits for a part."""
    order_cost: _Cost | None = None
    """Of an order that was not needed, in the same currency."""

    @property
    def model_folder(self) -> Path | None:
        return Path(self.model) if self.model else None
