"""An outage of the frames feed, and a Redis that goes back to a snapshot."""

import sys

import pytest

from flarewatch.demo.embedded import redis_command
from flarewatch.demo.process import running, stop, wait_for_port
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode, final_revisions
from flarewatch.topics import names
from flarewatch.topics.replay import ReplayRecord
from tests.flight.flying import approach
from tests.support import hurried_worker, samples
from tests.support.cluster import eventually

pytestmark = pytest.mark.kafka


def on_feed(feed, records):
    return [ReplayRecord(each["t"], feed, each["tail"].encode(), encode(each)) for each in records]


def frames(tails, from_s, to_s):
    part = approach().between(from_s, to_s)
    return on_feed(Feed.FRAMES, [frame | {"tail": tail} for frame in part.frames for tail in tails])


def test_an_outage_is_one_alert_over_all_partitions_and_a_restart(cluster):
    def alerts():
        return [record for record in cluster.outputs() if record.kind == "alert"]

    tails, t = [f"N{n}" for n in range(20)], approach().contact_t + 60
    command = (sys.executable, hurried_worker.__file__)
    cluster.configure(partitions=4)
    worker = cluster.start_worker(command)
    cluster.wait_until_shared()
    on_blocks = [{"event": "on_block", "tail": tail, "t": t} for tail in tails]
    cluster.send(frames(tails, -70, -40) + on_feed(Feed.EVENTS, on_blocks))
    eventually(alerts, "the outage is noticed")
    cluster.kill_worker(worker)
    cluster.start_worker(command)
    cluster.wait_until_shared()
    cluster.wait_for_ticks(5)
    assert [(each.code, each.value) for each in alerts()] == [("feed_outage", 20)]

    cluster.send(frames(tails[1:], -40, 40))
    eventually(lambda: any(each.tail for each in alerts()), "the missing landing is reported")
    cluster.wait_for_ticks(2)
    assert sorted((each.code, each.tail, each.withdrawn) for each in alerts()) == [
        ("feed_outage", None, False),
        ("feed_outage", None, True),
        ("no_landing_data", "N0", False),
    ]
    assert len([r for r in final_revisions(cluster.outputs()) if r.kind == "landing"]) == 20


def test_a_user_with_no_dangerous_commands_refills_a_redis_that_went_back(cluster, tmp_path):
    def start_redis():
        user = ["--user", "fw", "on", ">pw", "~*", "+@all", "-@dangerous"]
        command = [*redis_command("redis-server", cluster.redis_port), "--dir", tmp_path, *user]
        log = tmp_path / "snapshots.log"
        process = cluster.enter_context(running([*map(str, command)], log))
        wait_for_port(process, cluster.redis_port, "Redis", log)
        return process

    def publish(number):
        sender = cluster.connect()
        sender.send(names.ALERTS, b"N1", encode(samples.alert(number)))
        sender.flush()
        eventually(lambda: len(admin.alerts()) == number, "the alert is in the views")

    admin = cluster.views()
    stop(cluster.redis)
    redis = start_redis()
    cluster.configure(partitions=1, redis=cluster.settings.redis.replace("//", "//fw:pw@"))
    cluster.start_worker()
    eventually(admin.is_filled, "the views are filled")
    publish(1)
    eventually(lambda: admin.redis.exists(admin.root + "offsets"), "the offsets are stored")
    admin.redis.save()
    publish(2)
    publish(3)
    redis.kill()
    redis.wait()
    start_redis()
    admin = cluster.views()
    eventually(lambda: len(admin.alerts()) == 3 and admin.is_filled(), "the views are refilled")
