"""Storage in temporary files, for state that may not fit in memory. Kafka has the true copy."""

import sqlite3
from collections.abc import Callable, Iterator, MutableMapping


class TemporaryDatabase(sqlite3.Connection):
    """An SQLite database whose file is deleted with this object, or with the process."""

    def __init__(self, schema: str) -> None:
        # A shard opens on one thread and then runs on another, never on both at once.
        super().__init__("", check_same_thread=False)
        self.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -512; {schema}")

    def __del__(self) -> None:
        self.close()


class DiskDict(MutableMapping[str, bytes]):
    """A dict of bytes that is kept on disk."""

    def __init__(self) -> None:
        self._db = TemporaryDatabase("CREATE TABLE items (name TEXT PRIMARY KEY, data BLOB)")

    def __getitem__(self, name: str) -> bytes:
        for (data,) in self._db.execute("SELECT data FROM items WHERE name = ?", (name,)):
            return bytes(data)
        raise KeyError(name)

    def __setitem__(self, name: str, data: bytes) -> None:
        self._db.execute("REPLACE INTO items VALUES (?, ?)", (name, data))

    def __delitem__(self, name: str) -> None:
        if not self._db.execute("DELETE FROM items WHERE name = ?", (name,)).rowcount:
            raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for (name,) in self._db.execute("SELECT name FROM items"))

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM items").fetchone()[0])

    def scan(self, order: Callable[[str], str] | None = None) -> Iterator[tuple[str, bytes]]:
        """All the items in one pass. `order` gives a name's sort key, and SQLite sorts on disk."""
        self._db.create_function("sort_key", 1, order or str)
        sorting = " ORDER BY sort_key(name)" if order else ""
        return self._db.execute(f"SELECT name, data FROM items{sorting}")
