"""Creates the topics, and checks the ones that exist."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, ClusterMetadata, OffsetSpec, TopicMetadata
from confluent_kafka.cimpl import NewPartitions

from flarewatch.errors import FlarewatchError
from flarewatch.records.inputs import BY_TAIL
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.clients import TIMEOUT_S, connect, explain, log
from flarewatch.topics.configuration import create_topics, enforce_required

_USUAL_REPLICAS = 3
_Answer = TypeVar("_Answer")


def prepare_topics(settings: Settings, stages: Iterable[str] = ()) -> int:
    """Create whatever is missing. Returns the number of partitions that the inputs have."""
    prefix = settings.prefix
    checkpoints = {names.checkpoints(stage): names.CHECKPOINT_CONFIG for stage in stages}
    wanted = {prefix + name: config for name, config in (names.CONFIGS | checkpoints).items()}
    copartitioned = [prefix + name for name in (*BY_TAIL, *checkpoints)]
    admin, cluster = connect(settings)
    try:
        if not is_embedded(cluster):
            _set_up(admin, cluster, settings, wanted)
        elif checkpoints and settings.delivery == "exactly-once":
            raise FlarewatchError(
                f"the broker at {settings.broker} has no working transactions; "
                "set --delivery at-least-once to accept repeats after a crash"
            )
        counts = {name: _count_partitions(admin, name, is_embedded(cluster)) for name in wanted}
    except KafkaException as error:
        raise FlarewatchError(f"cannot set up the topics: {explain(error)}") from None
    _check_equal({name: counts[name] for name in copartitioned})
    return counts[copartitioned[0]]


def is_embedded(cluster: ClusterMetadata) -> bool:
    """Whether it is librdkafka's mock cluster, which has no admin API and no isolation."""
    return (cluster.cluster_id or "").startswith("mockCluster")


def watermarks(admin: AdminClient, topic: TopicMetadata) -> list[tuple[int, int]]:
    """For each partition in turn, its first retained offset and the offset of its next record."""
    places = [TopicPartition(topic.topic or "", number) for number in sorted(topic.partitions)]

    def offsets(spec: OffsetSpec) -> list[int]:
        found = admin.list_offsets(dict.fromkeys(places, spec), request_timeout=TIMEOUT_S)
        return [found[place].result().offset for place in places]

    first, end = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
    return with_retries(lambda: list(zip(offsets(first), offsets(end), strict=True)))


def with_retries(request: Callable[[], _Answer]) -> _Answer:
    """Retry a request, as a new leader or coordinator is in the metadata before it will answer."""
    deadline = time.monotonic() + 3 * TIMEOUT_S
    while True:
        try:
            return request()
        except KafkaException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _set_up(
    admin: AdminClient,
    cluster: ClusterMetadata,
    settings: Settings,
    wanted: Mapping[str, names.TopicConfig],
) -> None:
    partitions = _choose_partition_count(admin, cluster, settings)
    replicas = settings.replication_factor or min(len(cluster.brokers), _USUAL_REPLICAS)
    existing = [name for name in wanted if name in cluster.topics]
    missing = {name: config for name, config in wanted.items() if name not in existing}
    is_chosen = settings.replication_factor is not None
    incomplete = create_topics(admin, missing, partitions, replicas, is_chosen)
    for name in incomplete:
        _count_partitions(admin, name)
    enforce_required(admin, {name: wanted[name] for name in (*existing, *incomplete)})
    if few := [name for name in existing if _count_replicas(cluster.topics[name]) < replicas]:
        advice = "raise that with Kafka's kafka-reassign-partitions"
        log.warning("fewer than %d replicas of %s: %s", replicas, ", ".join(few), advice)


def _choose_partition_count(
    admin: AdminClient, cluster: ClusterMetadata, settings: Settings
) -> int:
    """The number of partitions for the topics keyed by tail. Those never written to grow to it.

    A broker that creates topics on first use gives them its own default, usually one partition.
    """
    inputs = [settings.prefix + feed for feed in BY_TAIL]
    checkpoints = [n for n in cluster.topics if n.startswith(settings.prefix + names.CHECKPOINTS)]
    counts = {
        n: len(cluster.topics[n].partitions) for n in inputs + checkpoints if n in cluster.topics
    }
    asked = settings.partitions
    if set(counts.values()) <= {asked}:
        return asked
    used = {
        name: count
        for name, count in counts.items()
        if any(end for _, end in watermarks(admin, cluster.topics[name]))
    }
    _check_equal(used)
    is_chosen = asked != Settings().partitions
    partitions = max(used.values(), default=max(*counts.values(), asked if is_chosen else 1))
    if partitions < asked or (is_chosen and partitions > asked):
        name = next(name for name, count in (used or counts).items() if count == partitions)
        problem = f"`partitions` is {asked}, but {name} already exists with {partitions}"
        if is_chosen and partitions < asked and not checkpoints:
            raise FlarewatchError(
                f"{problem}, and holds records: set `partitions` to {partitions} to keep that for "
                "good, or delete the topic and start Flarewatch before its producers"
            )
        log.warning("%s, which stands", problem)
    for name in [name for name, count in counts.items() if count < partitions]:
        grown = admin.create_partitions([NewPartitions(name, partitions)])[name].exception()
        # Another worker may have got there first, so the count decides and not the error.
        if _count_partitions(admin, name, at_least=partitions) < partitions:
            raise FlarewatchError(f"cannot give {name} {partitions} partitions: {grown}")
    return partitions


def _check_equal(counts: Mapping[str, int]) -> None:
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise FlarewatchError(f"these topics need the same number of partitions: {found}")


def _count_replicas(topic: TopicMetadata) -> int:
    return min((len(each.replicas) for each in topic.partitions.values()), default=0)


def _count_partitions(
    admin: AdminClient, name: str, create_by_asking: bool = False, at_least: int = 1
) -> int:
    """Count a topic's partitions, waiting for new ones to reach the broker's metadata."""
    deadline, count = time.monotonic() + TIMEOUT_S, 0
    while count < at_least and time.monotonic() < deadline:
        topic = admin.list_topics(name if create_by_asking else None, TIMEOUT_S).topics.get(name)
        if topic and all(each.leader >= 0 for each in topic.partitions.values()):
            count = len(topic.partitions)
        time.sleep(0.1 if count < at_least else 0)
    if not count:
        raise FlarewatchError(f"the topic {name} has no leader")
    return count


def has_history(settings: Settings, stage: str) -> bool:
    """Whether a worker has ever started on these topics."""
    return settings.prefix + names.checkpoints(stage) in connect(settings)[1].topics
