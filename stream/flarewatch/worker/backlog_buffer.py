"""Records that have been read, and wait for their monitor.

In a backlog they wait a while. An aircraft's frames are then taken together while its state is in
the CPU's cache, and landings share their scoring and their transaction.
"""

import time
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from confluent_kafka import Message

_MOST_BYTES = 96 * 1024 * 1024
_LONGEST_S = 2.0

Feeds = dict[str, list[Message]]


@dataclass(slots=True)
class _Pile:
    feeds: Feeds = field(default_factory=lambda: defaultdict(list))
    size_bytes: int = 0
    since: float = field(default_factory=time.monotonic)


class BacklogBuffer:
    """A pile of records for each partition."""

    def __init__(self) -> None:
        self._piles: dict[int, _Pile] = defaultdict(_Pile)

    def add(self, partition: int, feed: str, messages: list[Message]) -> None:
        pile = self._piles[partition]
        pile.feeds[feed] += messages
        pile.size_bytes += sum(map(len, messages))

    def discard(self, partition: int) -> None:
        self._piles.pop(partition, None)

    def release(self, is_backlog: bool, due: Container[int]) -> Iterator[tuple[int, Feeds]]:
        """Letting only the largest pile go doubles the size of those that the same memory holds."""
        size_bytes = sum(pile.size_bytes for pile in self._piles.values())
        stale = time.monotonic() - _LONGEST_S
        for partition, pile in sorted(self._piles.items(), key=lambda each: -each[1].size_bytes):
            if not is_backlog or partition in due or size_bytes > _MOST_BYTES or pile.since < stale:
                size_bytes -= pile.size_bytes
                yield partition, self._piles.pop(partition).feeds
