"""Lag and connection state, from librdkafka's statistics, which cost no request."""

import msgspec


class _BrokerStats(msgspec.Struct):
    """One broker's connection."""

    nodeid: int
    state: str


class _PartitionStats(msgspec.Struct):
    """The fetching of one partition."""

    broker: int
    fetch_state: str
    fetchq_cnt: int
    next_offset: int
    ls_offset: int


class _TopicStats(msgspec.Struct):
    """One topic's partitions."""

    partitions: dict[int, _PartitionStats]


class _ClientStats(msgspec.Struct):
    """The fields that are read of one consumer's statistics."""

    name: str
    brokers: dict[str, _BrokerStats]
    topics: dict[str, _TopicStats]


class ConsumerStatistics:
    """The latest reports of some consumers whose topics have the same partitions."""

    def __init__(self) -> None:
        self._reports: dict[str, _ClientStats] = {}

    @property
    def config(self) -> dict[str, object]:
        """What a consumer needs in order to report here."""
        return {
            "statistics_interval_ms": 1000,
            "stats_cb": self._update,
            "topic_metadata_refresh_interval_ms": 5000,
        }

    @property
    def is_connected(self) -> bool:
        return any(_brokers_up(report) for report in self._reports.values())

    def largest_topic(self) -> tuple[int, str]:
        """The most partitions that any topic has, and its name."""
        topics = (each for report in self._reports.values() for each in report.topics.items())
        return max(
            ((max(t.partitions, default=0) + 1, name) for name, t in topics), default=(0, "")
        )

    def lag(self, partition: int, partitions_sharing: int = 1) -> float | None:
        """The records not yet read, over all the topics, or None if a leader is out of touch.

        What a consumer has fetched waits in one queue, whose whole length is reported for every
        partition. All of it may be ahead of this one's records. For a sum over the partitions, it
        is divided by `partitions_sharing`.
        """
        unfetched, queued = [], 0
        for report in self._reports.values():
            up, queue = _brokers_up(report), 0
            for topic in report.topics.values():
                state = topic.partitions.get(partition)
                if state is None or state.fetch_state == "none":
                    continue
                if state.broker not in up or min(state.ls_offset, state.next_offset) < 0:
                    return None
                unfetched.append(max(state.ls_offset - state.next_offset, 0))
                queue = max(queue, state.fetchq_cnt)
            queued += queue
        return sum(unfetched) + queued / partitions_sharing if unfetched else None

    def _update(self, text: str) -> None:
        report = msgspec.json.decode(text, type=_ClientStats)
        self._reports[report.name] = report


def _brokers_up(report: _ClientStats) -> set[int]:
    return {broker.nodeid for broker in report.brokers.values() if broker.state == "UP"}
