"""The checkpoints are lost, and `flarewatch recover` rebuilds them."""

import json
import sys
import time
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from flarewatch.errors import LostCheckpointError
from flarewatch.records.inputs import BY_TAIL, Feed
from flarewatch.records.outputs import INSPECTION_CODES, encode, final_revisions
from flarewatch.records.reviews import Review
from flarewatch.records.spares import STOCK_TOPIC
from flarewatch.simulation.operations import departures, fuel, history, stock
from flarewatch.topics import names
from flarewatch.topics.admin import prepare_topics
from flarewatch.topics.clients import connect, new_producer
from flarewatch.topics.reading import new_reader, read_history, read_to_end
from flarewatch.topics.replay import ReplayRecord, as_recorded
from flarewatch.worker.fleet_stage import open_fleet_shard
from flarewatch.worker.flight_shard import FlightShard
from flarewatch.worker.flights import flight_monitor_factory
from flarewatch.worker.lost_checkpoints import check_checkpoints
from flarewatch.worker.recovery import recover_checkpoints
from flarewatch.worker.shard import FeedPartition
from tests.support import hurried_worker
from tests.support.audit import START_T, analyze_records, audit, is_of_the_fleet, simulated_arrivals
from tests.support.cluster import PATIENCE_S, eventually
from tests.support.commands import flarewatch

pytestmark = pytest.mark.faults

CHECKPOINTS = [names.checkpoints(stage) for stage in ("flights", "fleet")]


def recover(cluster):
    return flarewatch("recover", env=cluster.settings.as_variables()).stdout


def refusal(cluster):
    worker = cluster.start_worker()
    cluster.workers.remove(worker)
    assert worker.process.wait(PATIENCE_S) == 1
    return worker.log.read_text()


def expire(cluster, topic, partition=0):
    """Delete a topic's records as retention would. Returns whether the broker did so."""
    admin, _ = connect(cluster.settings)
    end = TopicPartition(cluster.settings.prefix + topic, partition, OFFSET_END)
    return admin.delete_records([end])[end].exception() is None


def open_inspections(records):
    standing = (r for r in final_revisions(records) if r.kind == "alert")
    return [a for a in standing if a.code in INSPECTION_CODES and not a.acknowledged]


def review(alert):
    data = encode(Review(tail=alert.tail, t=alert.t + 600, alert_id=alert.id))
    return ReplayRecord(None, Feed.REVIEWS, alert.tail.encode(), data)


def event(tail, name, t, **fields):
    data = json.dumps({"event": name, "tail": tail, "t": t} | fields).encode()
    return ReplayRecord(t, Feed.EVENTS, tail.encode(), data)


def work(cluster, seconds=0):
    """The flight stage's shards read all their input, let some time pass, and commit."""
    settings, new_monitor = cluster.settings, flight_monitor_factory(cluster.settings)
    before, count = len(cluster.outputs()), settings.partitions
    with ExitStack() as stack:
        reader, shards = stack.enter_context(closing(new_reader(settings))), []
        for n in range(count):
            shard = FlightShard(new_monitor(), settings, n, count)
            shards.append(stack.enter_context(closing(shard)))
            for source in shard.sources:
                shard.feed(source, list(read_to_end(reader, settings.prefix + source.feed, n)))
        for shard in shards * seconds:
            shard.monitor.tick(1)
        for shard in shards:
            shard.publish_statuses()
            shard.commit(is_full=True)
    return cluster.outputs()[before:]


@pytest.fixture
def published(cluster):
    """Eight flights, with no consumer group and so no offsets to show how far the worker got."""
    cluster.configure(partitions=1)
    prepare_topics(cluster.settings, ["flights", "fleet"])
    cluster.send(simulated_arrivals(8))
    return work(cluster, 40)


def test_a_worker_refuses_to_start_and_after_recovery_nothing_is_lost_or_repeated(cluster):
    cluster.configure(partitions=2, touchdown_wait_s=10)
    records = simulated_arrivals(16)
    parts = [list(as_recorded(p.lines(START_T))) for p in (history, fuel, stock, departures)]
    parts = [records, *(part[:300] for part in parts)]

    def send(third):
        for part in parts:
            cluster.send(part[third * len(part) // 3 : (third + 1) * len(part) // 3])

    worker = cluster.start_worker()
    send(0)
    cluster.wait_until_done()
    cluster.stop_worker(worker)
    before = cluster.outputs()
    cluster.delete_topics(*CHECKPOINTS)
    assert "has lost its checkpoint" in (log := refusal(cluster))
    assert "`flarewatch recover`" in log

    assert recover(cluster).count("rebuilt; records not published before: 0") == 3
    assert cluster.outputs() == before
    assert list(recover_checkpoints(cluster.settings)) == []

    # Lost again, and this time input has come meanwhile.
    cluster.delete_topics(*CHECKPOINTS)
    send(1)
    assert sum(each.published for each in recover_checkpoints(cluster.settings)) > 0
    send(2)
    # The gaps between the thirds look like a feed's bursts, so it waits minutes for another.
    cluster.start_worker((sys.executable, hurried_worker.__file__))
    cluster.wait_until_done()
    after = cluster.outputs()
    tails = {record.key.decode() for record in records}
    flown = [r for r in after if getattr(r, "tail", None) in tails]
    assert audit(flown, analyze_records(records, cluster.folder)) == {}
    assert audit(after, after, is_in_order=True) == {}
    assert {r.id for r in after[len(before) :] if is_of_the_fleet(r)} & {r.id for r in before}
    views, wanted = cluster.views(), {r.id: r for r in final_revisions(after) if r.kind == "alert"}
    eventually(
        lambda: {a.id: a for a in views.alerts() if a.id in wanted} == wanted, "Redis follows"
    )


def test_an_open_inspection_still_escalates_and_is_closed_by_a_review(cluster, published):
    cluster.delete_topics(CHECKPOINTS[0])
    with pytest.raises(LostCheckpointError, match=r"flights\[0\] has lost its checkpoint"):
        work(cluster)
    assert list(recover_checkpoints(cluster.settings)) == [("flights", 0, 0, 0, ())]
    assert work(cluster, 200) == []

    inspection, *_ = open_inspections(published)
    cluster.send([event(inspection.tail, "schedule", inspection.t + 1800, flight="XA2")])
    assert "inspection_overdue" in [getattr(r, "code", None) for r in work(cluster, 2)]
    cluster.send([review(inspection)])
    (closed,) = [r for r in work(cluster) if r.id == inspection.id]
    assert (closed.acknowledged, closed.revision) == (True, inspection.revision + 1)


def test_flights_whose_frames_have_expired_raise_nothing_false(cluster, published):
    assert expire(cluster, Feed.FRAMES)
    cluster.delete_topics(CHECKPOINTS[0])
    inspections = open_inspections(published)
    assert f"as their frames are gone: {len(inspections)}" in recover(cluster)
    assert work(cluster, 200) == []
    assert cluster.outputs() == published

    cluster.send([review(inspections[0])])
    (closed,) = work(cluster)
    assert (closed.id, closed.acknowledged) == (inspections[0].id, True)
    assert closed.revision == inspections[0].revision + 1

    # The same frames again tell nothing new.
    cluster.send(record for record in simulated_arrivals(8) if record.feed is Feed.FRAMES)
    assert [r for r in work(cluster, 40) if r.kind == "alert" and not r.acknowledged] == []
    assert audit(cluster.outputs(), cluster.outputs()) == {}


@pytest.mark.parametrize("are_frames_kept", [True, False])
def test_an_outage_of_the_feed_is_not_raised_again_and_still_ends(cluster, are_frames_kept):
    """The input is dated by its producer: one event a year ago, and the frames five minutes ago."""
    cluster.configure(partitions=2)
    settings, records = cluster.settings, simulated_arrivals(16)
    (admin, _), producer, cut = connect(settings), new_producer(settings), len(records) // 3
    topics = [NewTopic(settings.prefix + f, 2, config={"retention.ms": "-1"}) for f in BY_TAIL]
    for created in admin.create_topics(topics).values():
        created.result()
    old = event("N1", "off_block", START_T)
    for record, age_s in [(old, 365 * 86_400), *((record, 300) for record in records[:cut])]:
        written_ms = int((time.time() - age_s) * 1000)
        producer.produce(
            settings.prefix + record.feed, record.data, record.key, timestamp=written_ms
        )
    assert producer.flush(PATIENCE_S) == 0
    prepare_topics(settings, ["flights", "fleet"])
    before = work(cluster, 300)
    (outage,) = [r for r in before if getattr(r, "code", None) == "feed_outage"]

    cluster.delete_topics(CHECKPOINTS[0])
    assert are_frames_kept or all(expire(cluster, Feed.FRAMES, n) for n in range(2))
    assert len(list(recover_checkpoints(settings))) == 2
    assert list(recover_checkpoints(settings)) == []
    assert cluster.outputs()[len(before) :] == []
    assert work(cluster, 5) == []
    cluster.send(records[cut:])
    ended = [r for r in work(cluster, 2) if getattr(r, "code", None) == "feed_outage"]
    assert [(r.id, r.revision, r.withdrawn) for r in ended] == [(outage.id, 2, True)]


def test_a_checkpoint_that_has_lost_some_records_is_refused_and_recovered(cluster, published):
    with closing(new_reader(cluster.settings)) as reader:
        keys = {m.key() for m in read_to_end(reader, cluster.settings.prefix + CHECKPOINTS[0], 0)}
    for key in keys:
        if published[0].tail.encode() in key:
            cluster.connect().send(CHECKPOINTS[0], key, None, 0)
    cluster.connect().flush()
    with pytest.raises(LostCheckpointError, match=r"has lost \d+ of its records"):
        work(cluster)
    assert len(list(recover_checkpoints(cluster.settings))) == 1
    assert work(cluster, 200) == []
    assert cluster.outputs() == published


def test_a_damaged_fleet_checkpoint_is_refused_and_recovered(cluster):
    def work_on_stock():
        with closing(open_fleet_shard(settings)) as shard, closing(new_reader(settings)) as reader:
            messages = list(read_to_end(reader, settings.prefix + STOCK_TOPIC, 0))
            shard.feed(FeedPartition(STOCK_TOPIC, 0), messages)
            shard.commit(is_full=True)
        return cluster.outputs()

    cluster.configure(partitions=1)
    settings, sender = cluster.settings, cluster.connect()
    prepare_topics(settings, ["flights", "fleet"])
    cluster.send(as_recorded(stock.lines(START_T)))
    work(cluster)
    before = work_on_stock()
    assert any(record.kind == "shortage" for record in before)

    state = next(read_history(settings, [CHECKPOINTS[1]]))
    for key, value in [(state.key(), state.value()[:-1]), (b"from another program", b"text")]:
        sender.send(CHECKPOINTS[1], key, value, 0)
        sender.flush()
        with pytest.raises(LostCheckpointError, match=r"is damaged.*flarewatch recover"):
            work_on_stock()
        assert list(recover_checkpoints(settings)) == [("fleet", 0, 0, 0, ())]
        assert work_on_stock() == before


def test_a_recreated_input_is_read_from_its_start_and_the_state_is_kept(cluster, published):
    cluster.delete_topics(Feed.FRAMES)
    prepare_topics(cluster.settings)
    with pytest.raises(LostCheckpointError, match=r"qar\.frames/0 is shorter.*flarewatch recover"):
        work(cluster)
    assert "state kept; reading qar.frames/0 from the start" in recover(cluster)
    assert [r for r in work(cluster, 200) if r.kind == "alert"] == []


def test_an_emptied_checkpoint_topic_is_refused(cluster, published):
    admin, _ = connect(cluster.settings)
    policy = ConfigEntry("cleanup.policy", "delete", incremental_operation=AlterConfigOpType.SET)
    topic = cluster.settings.prefix + CHECKPOINTS[0]
    resource = ConfigResource("topic", topic, incremental_configs=[policy])
    admin.incremental_alter_configs([resource])[resource].result()
    eventually(lambda: expire(cluster, CHECKPOINTS[0]), "the topic can be emptied")
    with pytest.raises(LostCheckpointError, match="has lost its checkpoint"):
        check_checkpoints(cluster.settings, 1)


def test_input_that_expired_unread_is_rejected_once(cluster, published):
    records = [record for record in simulated_arrivals(8) if record.feed is Feed.FRAMES]
    cluster.send(records[:10])
    assert expire(cluster, Feed.FRAMES)
    (rejected,) = work(cluster)
    assert (
        f"deleted offsets {len(records)}-{len(records) + 9} before they were read"
        in rejected.reason
    )
    assert work(cluster) == []


def test_past_results_loaded_before_a_first_start_are_no_sign_of_a_loss(cluster):
    cluster.configure(partitions=1)
    cluster.send(list(as_recorded(history.lines(START_T)))[:50])
    assert list(recover_checkpoints(cluster.settings)) == []
