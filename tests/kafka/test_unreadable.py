"""A batch that the Kafka client cannot decompress costs that batch and nothing else."""

import pytest

from flarewatch.records.inputs import Feed
from flarewatch.records.spares import STOCK_TOPIC
from flarewatch.topics.clients import new_producer
from flarewatch.topics.reading import read_history
from flarewatch.topics.unreadable import UnreadableBatch
from tests.support.audit import analyze_records, audit, simulated_arrivals
from tests.support.cluster import PATIENCE_S, eventually

pytestmark = pytest.mark.kafka

TOO_LARGE = b" " * 110_000_000


def send_batch(settings, topic, values):
    """With zstd, the largest record here takes a few kilobytes."""
    sizes = {"message_max_bytes": 10**9, "batch_size": 10**9, "queue_buffering_max_kbytes": 10**6}
    producer = new_producer(settings, compression_type="zstd", linger_ms=60_000, **sizes)
    producer.list_topics(settings.prefix + topic, PATIENCE_S)
    for value in values:
        producer.produce(settings.prefix + topic, value, partition=0)
    assert producer.flush(PATIENCE_S) == 0


def test_a_reader_skips_exactly_the_unreadable_batches(cluster):
    cluster.configure(partitions=1)
    cluster.connect()
    for batch in ([b"a"], [b"b", TOO_LARGE, *[b"c"] * 9], [TOO_LARGE], [b"d", b"e"]):
        send_batch(cluster.settings, STOCK_TOPIC, batch)
    read = list(read_history(cluster.settings, [STOCK_TOPIC]))
    expected = [(0, b"a"), (11, b""), (12, b""), (13, b"d"), (14, b"e")]
    assert [(each.offset(), each.value()) for each in read] == expected
    assert isinstance(read[1], UnreadableBatch)
    assert "offsets 1-11: Decompression" in read[1].reason


def test_both_stages_and_the_views_go_on_past_an_unreadable_batch(cluster):
    cluster.configure(partitions=2)
    records, feeds = simulated_arrivals(8), (Feed.FRAMES, Feed.EVENTS, STOCK_TOPIC, Feed.ALERTS)
    cluster.send(records[: len(records) // 2])
    send_batch(cluster.settings, Feed.FRAMES, [TOO_LARGE])
    worker = cluster.start_worker()
    cluster.wait_until_read()
    for feed in feeds[1:]:
        send_batch(cluster.settings, feed, [b"{}", TOO_LARGE, b"{}"])
    cluster.send(records[len(records) // 2 :])
    cluster.wait_until_done()

    published, expected = cluster.outputs(), analyze_records(records, cluster.folder)
    rejected = [record for record in published if record.kind == "rejected"]
    assert sorted(r.source for r in rejected) == sorted(cluster.settings.prefix + f for f in feeds)
    assert all("Decompression" in record.reason for record in rejected)
    assert audit([record for record in published if record not in rejected], expected) == {}
    views = cluster.views()
    eventually(lambda: len(views.alerts()) >= len(expected.alerts) > 0, "Redis has the alerts")
    assert not worker.metric("flarewatch_restarts_total")
