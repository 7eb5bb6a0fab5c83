"""One broker of three is lost for good."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import ConfigResource

from deploy.kafka.broker import Broker
from flarewatch.demo.process import LOOPBACK, free_port
from flarewatch.topics.clients import connect
from tests.support.audit import simulated_arrivals
from tests.support.cluster import Cluster, eventually
from tests.support.fault_run import FaultRun

pytestmark = pytest.mark.faults

NODES = (1, 2, 3)
SMALL_JVM = ("-Xmx320m", "-XX:TieredStopAtLevel=1")


@pytest.fixture
def brokers(tmp_path):
    """Each is a controller too. Ordinary topics keep Kafka's default of one replica."""
    ports = {node: free_port() for node in NODES}
    properties = {
        "controller.quorum.voters": ",".join(f"{n}@{LOOPBACK}:{ports[n]}" for n in NODES),
        "offsets.topic.replication.factor": 3,
        "transaction.state.log.replication.factor": 3,
        "transaction.state.log.min.isr": 2,
        "log.cleaner.dedupe.buffer.size": 8 * 1024 * 1024,
    }

    def start(node):
        (folder := tmp_path / f"node-{node}").mkdir()
        own = properties | {"node.id": node}
        return stack.enter_context(Broker(folder, None, ports[node], SMALL_JVM, **own))

    # No broker answers until the controllers have a majority, so they start together.
    with ExitStack() as stack, ThreadPoolExecutor(len(NODES)) as pool:
        yield dict(zip(NODES, pool.map(start, NODES), strict=True))


def test_nothing_is_lost_or_repeated_when_one_broker_of_three_dies(brokers, tmp_path):
    addresses = ",".join(broker.address for broker in brokers.values())
    with Cluster(SimpleNamespace(address=addresses), tmp_path, group_timeout_s=10) as cluster:
        cluster.configure(partitions=3)
        eventually(lambda: len(connect(cluster.settings)[1].brokers) == 3, "the cluster is whole")
        run = FaultRun(cluster, simulated_arrivals(48), instalments=3)
        cluster.start_worker()
        cluster.wait_until_shared()

        admin, metadata = connect(cluster.settings)
        own = [t for name, t in metadata.topics.items() if name.startswith(cluster.settings.prefix)]
        assert {len(each.replicas) for topic in own for each in topic.partitions.values()} == {3}
        configs = admin.describe_configs([ConfigResource("topic", topic.topic) for topic in own])
        assert {each.result()["min.insync.replicas"].value for each in configs.values()} == {"2"}

        run.play()
        # Every broker leads a partition of each topic. This one leads a transaction log's too.
        coordinator = admin.list_topics().topics["__transaction_state"].partitions[0].leader
        run.play(brokers[coordinator].process.kill)
        assert run.finish() == {}
        assert len(run.expected.landings) >= 48
