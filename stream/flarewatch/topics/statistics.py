"""Lag and connection state, from librdkafka's statistics, which cost no request."""

import msgspec


class _Broker(msgspec.Struct):
    nodeid: int
    state: str


class _Partition(msgspec.Struct):
    broker: int
    fetch_state: str
    fetchq_cnt: int
    next_offset: int
    ls_offset: int


class _Topic(msgspec.Struct):
    partitions: dict[int, _Partition]


class _Report(msgspec.Struct):
    name: str
    brokers: dict[str, _Broker]
    topics: dict[str, _Topic]


class ConsumerStatistics:
    """The latest reports of some consumers whose topics have the same partitions."""

    def __init__(self) -> None:
        self._reports: dict[str, _Report] = {}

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

    def widest_topic(self) -> tuple[int, str]:
        """The most partitions that any topic has, and its name."""
        topics = (each for report in self._reports.values() for each in report.topics.items())
        return max(
            ((max(t.partitions, default=0) + 1, name) for name, t in topics), default=(0, "")
        )

    def lag(self, partition: int, sharers: int = 1) -> float | None:
        """Records not yet read, over all the topics, or None if a leader is out of touch.

        What a consumer has fetched waits in one queue, whose whole length is reported for every
        partition. All of it may be ahead of this one's records; for a sum, divide it by `sharers`.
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
        return sum(unfetched) + queued / sharers if unfetched else None

    def _update(self, text: str) -> None:
        report = msgspec.json.decode(text, type=_Report)
        self._reports[report.name] = report


def _brokers_up(report: _Report) -> set[int]:
    return {broker.nodeid for broker in report.brokers.values() if broker.state == "UP"}
