"""The webhook and the Python client, through a crash of the broker."""

import asyncio

import pytest

import flarewatch
from deploy.kafka.broker import SHORT_LIVED_JVM, Broker
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode
from flarewatch.records.reviews import read_review
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.reading import read_history
from flarewatch.topics.sending import Sender
from tests.kafka.test_consumers import client_of, start_webhook
from tests.support.cluster import Cluster, eventually
from tests.support.receiver import Receiver, alert

pytestmark = pytest.mark.faults


@pytest.fixture
def cluster(tmp_path):
    """A broker of its own, since one with many tests' topics is slow to recover."""
    with (
        Broker(tmp_path, java_options=SHORT_LIVED_JVM) as broker,
        Cluster(broker, tmp_path) as cluster,
    ):
        cluster.configure(partitions=2)
        prepare_topics(cluster.settings)
        yield cluster


def test_the_webhook_and_the_client_outlast_a_killed_broker(cluster, caplog):
    def send(*numbers):
        sender = Sender(cluster.settings)
        for number in numbers:
            sender.send(names.ALERTS, f"N{number}".encode(), encode(alert(number)))
        sender.flush()

    async def work():
        async with client_of(cluster) as client:
            alerts = client.alerts()
            await client.review(first := await anext(alerts))
            second = asyncio.ensure_future(anext(alerts))
            cluster.broker.process.kill()
            try:
                with pytest.raises(flarewatch.FlarewatchError, match="cannot write"):
                    await client.review(first, note="never confirmed")
            finally:
                cluster.broker.start()
            send(2)
            await client.review(await second)

    with Receiver() as receiver:
        _, log = start_webhook(cluster, ops=(receiver, ""))
        send(1)
        asyncio.run(work())
        eventually(lambda: len(set(receiver.taken)) == 2, "both alerts have come")
    reviews = [read_review(each.value()) for each in read_history(cluster.settings, [Feed.REVIEWS])]
    assert [(each.alert_id, each.note) for each in reviews] == [
        ("alert-1", None),
        ("alert-2", None),
    ]
    assert "aiokafka" not in log.read_text() + caplog.text
