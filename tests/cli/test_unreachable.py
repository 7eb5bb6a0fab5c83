"""A server that is not there gives one line that names it."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from flarewatch.demo.embedded import embedded_broker
from flarewatch.simulation import DEMO_FLEET
from tests.support.commands import flarewatch, only_error


@pytest.fixture
def nowhere():
    """An address of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_no_kafka(nowhere):
    def run(command):
        return flarewatch(*command, "--broker", nowhere, "--redis", nowhere, check=False)

    with ThreadPoolExecutor() as pool:
        for done in pool.map(run, [["worker"], ["alerts"], ["replay", DEMO_FLEET]]):
            assert f"cannot reach Kafka at {nowhere}" in only_error(done)


@pytest.mark.parametrize("command", ["worker", "rebuild"])
def test_no_redis(tmp_path, nowhere, command):
    with embedded_broker(tmp_path) as broker:
        redis = f"redis://:hunter2@{nowhere}"
        line = only_error(flarewatch(command, "--broker", broker, "--redis", redis, check=False))
    assert f"cannot reach Redis at redis://{nowhere}" in line
    assert "hunter2" not in line
