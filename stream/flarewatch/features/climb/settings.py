"""The `[climb]` settings."""

from pathlib import Path

import msgspec


class ClimbSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of the climb model."""

    model: str | None = None
    """A folder that `train climb` wrote. The default was trained on simulated climbs."""

    @property
    def model_folder(self) -> Path | None:
        return Path(self.model) if self.model else None
