"""Guesses a parameter from a column's name. A guess is never used to read a file."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flarewatch.recordings import units
from flarewatch.records.parameters import PARAMETERS
from flarewatch.tables.columns import key
from flarewatch.toml import parse_toml

_BRACKETED = re.compile(r"[(\[](.*?)[)\]]")
_FILLER = re.compile(
    r"\b(angle|att|attitude|position|posn|pos|lsp|lsb|eng(ine)?\d?|tank|left|right|[lrc1-4]|[lr]h)\b"
    r"|(?<=ff)[1-4]\b"
)


class Guess(NamedTuple):
    """The parameter that a name suggests."""

    parameter: str
    unit: str | None
    """The unit that the name itself states."""


def guess(name: str) -> Guess | None:
    text = key(name)
    plain = " ".join(re.findall(r"[^\s.,:;-]+", _BRACKETED.sub(" ", text)))
    stem, _, last = plain.rpartition(" ")
    for parameter, pattern in _patterns().items():
        unit = PARAMETERS[parameter].unit
        stated = next((u for u in [*_BRACKETED.findall(text), last] if units.lookup(u, unit)), None)
        forms = [plain, stem] if stated == last else [plain]
        if text == key(parameter):
            return Guess(parameter, unit)
        if any(pattern.fullmatch(_bare(form)) for form in forms):
            return Guess(parameter, stated)
    return None


def _bare(text: str) -> str:
    return " ".join(_FILLER.sub(" ", text.replace("/", " ")).split())


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    known = parse_toml(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: re.compile(known.get(name, key(name))) for name in PARAMETERS}
