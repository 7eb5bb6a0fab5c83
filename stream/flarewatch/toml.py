"""The one TOML parser, for settings, profiles and layouts."""

import re
import tomllib
from typing import Any

_MAX_DEPTH = 32
_TOO_DEEP = f"it is nested more than {_MAX_DEPTH} levels deep"
# tomllib's time and memory grow with the square of a dotted key's length, so it is refused first.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{4 * _MAX_DEPTH}}}")


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, or raise `ValueError` if it is invalid or too deeply nested."""
    if _LONG_KEY.search(text):
        raise ValueError(_TOO_DEEP)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    _check_depth(document, _MAX_DEPTH)
    return document


def _check_depth(value: object, levels_left: int) -> None:
    if isinstance(value, dict | list):
        if not levels_left:
            raise ValueError(_TOO_DEEP)
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, levels_left - 1)
