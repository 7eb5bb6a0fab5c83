"""The buffer of records that have been polled but not yet given to their monitor.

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
class _PartitionBuffer:
    """The records of one partition."""

    feeds: Feeds = field(default_factory=lambda: defaultdict(list))
    size_bytes: int = 0
    since: float = field(default_factory=time.monotonic)


class BacklogBuffer:
    """Polled records, by partition and feed."""

    def __init__(self) -> None:
        self._buffers: dict[int, _PartitionBuffer] = defaultdict(_PartitionBuffer)

    def add(self, partition: int, feed: str, messages: list[Message]) -> None:
        held = self._buffers[partition]
        held.feeds[feed] += messages
        held.size_bytes += sum(map(len, messages))

    def discard(self, partition: int) -> None:
        self._buffers.pop(partition, None)

    def release(self, is_backlog: bool, due: Container[int]) -> Iterator[tuple[int, Feeds]]:
        """Yield what is due. Releasing only the largest doubles the batches for the same memory."""
        size_bytes = sum(held.size_bytes for held in self._buffers.values())
        stale = time.monotonic() - _LONGEST_S
        for partition, held in sorted(self._buffers.items(), key=lambda each: -each[1].size_bytes):
            if not is_backlog or partition in due or size_bytes > _MOST_BYTES or held.since < stale:
                size_bytes -= held.size_bytes
                yield partition, self._buffers.pop(partition).feeds
