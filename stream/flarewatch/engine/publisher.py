"""The publisher: the only code that numbers a record's revisions.

A record that grows or is corrected is published again with its id and the next revision. Build
the record without a revision and pass it through here. The caller stores what was last published,
in whichever of these forms suits its saved state:

- The last records, in a dict by id. `revise` and `withdraw` update the dict, and return nothing
  for a record that has not changed.
- Only the last revision, 0 before the first. The caller knows when the record has changed, from
  its own state or from a digest, calls `next_revision` and stores the number that comes back:

      trace = next_revision(Trace(...), entry.revision)
      entry.revision = trace.revision

No other module passes `revision=` to a record or does arithmetic on one; a test checks this.
"""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from flarewatch.records.base import Record

R = TypeVar("R", bound=Record)


def next_revision(record: R, last_revision: int) -> R:
    """The record, numbered to follow its last published revision."""
    return replace(record, revision=last_revision + 1)


def revise(published: dict[str, R], record: R) -> list[R]:
    """The record's next revision, or nothing if it equals the last published one."""
    if (last := published.get(record.id)) is not None:
        if with_revision(record, last.revision) == last:
            return []
        record = next_revision(record, last.revision)
    published[record.id] = record
    return [record]


def withdraw(published: dict[str, R], ids: Iterable[str]) -> list[R]:
    """A withdrawing revision of each of these records that is not withdrawn already."""
    withdrawn = [replace(published[id_], withdrawn=True) for id_ in sorted(ids)]
    return [revision for record in withdrawn for revision in revise(published, record)]


def with_revision(record: R, revision: int) -> R:
    """The record under a number that is already known, to compare, digest or repeat it."""
    return replace(record, revision=revision)


def shift_revision(record: R, shift: int | None) -> tuple[R, int]:
    """The record numbered past the `shift` revisions that others published, and that shift.

    Others publish at most one revision after each of the owner's. So if the shift is unknown, the
    number of the owner's earlier revisions is safe: it may skip numbers, but it repeats none.
    """
    if shift is None:
        shift = record.revision - 1
    return replace(record, revision=record.revision + shift), shift
