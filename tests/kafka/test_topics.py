import random
import time
from collections import Counter
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource, NewPartitions, NewTopic
from msgspec.structs import replace

from flarewatch.errors import FlarewatchError
from flarewatch.records.delays import WEATHER_TOPIC
from flarewatch.records.inputs import BY_TAIL, Feed
from flarewatch.records.spares import STOCK_TOPIC
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.clients import connect, new_consumer, new_producer
from flarewatch.topics.reading import read_history
from tests.support.cluster import PATIENCE_S, eventually

pytestmark = pytest.mark.kafka


def create(settings, name, partitions, config=None):
    admin, _ = connect(settings)
    topic = NewTopic(settings.prefix + name, partitions, config=config or {})
    admin.create_topics([topic])[topic.topic].result()
    eventually(
        lambda: topic.topic in admin.list_topics(timeout=PATIENCE_S).topics, "the topic exists"
    )


def write(settings, name, **options):
    producer = new_producer(settings)
    producer.produce(settings.prefix + name, b"{}", **options)
    assert producer.flush(PATIENCE_S) == 0


def setting(settings, name, key):
    admin, _ = connect(settings)
    resource = ConfigResource("topic", settings.prefix + name)
    return admin.describe_configs([resource])[resource].result()[key].value


def test_results_are_kept_for_ever_unless_an_operator_chose_otherwise(cluster):
    settings = cluster.settings
    create(settings, "flight.results", 1)
    create(settings, "flarewatch.checkpoints.flights", 6)
    create(settings, "flight.alerts", 1, {"retention.ms": "1000000"})
    assert prepare_topics(settings, ["flights"]) == 6

    eventually(lambda: setting(settings, "flight.results", "retention.ms") == "-1", "it is mended")
    assert setting(settings, "flight.reviews", "retention.ms") == "-1"
    assert setting(settings, "flight.alerts", "retention.ms") == "1000000"
    policy = (settings, "flarewatch.checkpoints.flights", "cleanup.policy")
    eventually(lambda: setting(*policy) == "compact", "the checkpoints are compacted")


def test_new_topics_follow_the_partitions_of_an_existing_input(cluster):
    create(cluster.settings, "qar.frames", 3)
    assert prepare_topics(cluster.settings, ["flights"]) == 3


def test_an_empty_topic_does_not_decide_the_partitions(cluster):
    cluster.configure(partitions=24)
    create(cluster.settings, "qar.frames", 1)
    assert prepare_topics(cluster.settings, ["flights"]) == 24


def test_a_topic_that_a_producer_made_does_not_decide_the_partitions_unasked(cluster, caplog):
    create(cluster.settings, "qar.frames", 1)
    write(cluster.settings, "qar.frames")
    asking = replace(cluster.settings, partitions=24)
    with pytest.raises(FlarewatchError, match=r"is 24, but .*qar\.frames already exists with 1"):
        prepare_topics(asking, ["flights"])

    assert prepare_topics(cluster.settings, ["flights"]) == 1
    assert "`partitions` is 6, but" in caplog.text
    # An installation that has already run keeps running.
    assert prepare_topics(asking, ["flights"]) == 1
    assert "`partitions` is 24, but" in caplog.text


@pytest.mark.parametrize("exists", [False, True])
def test_input_retention_counts_from_the_time_of_arrival(cluster, exists):
    settings, feeds = cluster.settings, (*BY_TAIL, WEATHER_TOPIC, STOCK_TOPIC)
    for feed in feeds if exists else ():
        create(settings, feed, 6, {"retention.ms": "604800000"})
    prepare_topics(settings)
    for feed in feeds:
        place = (settings, feed, "message.timestamp.type")
        eventually(lambda at=place: setting(*at) == "LogAppendTime", "the broker sets the time")
    before_ms = time.time() * 1000
    write(settings, Feed.FRAMES, timestamp=1_000)
    (stored,) = read_history(settings, [Feed.FRAMES])
    assert stored.timestamp()[1] >= int(before_ms)


def test_more_replicas_than_brokers_are_refused(cluster):
    with pytest.raises(FlarewatchError, match=r"cannot create the topic .* replication factor"):
        prepare_topics(replace(cluster.settings, replication_factor=3))


def test_inputs_with_different_partitions_are_refused(cluster):
    for name, partitions in (("qar.frames", 3), ("flight.events", 2)):
        create(cluster.settings, name, partitions)
        write(cluster.settings, name)
    with pytest.raises(FlarewatchError, match=r"qar\.frames has 3, .*flight\.events has 2"):
        prepare_topics(cluster.settings, ["flights"])


def test_a_worker_stops_with_the_reason_if_an_input_topic_grows(cluster):
    worker = cluster.start_worker()
    worker.wait_until_ready()
    admin, _ = connect(cluster.settings)
    frames = cluster.settings.prefix + "qar.frames"
    admin.create_partitions([NewPartitions(frames, 8)])[frames].result()
    assert worker.process.wait(PATIENCE_S) == 1
    assert "qar.frames has grown from 6 to 8 partitions" in worker.log.read_text()


def test_no_partition_of_a_backlog_waits_for_the_others(cluster):
    settings, each = cluster.settings, 12_000
    sender, rng = cluster.connect(), random.Random(1)
    for partition in range(settings.partitions):
        for _ in range(each):
            sender.send(Feed.FRAMES, None, rng.randbytes(1_000), partition)
    sender.flush()
    topic, read = settings.prefix + Feed.FRAMES, Counter()
    with closing(new_consumer(settings, "fairness")) as consumer:
        consumer.assign([TopicPartition(topic, n, 0) for n in range(settings.partitions)])
        while max(read.values(), default=0) < each:
            read.update(message.partition() for message in consumer.consume(500, PATIENCE_S))
            time.sleep(0.02)  # Slower than the broker, as a worker is.
    assert min(read[n] for n in range(settings.partitions)) > each / 2
