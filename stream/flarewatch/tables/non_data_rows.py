"""The rows of a table that are not data: units under the header, totals, and notes at the foot.

A row is a total only if it says so or lacks its key. Its figures are never added up. A word
does not decide alone, as a part may be a "Total pressure probe" and an autobrake may be at "MAX".
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise, takewhile

from flarewatch.tables import cells
from flarewatch.tables.columns import key
from flarewatch.tables.messages import shortlist, warn

_SUM_WORD = (
    "(?:grand |sub[ -]?)?totals?|total g[eé]n[eé]ral|total geral|totale|totaal|sum|summe|somme|soma"
    "|suma|gesamt|(?:gesamt)?ergebnis|合计|总计|小计|合計"
)
_MEAN_WORD = "(?:grand |overall )?averages?|avg|mean|mittelwert|moyenne|média|promedio|平均值?"
_SUM = rf"(?:{_SUM_WORD})(?: ?[:(].*| (?:of|for|all|\d+)\b.*)?|[^,]* total"
_MEAN = rf"(?:{_MEAN_WORD})(?: ?[:(].*)?|[^,]* average"
_STATISTIC = r"all|min|minimum|max|maximum|median|count|std|std?\.? ?dev"
_SUM_OF_A_GROUP = rf"(?:{_SUM_WORD}|{_MEAN_WORD}) .*"
_LABEL = f"{_SUM}|{_MEAN}|{_STATISTIC}|{_SUM_OF_A_GROUP}"
_NEVER_A_NAME = "(?:grand |sub.?)total"
_BESIDE_A_LABEL = rf"all .*|\d+ \w+|{_LABEL}"
_NOTE = (
    r"[*#].*|[-=]{3,}|(?:notes?|source|exported|generated|printed|end of|\w+ed by|page \d+)\b.*"
    r"|\d+ (?:rows|records)\b.*"
)
_NO_UNIT = r"tb[acd]|unknown|pending|missing|\?+|(?!10* )\d+ \w+"
# A number, a date or a time, but not the unit 0/1; or a spreadsheet's formula, or its error.
_is_figure = re.compile(
    r"(?!\W*[01][-/][01]\W*$)\W*\d[\d\W]*(e[-+]?\d+|t[\d\W]+z?| [ap]m)?|=.*\)|#.*[!?]"
).fullmatch
_MOST_UNIT_ROWS, _NAMED_ROWS, _CLOCK_STEPS = 3, 5, 5
_WHOLE_CELL = r"^[\s(*]*(?:{})[\s.:)*]*$"

LABEL_OR_NOTE = _WHOLE_CELL.format(f"{_LABEL}|{_NOTE}")
"""The pattern of a cell that may mark its row as a total or a note."""
FOOTER_SAMPLE_ROWS = 32


class RowKind(StrEnum):
    """What a row that is not data holds, as a warning names it."""

    UNITS = "units"
    TOTALS = "totals"
    NOTE = "a note"
    HEADER = "the header again"


def find_non_data_rows(
    names: Sequence[str], rows: Mapping[int, Sequence[str]]
) -> dict[int, RowKind]:
    """The kind of each row that is not data, by its place in the table.

    `rows` need only hold the table's first rows, its last, and those with a `LABEL_OR_NOTE`.
    """
    sample = _RowSample(names, rows)
    units = takewhile(sample.holds_units, range(min(_MOST_UNIT_ROWS, max(rows))))
    others = {place: kind for place in sorted(rows) if (kind := sample.kind_of(place))}
    return dict.fromkeys(units, RowKind.UNITS) | others


def count_footer_rows(names: Sequence[str], last_rows: Sequence[Sequence[str]]) -> int:
    """Count the totals and notes at the end of a table, and warn of them."""
    if len(last_rows) < 2 or (last_rows[-1][0].strip() and not _has_label(last_rows[-1])):
        return 0
    sample = _RowSample(names, dict(enumerate(last_rows)))
    count = len([*takewhile(sample.kind_of, range(len(last_rows) - 1, 0, -1))])
    if count:
        warn(f"rows at the foot that are totals or notes, and not read as data: {count}")
    return count


def may_stop_early(row: Sequence[str]) -> bool:
    """Whether a row with too few cells is a total or a note, and not one that was cut short."""
    return _matches(f"{_SUM}|{_MEAN}|{_STATISTIC}" + f"|{_NOTE}" * (len(row) == 1), key(row[0]))


def warn_of_non_data_rows(found: Mapping[int, RowKind]) -> None:
    named = shortlist((f"{place + 1} ({kind})" for place, kind in found.items()), _NAMED_ROWS)
    warn(f"rows under the header that are not read as data: {named}")


class _RowSample:
    """Some of a table's rows, and what the columns hold in those that have no label."""

    def __init__(self, names: Sequence[str], rows: Mapping[int, Sequence[str]]) -> None:
        self._names, self._last = [*map(key, names)], max(rows)
        self._rows = {place: _tidy(row, len(names)) for place, row in rows.items()}
        self._uses = Counter(cell for row in self._rows.values() for cell in enumerate(row))
        labelled = {place for place, row in self._rows.items() if _has_label(row)}
        footer = takewhile(labelled.__contains__, range(self._last, int(self._last > 1), -1))
        self._footer = min(footer, default=self._last + 1)
        notes = takewhile(self._is_note, range(self._last, 0, -1))
        self._last_before_notes = min(notes, default=self._last + 1) - 1
        skipped = {0, self._last_before_notes, *labelled}
        plain = [row for place, row in self._rows.items() if place not in skipped]
        plain = [row for row in plain if row != self._names] or [self._rows[0]]
        columns = [[*filter(None, words)] for words in zip(*plain, strict=True)]
        self._has_figures = [*map(_are_figures, columns)]
        self._keys = [
            at
            for at, words in enumerate(columns)
            if len(words) >= max(0.9 * len(plain), 2)
            and (not self._has_figures[at] or _are_dates(words) or (at == 0 and _are_ids(words)))
        ]
        """The columns that identify a row: names, dates, or leading ids."""

    def holds_units(self, place: int) -> bool:
        """Whether a row has words over the others' figures, and no id or word of theirs."""
        filled = [(at, word) for at, word in enumerate(self._rows[place]) if word]
        over_figures = [word for at, word in filled if self._has_figures[at]]
        is_like_data = any(
            self._uses[at, word] > 1 or re.search(r"\d\d", word)
            for at, word in filled
            if at == 0 or not self._has_figures[at]
        )
        is_like_data |= any(_matches(_NO_UNIT, word) for word in over_figures)
        is_wordy = bool(over_figures) and not _are_figures(over_figures)
        return not filled or (is_wordy and not is_like_data)

    def kind_of(self, place: int) -> RowKind | None:
        row = self._rows[place]
        if row == self._names:
            return RowKind.HEADER
        texts = [(at, word) for at, word in enumerate(row) if word and not _is_figure(word)]
        if not texts:
            has_key = row[0] or not self._keys or any(row[at] for at in self._keys)
            is_total = not has_key and place == self._last_before_notes
            return RowKind.TOTALS if is_total and not self._continues_clock(place) else None
        if self._is_note(place):
            return RowKind.NOTE
        (at, label), *others = texts
        # After a date or an id, the word may be an operator's name or a setting.
        if any(word and self._has_figures[before] for before, word in enumerate(row[:at])):
            names = [row[each] for each in self._keys if each != at and not self._has_figures[each]]
            is_total = bool(names) and not any(names) and _matches(_SUM_WORD, label)
        elif all(self._has_figures[n] or _matches(_BESIDE_A_LABEL, word) for n, word in others):
            is_total = self._is_labelled_total(place, at)
        else:
            is_total = _matches(_SUM_WORD if self._has_figures[at] else _NEVER_A_NAME, label)
        return RowKind.TOTALS if is_total else None

    def _is_note(self, place: int) -> bool:
        return place >= self._footer and all(_matches(_NOTE, w) for w in self._rows[place] if w)

    def _continues_clock(self, place: int) -> bool:
        """Whether a column, such as the time, takes the same step to this row as to those above."""
        rows = (self._rows.get(each, ()) for each in range(place - _CLOCK_STEPS, place + 1))
        for words in zip(*rows, strict=False):
            values = [cells.number(word.replace(",", "."), ".") for word in words]
            steps = [b - a for a, b in pairwise(values) if a is not None and b is not None]
            if len(steps) == _CLOCK_STEPS and max(steps) < 1.25 * min(steps) > 0:
                return True
        return False

    def _is_labelled_total(self, place: int, at: int) -> bool:
        """Whether the only text of a row, in column `at`, makes it a total."""
        row = self._rows[place]
        label, lacks_key = row[at], not all(row[column] for column in self._keys)
        ends_table = place >= self._footer and self._uses[at, label] == 1
        # Such as "JFK Total" or "Total JFK", in a column that has JFK.
        rests = {label.partition(" ")[2], label.rpartition(" ")[0]} - {""}
        names_group = any(self._uses[at, rest] for rest in rests)
        if _matches(_SUM, label):
            return ends_table or lacks_key or self._has_figures[at] or names_group
        if _matches(_MEAN, label):
            return ends_table or (lacks_key and at == 0) or names_group
        if _matches(_STATISTIC, label):
            is_apart = lacks_key or self._footer < self._last_before_notes
            return ends_table and is_apart and not self._continues_clock(place)
        if lacks_key and _matches(rf"(?:{_SUM_WORD}) \w+(?: \(.*)?", label):
            return True
        is_out_of_place = ends_table and self._has_figures[at] and not all(row)
        return (is_out_of_place or names_group) and _matches(_SUM_OF_A_GROUP, label)


def _tidy(row: Sequence[str], width: int) -> list[str]:
    return ["" if cells.is_empty(cell) else key(cell) for cell in [*row, *[""] * width][:width]]


def _has_label(row: Sequence[str]) -> bool:
    return any(_matches(f"{_LABEL}|{_NOTE}", key(cell)) for cell in row if not _is_figure(cell))


def _are_figures(words: list[str]) -> bool:
    return 2 * sum(1 for word in words if _is_figure(word)) >= len(words) > 0


def _are_ids(words: list[str]) -> bool:
    return len(set(words)) == len(words) and all(map(str.isdigit, words))


def _are_dates(words: list[str]) -> bool:
    return all(re.search(r"\d([-/.])\d\d?\1\d|\d:\d", word) for word in words)


@lru_cache(maxsize=4096)
def _matches(pattern: str, word: str) -> bool:
    return bool(re.match(_WHOLE_CELL.format(pattern), word))
