"""The `[fuel]` settings."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta


class FuelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fuel ledger's settings. Each is described in docs/fuel-ledger.md."""

    method: Literal["auto", "a", "b", "block"] = "auto"
    density_kg_l: Annotated[float, Meta(ge=0.7, le=0.9)] = 0.8
    wait_s: Annotated[float, Meta(ge=0)] = 900.0
    co2_factor: Annotated[float, Meta(gt=0, le=4)] = 3.16
    model: str | None = None
