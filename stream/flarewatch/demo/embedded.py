"""A broker and a Redis that need nothing installed, and keep nothing.

The broker is librdkafka's in-memory cluster. It has no working transactions, and silently drops
all but the last 5 MB of a partition, so it proves nothing about delivery.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

from flarewatch.demo.process import LOOPBACK, check_alive, free_port, running, wait_for_port

BROKER_KEEPS_BYTES = 5 * 1024 * 1024
_THIS = (sys.executable, "-m", "flarewatch.demo.embedded")


@contextmanager
def embedded_broker(folder: Path) -> Iterator[str]:
    """Yields the broker's address."""
    log, address = folder / "broker.log", folder / "broker.address"
    with running([*_THIS, "broker", str(address)], log) as process:
        while not address.exists():
            check_alive(process, "the embedded broker", log)
            time.sleep(0.02)
        yield address.read_text()


@contextmanager
def embedded_redis(folder: Path) -> Iterator[tuple[str, str]]:
    """Yields the URL and the name of a real server if one is installed, or else of fakeredis."""
    log, port = folder / "redis.log", free_port()
    if program := shutil.which("redis-server") or shutil.which("valkey-server"):
        name, command = Path(program).name, redis_command(program, port)
    else:
        name, command = "fakeredis", [*_THIS, "redis", str(port)]
    with running(command, log) as process:
        wait_for_port(process, port, name, log)
        yield f"redis://{LOOPBACK}:{port}/0", name


def redis_command(program: str, port: int) -> list[str]:
    return [program, "--bind", LOOPBACK, "--port", str(port), "--save", "", "--appendonly", "no"]


def _serve_broker(address: Path) -> None:
    from confluent_kafka import Producer

    host = Producer({"test.mock.num.brokers": 1})
    (broker,) = host.list_topics(timeout=10).brokers.values()
    temporary = address.with_suffix(".draft")
    temporary.write_text(f"{broker.host}:{broker.port}")
    temporary.rename(address)
    sys.stdin.read()


def _serve_redis(port: int) -> None:
    from fakeredis import TcpFakeServer

    server = TcpFakeServer((LOOPBACK, port))
    server.daemon_threads = True
    Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    if sys.argv[1] == "broker":
        _serve_broker(Path(sys.argv[2]))
    else:
        _serve_redis(int(sys.argv[2]))
