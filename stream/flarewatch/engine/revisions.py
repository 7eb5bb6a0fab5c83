"""Keeps what was last said under each id, so that nothing is said twice."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from flarewatch.records.base import Record

R = TypeVar("R", bound=Record)


def revise(said: dict[str, R], record: R) -> list[R]:
    """The record as it should go out now, or nothing if that has been said already."""
    old = said.get(record.id)
    if old is not None:
        if replace(record, revision=old.revision) == old:
            return []
        record = replace(record, revision=old.revision + 1)
    said[record.id] = record
    return [record]


def withdraw(said: dict[str, R], ids: Iterable[str]) -> list[R]:
    return [new for id_ in sorted(ids) for new in revise(said, replace(said[id_], withdrawn=True))]
