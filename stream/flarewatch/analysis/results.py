"""Collects final revisions in a temporary file, so that memory does not grow with them."""

import sqlite3
from collections.abc import Iterable, Iterator

from flarewatch.records.outputs import Output, encode, read_output

_KEEP_HIGHEST = """
    INSERT INTO records VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE
    SET revision = excluded.revision, t = excluded.t, json = excluded.json
    WHERE excluded.revision > revision
"""


class Results:
    """The highest revision of each record, in order of event time."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("")
        self._store.execute("CREATE TABLE records (id TEXT PRIMARY KEY, revision, t, kind, json)")

    def add(self, records: Iterable[Output]) -> None:
        rows = ((each.id, each.revision, each.t, each.kind, encode(each)) for each in records)
        self._store.executemany(_KEEP_HIGHEST, rows)

    def as_json(self, kind: str | None = None) -> Iterator[bytes]:
        query = """SELECT json FROM records WHERE kind = coalesce(?, kind)
                   ORDER BY t, kind != 'landing', kind, id"""
        return (json for (json,) in self._store.execute(query, [kind]))

    def records(self, kind: str | None = None) -> Iterator[Output]:
        return map(read_output, self.as_json(kind))

    def close(self) -> None:
        self._store.close()
