"""Apache Kafka, a real Redis and workers, with handles to break each."""

import signal
import time
from contextlib import ExitStack, closing, suppress
from operator import ge
from uuid import uuid4

from confluent_kafka import OFFSET_END, KafkaException, TopicPartition
from msgspec.structs import replace

from flarewatch.demo.embedded import redis_command
from flarewatch.demo.local_worker import COMMAND, local_worker
from flarewatch.demo.process import free_port, running, stop, wait_for_port
from flarewatch.records.inputs import BY_TAIL
from flarewatch.settings import Settings
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.clients import TIMEOUT_S, connect, new_consumer
from flarewatch.topics.reading import OutputFollower
from flarewatch.topics.replay import play
from flarewatch.topics.sending import Sender
from flarewatch.views.store import open_views

PATIENCE_S = 240
"""For any one wait. Only a test that is failing sits it out."""


def eventually(is_true, what, timeout_s=PATIENCE_S):
    deadline = time.monotonic() + timeout_s
    while not (result := is_true()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return result


class Cluster(ExitStack):
    def __init__(self, broker, folder, group_timeout_s=3):
        """A short timeout replaces a dead worker soon, but also one that is only held up."""
        super().__init__()
        self.broker, self.folder = broker, folder
        self.redis_port = free_port()
        self.settings = Settings(
            broker.address,
            f"redis://127.0.0.1:{self.redis_port}/0",
            prefix=f"{uuid4().hex[:8]}.",
            checkpoint_s=1.5,
            status_s=1,
            group_timeout_s=group_timeout_s,
        )
        self.workers = []
        self._sender = self._observers = None
        self._outputs, self._follower = [], None
        self.start_redis()

    def __exit__(self, *details):
        for worker in self.workers:
            worker.process.kill()  # Nobody will read a last checkpoint.
        return super().__exit__(*details)

    @property
    def flags(self):
        settings = self.settings
        return ["--broker", settings.broker, "--redis", settings.redis, "--prefix", settings.prefix]

    def configure(self, **changes):
        self.settings = replace(self.settings, **changes)

    def start_redis(self):
        log = self.folder / "redis.log"
        self.redis = self.enter_context(
            running(redis_command("redis-server", self.redis_port), log)
        )
        wait_for_port(self.redis, self.redis_port, "Redis", log)

    def start_worker(self, command=COMMAND):
        self.workers.append(self.enter_context(local_worker(self.settings, self.folder, command)))
        return self.workers[-1]

    def stop_worker(self, worker):
        self.workers.remove(worker)
        stop(worker.process)
        assert worker.process.returncode == 0, worker.log.read_text()

    def kill_worker(self, worker):
        self.workers.remove(worker)
        worker.process.kill()
        worker.process.wait()

    def freeze_worker(self, worker):
        self.workers.remove(worker)
        worker.process.send_signal(signal.SIGSTOP)
        self.callback(worker.process.send_signal, signal.SIGCONT)

    def thaw_worker(self, worker):
        worker.process.send_signal(signal.SIGCONT)
        self.workers.append(worker)

    def wait_until_shared(self):
        """Every running worker has partitions, and every partition has a running worker."""

        def is_shared():
            counts = [len(worker.checkpoint_ages()) for worker in self.workers]
            return all(counts) and sum(counts) == self.settings.partitions

        eventually(is_shared, "the workers share the partitions")

    def connect(self):
        """Make the topics, and a producer that outlasts a restart of the broker."""
        if self._sender is None:
            prepare_topics(self.settings)
            self._sender = Sender(self.settings, **{"message.timeout.ms": PATIENCE_S * 1000})
        return self._sender

    def delete_topics(self, *topics):
        admin, _ = connect(self.settings)
        named = [self.settings.prefix + topic for topic in topics]
        for deleted in admin.delete_topics(named).values():
            deleted.result()
        eventually(lambda: admin.list_topics().topics.keys().isdisjoint(named), "they are gone")

    def send(self, records, speed=0):
        play(records, self.connect(), speed, lambda _: None)

    def wait_until_read(self):
        """All the input is read and checkpointed."""
        settings = self.settings
        inputs = [
            TopicPartition(settings.prefix + feed, partition)
            for feed in BY_TAIL
            for partition in range(settings.partitions)
        ]
        self.wait_until_shared()
        with closing(new_consumer(settings, "flights")) as observer:

            def is_read():
                try:
                    return all(
                        max(at.offset, 0) >= observer.get_watermark_offsets(at, 10)[1]
                        for at in observer.committed(inputs, 10)
                    )
                except KafkaException:
                    return False

            eventually(is_read, "the input is read")

    def wait_until_done(self):
        """No track waits for silence, and the fleet stage has published its results."""

        def is_finished():
            counts = [n for w in self.workers for n in w.samples("flarewatch_unfinished_tracks")]
            return counts == [0] * self.settings.partitions

        self.wait_until_read()
        for worker in self.workers:
            worker.wait_for_gauges()
        eventually(is_finished, "no track is unfinished")
        self.wait_for_ticks(4)

    def wait_for_ticks(self, count):
        """By the second, the fleet stage has read all that was written before this call."""

        def ticks():
            return sum(w.metric("flarewatch_fleet_ticks_total") or 0 for w in self.workers)

        goal = ticks() + count
        eventually(lambda: ticks() >= goal, "the fleet stage is up to date")

    def outputs(self):
        """Every revision published so far, as a read_committed consumer sees it."""
        self.wait_until_visible()
        if self._follower is None:
            self._follower = self.enter_context(
                closing(OutputFollower(self.settings, names.OUTPUTS))
            )
        self._outputs += self._follower.catch_up()
        return list(self._outputs)

    def wait_until_visible(self):
        """A commit returns before its markers are written, and until then readers see nothing."""
        if self._observers is None:
            self._observers = [
                self.enter_context(closing(new_consumer(self.settings, "ends", isolation_level=at)))
                for at in ("read_uncommitted", "read_committed")
            ]
        writer, reader = self._observers
        places = [
            TopicPartition(self.settings.prefix + topic, partition, OFFSET_END)
            for topic in names.OUTPUTS
            for partition in range(self.settings.partitions)
        ]

        def ends(consumer):
            """A new partition is in the metadata before the broker will answer for it."""

            def ask():
                with suppress(KafkaException):
                    found = consumer.offsets_for_times(places, TIMEOUT_S)
                    return not any(end.error for end in found) and [end.offset for end in found]

            return eventually(ask, "the broker serves the outputs")

        written = ends(writer)
        eventually(lambda: all(map(ge, ends(reader), written)), "the transactions have ended")

    def views(self):
        return self.enter_context(closing(open_views(self.settings)))
