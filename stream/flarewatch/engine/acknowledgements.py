"""Revises a fleet alert when a review names it, so that no monitor has to.

A monitor numbers an alert's revisions as if it were alone, and each goes out with a shift added.
The acknowledgement takes the next number and raises the shift by one. So a monitor's revision `r`
never goes out as more than `2r - 1`, nor its acknowledgement as more than `2r`. If the shift has
been forgotten, `2r - 1` is therefore safe: it may skip numbers, but it repeats none.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from flarewatch.engine.bucketed_store import BucketedStore, Retention, hash_id, store_for
from flarewatch.engine.spill import Store
from flarewatch.errors import BadRecordError
from flarewatch.records.base import Record
from flarewatch.records.outputs import Alert, record_id
from flarewatch.records.reviews import Review

OPEN = Retention(buckets=16_384, depth=32, per_tail=256)
ANSWERED = Retention(buckets=32_768, depth=32, per_tail=256)

_Open = tuple[int, Alert]
"""The shift, and the alert as it last went out."""
_Answered = tuple[int | None]
"""The shift, or None if the alert has not been seen. Most are flight alerts, and never will be."""


class Acknowledgements:
    """It sees alerts on their way out, and never those that come back as input."""

    name = "acknowledgements"
    state_version = 1

    def __init__(self, store: Store) -> None:
        self.changed: set[str] = set()
        self._open = BucketedStore[_Open]("open/", _Open, self.changed, store, OPEN)
        self._answered = BucketedStore[_Answered](
            "answered/", _Answered, self.changed, store, ANSWERED
        )

    def stamp(self, records: Iterable[Record]) -> list[Record]:
        """What the monitors have said, as it should go out."""
        return [self._stamp(each) if isinstance(each, Alert) else each for each in records]

    def answer(self, review: Review) -> list[Alert]:
        """The new revision, unless the alert is unknown or has been answered already."""
        mark = hash_id(_alert_id(review.alert_id))
        if self._open.has_expired(mark):
            raise BadRecordError("too late: this alert has expired, so it cannot be acknowledged")
        if (known := self._open.take(mark)) is None:
            if self._answered.get(mark) is None:
                self._answered.put(mark, (None,), review.tail)
            return []
        shift, alert = known
        self._answered.put(mark, (shift + 1,), alert.tail)
        return [replace(alert, revision=alert.revision + 1, acknowledged=True)]

    def snapshot(self, key: str) -> bytes | None:
        return store_for(key, (self._open, self._answered)).snapshot(key)

    def restore(self, key: str, data: bytes, version: int) -> None:
        store_for(key, (self._open, self._answered)).restore(key, data)

    def _stamp(self, alert: Alert) -> Alert:
        mark = hash_id(alert.id)
        answered, known = self._answered.get(mark), self._open.get(mark)
        shift = (answered or known or (None,))[0]
        if shift is None:
            shift = alert.revision - 1
        alert = replace(alert, revision=alert.revision + shift, acknowledged=bool(answered))
        if answered:
            self._answered.put(mark, (shift,))
        elif known is None or alert.revision > known[1].revision:
            self._open.put(mark, (shift, alert), alert.tail)
        return alert


def _alert_id(id_: str) -> str:
    """A review may name a drift incident by its own record."""
    return record_id("alert", id_) if id_.startswith("drift-") else id_
