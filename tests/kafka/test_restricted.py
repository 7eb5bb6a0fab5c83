"""A cluster run by somebody else: it has a topic policy, as managed services do, and ACLs."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from confluent_kafka.admin import AclBinding, AclBindingFilter, ConfigResource
from msgspec.structs import replace

from deploy.kafka.broker import JARS, SHORT_LIVED_JVM, Broker
from flarewatch.demo.local_worker import local_worker
from flarewatch.demo.process import LOOPBACK, free_port
from flarewatch.errors import FlarewatchError, UnreachableError
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.clients import connect
from flarewatch.worker.recovery import recover_checkpoints
from tests.support.audit import analyze_records, audit, simulated_arrivals
from tests.support.cluster import eventually

pytestmark = pytest.mark.kafka

DOCS = Path(__file__).parents[2] / "docs" / "deployment.md"
SET_UP_OPERATIONS = ("CREATE", "ALTER_CONFIGS", "ALTER")
POLICY = """
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.*;

public class Policy implements CreateTopicPolicy, AlterConfigPolicy {
    public void validate(CreateTopicPolicy.RequestMetadata r) { check(r.topic(), r.configs()); }
    public void validate(AlterConfigPolicy.RequestMetadata r) {
        check(r.resource().name(), r.configs());
    }
    void check(String topic, Map<String, String> configs) {
        configs.forEach((name, value) -> {
            if (name.equals("segment.bytes") && Long.parseLong(value) < 50 * 1024 * 1024
                || name.equals("segment.ms") || name.equals("min.cleanable.dirty.ratio")
                || topic.startsWith("stamped.") && name.equals("message.timestamp.type")
                || topic.startsWith("limited.") && value.equals("-1"))
                throw new PolicyViolationException("not in this plan");
        });
    }
    public void configure(Map<String, ?> configs) {}
    public void close() {}
}
"""


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    """Its plain listener is the administrator's. Flarewatch logs in on the other."""
    folder, port = tmp_path_factory.mktemp("restricted"), free_port()
    (folder / "Policy.java").write_text(POLICY)
    subprocess.run(["javac", "-cp", f"{JARS}/*", folder / "Policy.java"], check=True)
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_fw="test";'
    protocols = "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"
    properties = {
        "more_listeners": f",SASL_PLAINTEXT://{LOOPBACK}:{port}",
        "listener.security.protocol.map": protocols,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": login,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "create.topic.policy.class.name": "Policy",
        "alter.config.policy.class.name": "Policy",
    }
    with Broker(folder, java_options=SHORT_LIVED_JVM, **properties) as broker:
        broker.login_address = f"{LOOPBACK}:{port}"
        yield broker


def documented_acls(prefix):
    rows = re.findall(r"^\| `([A-Z_]+)` \|(.*)\|(.*)\|$", DOCS.read_text(), re.MULTILINE)
    return [
        (resource, prefix + pattern, "PREFIXED", "User:fw", "*", operation, "ALLOW")
        for resource, patterns, operations in rows
        for pattern in re.findall("`(.*?)`", patterns)
        for operation in re.findall("`(.*?)`", operations)
    ]


def wait_for_all(futures):
    return [future.result() for future in futures.values()]


def log_in(cluster):
    login = {"kafka_username": "fw", "kafka_password": "test", "kafka_tls": False}
    settings = replace(cluster.settings, broker=cluster.broker.login_address, **login)

    def answers():
        with suppress(UnreachableError):
            return connect(settings)

    eventually(answers, "the broker is over its slow first handshake")
    return settings


def test_the_documented_acls_are_enough_and_refused_tuning_stops_nothing(cluster):
    cluster.configure(partitions=1)
    settings, (admin, _) = log_in(cluster), connect(cluster.settings)
    with pytest.raises(FlarewatchError, match=r"cannot set up the topics: .*[Aa]uthorization"):
        prepare_topics(settings)

    acls, records = documented_acls(settings.prefix), simulated_arrivals(2)
    wait_for_all(admin.create_acls([AclBinding(*acl) for acl in acls]))
    with local_worker(settings, cluster.folder) as first:
        first.wait_until_ready()
    assert "without segment.bytes=33554432, min.cleanable.dirty.ratio=0.2" in first.log.read_text()
    topic = ConfigResource("topic", settings.prefix + names.checkpoints("flights"))
    assert admin.describe_configs([topic])[topic].result()["cleanup.policy"].value == "compact"

    unneeded = [AclBindingFilter(*acl) for acl in acls if acl[5] in SET_UP_OPERATIONS]
    assert all(wait_for_all(admin.delete_acls(unneeded)))
    with local_worker(settings, cluster.folder) as second:
        cluster.workers.append(second)
        cluster.send(records)
        cluster.wait_until_done()
        eventually(cluster.views().alerts, "the alerts are in Redis")
    assert audit(cluster.outputs(), analyze_records(records, cluster.folder)) == {}
    assert "uthoriz" not in second.log.read_text()

    wait_for_all(admin.create_acls([AclBinding(*acl) for acl in acls]))
    cluster.delete_topics(names.checkpoints("flights"))
    assert [each.stage for each in recover_checkpoints(settings)] == ["flights"]


def test_a_refused_timestamp_type_is_logged(cluster, caplog):
    assert prepare_topics(replace(cluster.settings, prefix="stamped.", partitions=1)) == 1
    assert "stamped.qar.frames could lose records without message.timestamp.type" in caplog.text


def test_results_that_would_expire_stop_the_start_with_the_remedy(cluster):
    with pytest.raises(
        FlarewatchError, match=r"without retention\.ms=-1.* a limit that you accept"
    ):
        prepare_topics(replace(cluster.settings, prefix="limited.", partitions=1))
