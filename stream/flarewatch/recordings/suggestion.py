"""Drafts a layout for a file. What the file does not state is left as "?", which cannot load."""

import json
import re
from pathlib import Path

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings import units
from flarewatch.recordings.formats import open_table_file
from flarewatch.recordings.layout import Layout, check_encoding
from flarewatch.recordings.library import PLAIN, shipped_files
from flarewatch.recordings.matching import best_match, check_is_text, likeliest_header
from flarewatch.recordings.vocabulary import guess
from flarewatch.records.parameters import PARAMETERS
from flarewatch.tables import messages
from flarewatch.tables.columns import Column, HeaderRow, Table
from flarewatch.tables.file_formats import JSON_LINES, identify

_UNKNOWN = "?"
_CLOCK_NAMES = {
    "timestamp": r"t|date ?time|time ?stamp( utc)?|utc|unix( time)?|elapsed.*|time \(?s(ec)?\)?",
    "date": r"(flight |utc )?date",
    "time": r"(utc |gmt )?time( \(?utc\)?)?|gmt",
    **{part: rf"(date:? )?{part}" for part in ("year", "month", "day")},
    "hour": r"((gmt|utc):? )?hours?",
    "minute": r"((gmt|utc):? )?min(utes?)?",
    "second": r"((gmt|utc):? )?sec(onds?)?",
}
_LABEL_NAMES = {
    "tail": r"tail( (number|no))?|(aircraft |a/?c )?reg(istration)?|acid",
    "flight": r"flight( (number|no))?",
    "type": r"(aircraft |a/?c )?type",
}
_ENGINE_TOTALS = {"n1_pct": "mean", "fuel_flow_kgh": "sum", "fuel_qty_kg": "sum"}
_SHOWN_WORDS = 4


def suggest_layout(path: Path, encoding: str = "utf-8") -> str:
    """The text of a TOML layout for this file."""
    with messages.errors_about(path), messages.warnings_about(path):
        check_encoding(encoding)
        kind = identify(path)
        if kind == JSON_LINES:
            raise FlarewatchError("JSON Lines hold frames already, and need no layout")
        source = open_table_file(path, kind)
        match = best_match(source)
        if match and match.name != PLAIN:
            shipped = shipped_files()[match.name].read_text("utf-8")
            return f"# The shipped layout {match.name} fits this file, with no flag.\n{shipped}"
        header = likeliest_header(source.headers(Layout({}, encoding=encoding)))
        check_is_text(header)
        layout = Layout({}, encoding=encoding, extras=True)
        positions = sorted(at for group in header.positions.values() for at in group)
        return _draft(header, source.load(header, positions, layout), layout)


def _draft(header: HeaderRow, table: Table, layout: Layout) -> str:
    unused = dict(table.columns)
    lines = [
        f'# A draft from column names. Replace each "{_UNKNOWN}", and check every other line.',
        f"encoding = {_toml(layout.encoding)}",
        f"header_rows = {header.row_count(layout)}",
        "# rows_per_second = 1",
    ]
    for label, column in _take(unused, _LABEL_NAMES).items():
        lines.append(f"{label} = {{ column = {_toml(column.name.strip())} }}")
    lines += ["", "[clock]", *_clock(unused), "", "[parameters]"]

    candidates: dict[str, list[list[Column]]] = {}
    for columns in unused.values():
        if found := guess(columns[0].name):
            candidates.setdefault(found.parameter, []).append(columns)
    for parameter, groups in candidates.items():
        lines += _parameter(parameter, groups, header, layout)
    lines += ["", "# Not recognised:"]
    lines += [f"# {_summary(group)}" for group in unused.values() if not guess(group[0].name)]
    return "\n".join(lines) + "\n"


def _take(unused: dict[str, list[Column]], patterns: dict[str, str]) -> dict[str, Column]:
    taken = {}
    for role, pattern in patterns.items():
        if name := next((name for name in unused if re.fullmatch(pattern, name)), None):
            taken[role] = unused.pop(name)[0]
    return taken


def _clock(unused: dict[str, list[Column]]) -> list[str]:
    columns = _take(unused, _CLOCK_NAMES)
    if "timestamp" in columns:
        columns = {"timestamp": columns["timestamp"]}
    elif columns.keys() in ({"time"}, {"date"}):
        columns = {"timestamp": columns.popitem()[1]}
    if not columns:
        return ['# No clock was recognised, so rows count as evenly spaced.\n# timestamp = "?"']
    lines = [f"{role} = {_toml(column.name.strip())}" for role, column in columns.items()]
    return [
        *lines,
        "# If rows are evenly spaced but the clock repeats or skips:",
        "# tolerance_s = 5",
    ]


def _parameter(
    name: str, groups: list[list[Column]], header: HeaderRow, layout: Layout
) -> list[str]:
    names = [columns[0].name.strip() for columns in groups]
    notes = [f"# {_summary(columns)}" for columns in groups]
    entry: dict[str, object] = {"column": names[0]}
    if len(names) > 1 and name in _ENGINE_TOTALS:
        entry = {"column": names, "combine": _ENGINE_TOTALS[name]}
    elif len(names) > 1:
        entry = {"column": names, "combine": _UNKNOWN}
        notes.append("# Keep one column, or combine by samples, mean, sum, median, any or all.")
    if any(len(columns) > 1 for columns in groups):
        entry["repeats"] = _UNKNOWN
        notes.append(
            '# Repeats are "samples" within the second, or sources to take the "first" of.'
        )
    choices = units.choices(PARAMETERS[name].unit)
    if PARAMETERS[name].is_discrete:
        entry |= {"true": [_UNKNOWN], "false": [_UNKNOWN]}
    elif stated := _stated_unit(name, names[0], header, layout):
        entry["unit"] = stated
    elif len(choices) > 1:
        entry["unit"] = _UNKNOWN
        notes.append(f"# The unit is one of {', '.join(choices)}.")
    fields = ", ".join(f"{field} = {_toml(value)}" for field, value in entry.items())
    return [*notes, f"{name} = {{ {fields} }}"]


def _stated_unit(parameter: str, column: str, header: HeaderRow, layout: Layout) -> str | None:
    in_name = guess(column)
    texts = [*header.notes(column, layout), (in_name and in_name.unit) or ""]
    known = (text for text in texts if units.lookup(text, PARAMETERS[parameter].unit))
    return next((text.strip(' "()[]').lower() for text in known), None)


def _summary(columns: list[Column]) -> str:
    column = columns[0]
    values = column.values[np.isfinite(column.values)]
    if column.words is not None:
        shown = ", ".join(_toml(word[:30]) for word in column.words[:_SHOWN_WORDS])
        shown += ", ..." if len(column.words) > _SHOWN_WORDS else ""
    else:
        shown = f"{values.min():g} to {values.max():g}" if values.size else "empty"
    times = f" ({len(columns)} times)" if len(columns) > 1 else ""
    return f"{_toml(column.name.strip())}{times}: {shown}"


def _toml(value: object) -> str:
    """TOML writes strings and lists of them as JSON does, but has no raw control characters."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
