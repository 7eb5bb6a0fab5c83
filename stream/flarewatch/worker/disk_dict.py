"""Bytes by name, in a temporary file that goes when the process does. Kafka has the true copy."""

import sqlite3
from collections.abc import Iterator, MutableMapping

_SETUP = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -512;
    CREATE TABLE files (name TEXT PRIMARY KEY, data BLOB);
"""


class DiskDict(MutableMapping[str, bytes]):
    def __init__(self) -> None:
        # A shard opens on one thread and then runs on another, never on both at once.
        self._store = sqlite3.connect("", check_same_thread=False)
        self._store.executescript(_SETUP)

    def __getitem__(self, name: str) -> bytes:
        for (data,) in self._store.execute("SELECT data FROM files WHERE name = ?", (name,)):
            return bytes(data)
        raise KeyError(name)

    def __setitem__(self, name: str, data: bytes) -> None:
        self._store.execute("REPLACE INTO files VALUES (?, ?)", (name, data))

    def __delitem__(self, name: str) -> None:
        if not self._store.execute("DELETE FROM files WHERE name = ?", (name,)).rowcount:
            raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for (name,) in self._store.execute("SELECT name FROM files"))

    def __len__(self) -> int:
        return int(self._store.execute("SELECT count(*) FROM files").fetchone()[0])

    def __del__(self) -> None:
        self._store.close()
