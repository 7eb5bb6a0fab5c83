"""The `[drift]` settings."""

from typing import Annotated

import msgspec


class DriftSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The drift monitor's settings. See docs/drift.md."""

    threshold: Annotated[float, msgspec.Meta(ge=3, le=12)] = 5.0
    """In standard errors."""
