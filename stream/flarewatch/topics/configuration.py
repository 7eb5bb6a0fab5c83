"""Creates topics with as much of their configuration as the cluster allows, and checks the rest."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

from flarewatch.errors import FlarewatchError
from flarewatch.topics.clients import explain, log
from flarewatch.topics.names import TIMESTAMP_TYPE, TopicConfig

_REPLICAS = "replication.factor"
_IN_SYNC = "min.insync.replicas"
_BROKER_DEFAULT = -1
_REFUSALS = {
    KafkaError.POLICY_VIOLATION,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REQUEST,
    KafkaError.INVALID_REPLICATION_FACTOR,
}


def create_topics(
    admin: AdminClient,
    configs: Mapping[str, TopicConfig],
    partitions: int,
    replicas: int,
    are_replicas_required: bool,
) -> list[str]:
    """Create topics, leaving out the settings that are refused. Returns those that lack any."""
    replication = {_REPLICAS: str(replicas)}
    fixed = replication if are_replicas_required else {}
    # With three copies, a write survives one broker's loss, and writing goes on without it.
    in_sync = {_IN_SYNC: "2"} if replicas >= 3 else {}
    wanted = {n: c.required | replication | in_sync | c.preferred for n, c in configs.items()}
    topics = [_new_topic(name, partitions, config) for name, config in wanted.items()]
    incomplete = []
    for name, created in admin.create_topics(topics).items() if topics else ():
        if (refusal := _refusal(created.exception())) is None:
            continue
        for config in _subsets(wanted[name], fixed):
            (retried,) = admin.create_topics([_new_topic(name, partitions, config)]).values()
            if _refusal(retried.exception()) is None:
                left_out = ", ".join(f"{k}={v}" for k, v in wanted[name].items() if k not in config)
                log.warning("created %s without %s, which was refused: %s", name, left_out, refusal)
                incomplete.append(name)
                break
        else:
            raise FlarewatchError(f"cannot create the topic {name}: {refusal}")
    return incomplete


def enforce_required(admin: AdminClient, configs: Mapping[str, TopicConfig]) -> None:
    """Give existing topics their required settings. A retention set on the topic itself stands."""
    resources = [ConfigResource(ResourceType.TOPIC, n) for n, c in configs.items() if c.required]
    for resource, described in admin.describe_configs(resources).items() if resources else ():
        actual = described.result()
        for name, value in configs[resource.name].required.items():
            if (found := actual.get(name)) is not None:
                is_chosen = ConfigSource(found.source) is ConfigSource.DYNAMIC_TOPIC_CONFIG
                if found.value == value or (is_chosen and name.startswith("retention.")):
                    continue
            _set(admin, resource.name, name, value)


def _set(admin: AdminClient, topic: str, name: str, value: str) -> None:
    entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
    change = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=[entry])
    try:
        admin.incremental_alter_configs([change])[change].result()
    except KafkaException as error:
        problem = (
            f"{topic} could lose records without {name}={value}, which the cluster refused "
            f"({explain(error)})"
        )
        if name != TIMESTAMP_TYPE:
            other = ", or a limit that you accept," if name.startswith("retention.") else ""
            raise FlarewatchError(f"{problem}: have that{other} set on the topic") from None
        log.warning("%s: producers must stamp each record with the time of sending", problem)


def _subsets(config: dict[str, str], fixed: dict[str, str]) -> Iterator[dict[str, str]]:
    """The configurations to try in place of a refused one, the fullest first.

    A refusal names its cause only in free text, and a policy may also insist on a setting.
    """
    optional = [each for each in config.items() if each[0] not in fixed]
    for size in reversed(range(len(optional))):
        for subset in combinations(optional, size):
            candidate = fixed | dict(subset)
            if _REPLICAS in candidate or _IN_SYNC not in candidate:
                yield candidate


def _new_topic(name: str, partitions: int, config: dict[str, str]) -> NewTopic:
    replicas = int(config.get(_REPLICAS, _BROKER_DEFAULT))
    rest = {key: value for key, value in config.items() if key != _REPLICAS}
    return NewTopic(name, partitions, replicas, config=rest)


def _refusal(error: BaseException | None) -> str | None:
    """Why a topic's settings were refused, or None if it exists now. Other errors are raised."""
    if error is None:
        return None
    if isinstance(error, KafkaException):
        if error.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS:
            return None
        if error.args[0].code() in _REFUSALS:
            return explain(error)
    raise error
