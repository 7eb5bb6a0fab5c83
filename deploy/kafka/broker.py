"""One Apache Kafka node on loopback. `make kafka` fetches its jars and runs this file."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from confluent_kafka.admin import AdminClient

from flarewatch.demo.process import LOOPBACK, Process, free_port, running, wait_for_port
from flarewatch.errors import FlarewatchError

JARS = Path(__file__).parents[2] / ".cache" / "kafka"
_JAVA = ("java", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true")
SHORT_LIVED_JVM = ("-Xmx1g", "-XX:TieredStopAtLevel=1")
"""Options for a test's broker, which ends before the optimising compiler would repay its cost."""
_CLUSTER_ID = "ZmxhcmV3YXRjaC1sb2NhbA"
_ANSWER_S = 90


class Broker:
    """A broker that can be stopped and started again on the same data."""

    process: Process

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        controller_port: int | None = None,
        java_options: Sequence[str] = ("-Xmx1g",),
        **extra: str,
    ) -> None:
        """`extra` are broker properties. Classes in `folder`, such as a policy, can be loaded."""
        self._java = (*_JAVA, *java_options, "-cp", f"{JARS}/*{os.pathsep}{folder}")
        self.port = port or free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self._log, self._file = folder / "kafka.log", folder / "kafka.properties"
        self._stack = ExitStack()
        controller = f"{LOOPBACK}:{controller_port or free_port()}"
        listeners = f"PLAINTEXT://{self.address}{extra.pop('more_listeners', '')}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "log.dirs": folder / "kafka",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        } | extra
        self._file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))

    def start(self) -> None:
        self.process = self._stack.enter_context(
            running([*self._java, "kafka.Kafka", str(self._file)], self._log)
        )
        wait_for_port(self.process, self.port, "Kafka", self._log)
        # The port opens well before a cold JVM can answer within a client's timeout.
        AdminClient({"bootstrap.servers": self.address}).list_topics(timeout=_ANSWER_S)

    def __enter__(self) -> Self:
        if not (JARS / "fetched").exists():
            raise FlarewatchError("Kafka's jars are missing: run this through make")
        storage = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", str(self._file)]
        subprocess.run([*self._java, *storage], check=True, capture_output=True)
        with self._stack:
            self.start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()  # Its data is about to be deleted, so there is nothing to flush.
        self._stack.close()


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    try:
        with TemporaryDirectory() as name, Broker(Path(name), 9092) as broker:
            print(
                f"Kafka is on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True
            )
            with suppress(KeyboardInterrupt):
                broker.process.wait()
    except FlarewatchError as error:
        sys.exit(f"error: {error}")
