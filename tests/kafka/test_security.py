"""TLS and SASL to Kafka, TLS and a password to Redis."""

import asyncio
from contextlib import closing, suppress

import psutil
import pytest
import trustme
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from cryptography.hazmat.primitives import serialization as pem
from msgspec.structs import asdict, replace

import flarewatch
from deploy.kafka.broker import SHORT_LIVED_JVM, Broker
from flarewatch.demo.embedded import redis_command
from flarewatch.demo.local_worker import local_worker
from flarewatch.demo.process import free_port, running, wait_for_port
from flarewatch.errors import FlarewatchError, UnreachableError
from flarewatch.records.outputs import encode
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.clients import connect
from flarewatch.topics.reading import read_history
from flarewatch.topics.replay import play
from flarewatch.topics.sending import Sender
from flarewatch.views.store import open_views
from tests.support.audit import simulated_arrivals
from tests.support.cluster import eventually
from tests.support.commands import COMMAND
from tests.support.dashboard import ApiClient, running_dashboard
from tests.support.receiver import Receiver, alert
from tests.support.samples import write_outputs

pytestmark = pytest.mark.kafka

KAFKA_PASSWORD, REDIS_PASSWORD = "kafka-s3cret", "redis-s3cret"


@pytest.fixture(scope="module")
def mutual_tls_port():
    return free_port()


@pytest.fixture(scope="module")
def secured(tmp_path_factory, mutual_tls_port):
    folder = tmp_path_factory.mktemp("secured")
    authority, ca_file, server_file = trustme.CA(), folder / "ca.pem", folder / "server.pem"
    authority.cert_pem.write_to_path(ca_file)
    server = authority.issue_cert("127.0.0.1")
    key = pem.load_pem_private_key(server.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    server_file.write_bytes(pkcs8 + server.cert_chain_pems[0].bytes())

    kafka_port, redis_port = free_port(), free_port()
    login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required"
    protocols = "PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
    properties = {
        "more_listeners": f",SASL_SSL://127.0.0.1:{kafka_port},SSL://127.0.0.1:{mutual_tls_port}",
        "listener.security.protocol.map": protocols,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server_file,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca_file,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": f"{scram};",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{scram};",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{login} user_ops="{KAFKA_PASSWORD}";',
    }
    redis = [
        *redis_command("redis-server", 0),
        *("--tls-port", str(redis_port), "--tls-auth-clients", "no"),
        *("--tls-cert-file", server_file, "--tls-key-file", server_file),
        *("--requirepass", REDIS_PASSWORD),
    ]
    with (
        Broker(folder, java_options=SHORT_LIVED_JVM, **properties),
        running(redis, folder / "redis.log") as process,
    ):
        wait_for_port(process, redis_port, "Redis", folder / "redis.log")
        settings = Settings(
            f"127.0.0.1:{kafka_port}",
            f"rediss://:{REDIS_PASSWORD}@127.0.0.1:{redis_port}/0",
            kafka_ca_file=str(ca_file),
            kafka_username="ops",
            kafka_password=KAFKA_PASSWORD,
            redis_ca_file=str(ca_file),
        )
        eventually(lambda: answers(settings), "the broker is over its slow first handshake")
        yield settings


def answers(settings):
    with suppress(UnreachableError):
        return connect(settings)


def test_the_whole_path_runs_secured_and_logs_no_secret(secured, tmp_path):
    with local_worker(secured, tmp_path) as worker, closing(open_views(secured)) as views:
        worker.wait_until_ready()
        play(simulated_arrivals(1), Sender(secured), 0, lambda _: None)
        eventually(views.alerts, "the alert is in Redis")
        sockets = psutil.Process(worker.process.pid).net_connections()
        assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    assert worker.process.returncode == 0
    assert "s3cret" not in worker.log.read_text()


def client_of(settings):
    own = {name: value for name, value in asdict(settings).items() if name.startswith("kafka_")}
    return flarewatch.Client(broker=settings.broker, prefix=settings.prefix, **own)


def review_alerts(settings):
    async def work():
        async with client_of(settings) as client:
            return [await client.review(x) async for x in client.alerts(group="g", follow=False)]

    return asyncio.run(work())


def publish(settings, record):
    sender = Sender(settings)
    sender.send(names.ALERTS, b"N1", encode(record))
    sender.flush()


@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "certificate"])
def test_the_python_client_logs_in_by_every_method(secured, mutual_tls_port, login):
    settings = replace(secured, prefix=f"{login}.")
    if login == "certificate":
        file = secured.kafka_ca_file.replace("ca.pem", "server.pem")
        settings = replace(settings, broker=f"127.0.0.1:{mutual_tls_port}", kafka_username=None)
        settings = replace(settings, kafka_cert_file=file, kafka_key_file=file)
    elif login != "PLAIN":
        kind = ScramCredentialInfo(ScramMechanism[login.replace("-", "_")], 4096)
        user = UserScramCredentialUpsertion("ops", kind, KAFKA_PASSWORD.encode())
        admin, _ = connect(secured)
        admin.alter_user_scram_credentials([user])["ops"].result()
        settings = replace(settings, kafka_sasl=login)
    eventually(lambda: answers(settings), "the broker knows the user")
    prepare_topics(settings)
    publish(settings, alert(1))
    (review,) = review_alerts(settings)
    assert [each.value() for each in read_history(settings, ["flight.reviews"])] == [encode(review)]


def test_the_webhook_and_the_dashboards_reviews_run_secured(secured, tmp_path, monkeypatch):
    settings, log = replace(secured, prefix="web."), tmp_path / "webhook.log"
    prepare_topics(settings)
    publish(settings, alert(1))
    with closing(open_views(settings)) as views, running_dashboard(settings) as url:
        write_outputs(views, [alert(1)])
        assert ApiClient(url)("/api/reviews", {"alert_id": "alert-1"}).status == 202
    assert [each.key() for each in read_history(settings, ["flight.reviews"])] == [b"N1"]
    with Receiver() as receiver:
        own = {"URL": receiver.url, "SECRET": receiver.secret, "START": "beginning"}
        own = {f"FLAREWATCH_WEBHOOK_{name}": value for name, value in own.items()}
        for variable in (settings.as_variables() | own).items():
            monkeypatch.setenv(*variable)
        with running([*COMMAND, "webhook"], log):
            eventually(lambda: receiver.taken == [("alert-1", 1)], "the alert has come")
    assert "s3cret" not in log.read_text()


@pytest.mark.parametrize(
    ("change", "reach", "cause"),
    [
        ({"kafka_password": "wrong-s3cret"}, connect, "Authentication failed"),
        ({"kafka_ca_file": None}, connect, "certificate verify failed"),
        ({"kafka_password": "wrong-s3cret"}, review_alerts, "Authentication failed"),
        ({"redis_ca_file": None}, open_views, "certificate verify failed"),
    ],
)
def test_a_wrong_password_or_an_unknown_certificate_is_refused(secured, change, reach, cause):
    with pytest.raises(FlarewatchError, match=cause) as refusal:
        reach(replace(secured, **change))
    assert "s3cret" not in str(refusal.value)
