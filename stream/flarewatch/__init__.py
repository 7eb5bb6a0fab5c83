"""Streaming flight monitoring: recorder frames in, scored landings and alerts out."""

from typing import TYPE_CHECKING

from flarewatch.errors import FlarewatchError

if TYPE_CHECKING:
    from flarewatch.analysis.api import Analysis, analyze

__all__ = ["Analysis", "FlarewatchError", "analyze"]


def __getattr__(name: str) -> object:
    """Import the analysis on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from flarewatch.analysis import api

    return getattr(api, name)
