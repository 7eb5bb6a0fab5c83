import asyncio
import ssl

import pytest

import flarewatch
from flarewatch.demo.embedded import embedded_broker
from flarewatch.errors import FlarewatchError
from flarewatch.records.outputs import encode
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.async_clients import aiokafka_options
from flarewatch.topics.clients import connection_config
from flarewatch.topics.reading import read_history
from flarewatch.topics.sending import Sender
from tests.support.receiver import alert


def options(**settings):
    return aiokafka_options(connection_config(Settings(**settings)))


def test_a_password_turns_on_verified_tls_unless_that_is_turned_off(tmp_path):
    login = {"kafka_username": "ops", "kafka_password": "pw", "kafka_sasl": "SCRAM-SHA-512"}
    for ca in (None, "probe", str(tmp_path)):
        secure = options(**login, kafka_ca_file=ca)
        assert secure["security_protocol"] == "SASL_SSL"
        assert secure["sasl_mechanism"] == "SCRAM-SHA-512"
        assert secure["ssl_context"].verify_mode == ssl.CERT_REQUIRED
        assert secure["ssl_context"].check_hostname
    assert options(**login, kafka_tls=False)["security_protocol"] == "SASL_PLAINTEXT"


def test_brokers_may_be_written_as_for_librdkafka():
    found = options(broker="PLAINTEXT://a.example:1, [::1]:2 b.example")["bootstrap_servers"]
    assert found == ["a.example:1", "[::1]:2", "b.example"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kafka_username": "ops"}, "needs `kafka_password`"),
        ({"kafka_ca_file": "missing.pem"}, "`kafka_ca_file`: No such file"),
        ({"kafka_cert_file": __file__}, "`kafka_cert_file`"),
    ],
)
def test_an_unusable_setting_is_named(settings, cause):
    with pytest.raises(FlarewatchError, match=cause):
        options(**settings)


def test_a_property_with_no_translation_is_an_error():
    with pytest.raises(FlarewatchError, match=r"no equivalent of ssl\.crl\.location"):
        aiokafka_options(connection_config(Settings()) | {"ssl.crl.location": "crl.pem"})


def test_the_client_works_on_the_demos_broker_and_reports_what_it_skips(tmp_path, caplog):
    async def work():
        async with flarewatch.Client(broker=broker) as client:
            return [await client.review(x) async for x in client.alerts(group="g", follow=False)]

    with embedded_broker(tmp_path) as broker:
        prepare_topics(settings := Settings(broker))
        sender = Sender(settings)
        for value in (b"not JSON", encode(alert(1))):
            sender.send(names.ALERTS, b"N1", value)
        sender.flush()
        (review,) = asyncio.run(work())
        assert [m.value() for m in read_history(settings, ["flight.reviews"])] == [encode(review)]
    assert "skipped an unreadable record" in caplog.text
