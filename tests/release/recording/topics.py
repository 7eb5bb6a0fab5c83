"""Records what the release's worker and webhook leave on Kafka and in Redis, and a users file.

It imports the release's modules, not today's. docs/development.md says how to run it.
The simulated input is cut in two at NOW_T. The release runs on the first part, and is stopped.
The second part is kept with what the release, restored from its own checkpoints, makes of it.
"""

import gzip
import json
import lzma
import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import AdminClient
from redis import Redis

import flarewatch
from deploy.kafka.broker import Broker
from flarewatch.consumers.undelivered import read_letters
from flarewatch.dashboard.access.lens import Pseudonyms
from flarewatch.dashboard.access.users import Users
from flarewatch.monitors.fleet.roster import FEEDS
from flarewatch.monitors.fleet.standard import new_roster
from flarewatch.records.inputs import BY_TAIL, Feed
from flarewatch.records.outputs import encode, final_revisions
from flarewatch.servers.process import running
from flarewatch.settings import Settings
from flarewatch.settings.dashboard import DashboardSettings
from flarewatch.simulation import DEMO_FLEET
from flarewatch.simulation.operations import departures, flights, fuel, history, reviews, stock
from flarewatch.topics import names
from flarewatch.topics.reading import read_history
from flarewatch.topics.replay import Cue, as_recorded
from flarewatch.worker.checkpoint import StateStore
from flarewatch.worker.flights import flights_stage
from tests.support.cluster import Cluster, eventually
from tests.support.commands import COMMAND
from tests.support.receiver import Receiver

STORED = Path(__file__).resolve().parents[1] / "stored"
NOW_T = 1_767_268_800
HOUR_S = 3600
CHECKPOINTS = [names.checkpoints(stage) for stage in ("flights", "fleet")]
PASSWORD = "a released password"


def cue(record):
    is_review = "alert_id" in record
    feed = Feed.EVENTS if "event" in record else Feed.REVIEWS if is_review else Feed.FRAMES
    key = record.get("tail") or record["alert_id"]
    return Cue(record["t"], feed, key.encode(), encode(record))


def whole_flight(tail, flown_s):
    """From gate to gate. At NOW_T, `flown_s` of it have passed."""
    plan = flights.PLANS[0]._replace(tail=tail)
    count = len(flights.fly(plan, NOW_T)[0])
    frames, events = flights.fly(plan, NOW_T + count - flown_s)
    for frame in frames[900:1100] if tail == "CRUISE" else ():
        frame["fuel_flow_kgh"] = None
    return [*events, *frames]


def arrival(tail, source, contact_in_s):
    """One of the demo's arrivals, touching down so long after NOW_T."""
    landings = flarewatch.analyze(DEMO_FLEET).landings
    shift_s = NOW_T + contact_in_s - int(next(each.t for each in landings if each.tail == source))
    records = map(json.loads, gzip.decompress(DEMO_FLEET.read_bytes()).splitlines())
    return [r | {"tail": tail, "t": r["t"] + shift_s} for r in records if r["tail"] == source]


def aircraft_input():
    """The flights that have ended, those in progress, and the rest of both."""
    ended = [r for tail in ("OPEN", "CLOSING", "CLOSED") for r in arrival(tail, "SIM001", -300)]
    unnamed = arrival("UNNAMED", "SIM003", -300)
    ended += [record for record in unnamed if "event" not in record]
    due = {"event": "schedule", "t": NOW_T + 3000, "flight": "SM201"}
    ended += [due | {"tail": tail} for tail in ("OPEN", "CLOSING")]
    flying = [*whole_flight("PARKED", 30), *whole_flight("CRUISE", 1000)]
    flying += [*whole_flight("TAXIING", 2000), *arrival("FINAL", "SIM001", 8)]
    flying += arrival("ROLLOUT", "SIM001", -14)
    flying.sort(key=lambda record: record["t"])
    later = [r for r in unnamed if "event" in r] + [r for r in flying if r["t"] >= NOW_T]
    parts = sorted(ended, key=lambda r: r["t"]), [r for r in flying if r["t"] < NOW_T], later
    return [list(map(cue, part)) for part in parts]


def fleet_input():
    """The demo's months of operations, timed so that each monitor is in the midst of something."""
    leads_s = {history: 48 * HOUR_S, reviews: 600, stock: HOUR_S, departures: 2 * HOUR_S}
    before, after = [], []
    for part, lead_s in (leads_s | {fuel: int(32.5 * HOUR_S)}).items():
        side = before
        for each in as_recorded(part.lines(NOW_T + lead_s)):
            event = json.loads(each.data).get("event")
            if each.t >= NOW_T and event not in ("schedule", "cancellation"):
                side = after
            is_result = each.feed in (Feed.RESULTS, Feed.ALERTS)
            keyed = each._replace(key=b"past") if is_result else each
            (after if event == "fuel_figure" else side).append(keyed)
    return before, after


def review(alert, action):
    record = {"t": NOW_T, "alert_id": alert.id, "action": action, "reviewer": "maria"}
    return cue(record | ({"tail": alert.tail} if alert.tail else {}))


def standing_alerts(cluster):
    alerts = [each for each in final_revisions(cluster.outputs()) if each.kind == "alert"]
    return [each for each in alerts if not each.withdrawn and not each.acknowledged]


def run_release(cluster):
    """Returns the input that is still to come."""
    (ended, flying, later), (past, future) = aircraft_input(), fleet_input()
    worker = cluster.start_worker()
    cluster.send([*past, *ended, Cue(None, Feed.FRAMES, b"OPEN", b"not a frame")])
    cluster.wait_until_done()
    alerts = standing_alerts(cluster)
    inspections = {each.tail: each for each in alerts if each.code == "inspection_required"}
    shortage = next(each for each in alerts if each.code == "shortage_likely")
    drift = next(each for each in alerts if each.code == "drift")
    novelty = next(each for each in alerts if each.code == "novel_landing")
    cluster.send([review(inspections["CLOSED"], "closed"), review(shortage, "acknowledged")])
    cluster.wait_for_ticks(8)
    run_webhook(cluster)
    cluster.send(flying)
    cluster.wait_until_read()
    cluster.wait_for_ticks(3)
    cluster.stop_worker(worker)

    answers = [review(inspections["CLOSING"], "closed"), review(novelty, "acknowledged")]
    answers.append(review(drift, "accepted"))
    judged = {json.loads(each.data)["alert_id"] for each in past if each.feed is Feed.REVIEWS}
    results = [json.loads(each.data) for each in past if each.feed is Feed.RESULTS]
    for landing in results:
        if landing.get("type") == "B739" and landing["id"] not in judged:
            verdict = {"tail": landing["tail"], "t": NOW_T, "alert_id": landing["id"]}
            answers.append(cue(verdict | {"action": "dismissed"}))
    return [*later, *future, *answers]


def run_webhook(cluster):
    """Its endpoint is down, so each inspection becomes a dead letter."""
    with Receiver(lambda _: 500) as receiver:
        endpoint = {"URL": receiver.url, "SECRET": receiver.secret, "START": "beginning"}
        endpoint |= {"RETRY_S": "0", "CODE": "inspection_overdue"}
        env = os.environ | {f"FLAREWATCH_WEBHOOK_{k}": v for k, v in endpoint.items()}
        with running([*COMMAND, "webhook", *cluster.flags], cluster.folder / "webhook.log", env):
            eventually(lambda: len(read_letters(cluster.settings)) >= 2, "there are dead letters")


def read_topics(settings):
    """Each record's partition, offset, timestamp, key and value. Checkpoints are compacted."""
    topics = {}
    for topic in [*names.CONFIGS, *CHECKPOINTS]:
        messages = read_history(settings, [topic])
        rows = [(m.partition(), m.offset(), m.timestamp()[1], m.key(), m.value()) for m in messages]
        if topic in CHECKPOINTS:
            rows = [row for row in {(row[0], row[3]): row for row in rows}.values() if row[4]]
        topics[str(topic)] = sorted(rows)
    return topics


def read_groups(settings):
    admin, groups = AdminClient({"bootstrap.servers": settings.broker}), {}
    for group in (each.group_id for each in admin.list_consumer_groups().result().valid):
        asked = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        places = asked[group].result().topic_partitions
        groups[group] = [(place.topic, place.partition, place.offset) for place in places]
    return {group: places for group, places in groups.items() if places}


def read_redis(settings):
    """The commands that write each key again, on any version of Redis."""
    commands = []
    with closing(Redis.from_url(settings.redis)) as redis:
        for key in sorted(redis.scan_iter()):
            match redis.type(key):
                case b"string":
                    commands.append(["SET", key, redis.get(key)])
                case b"hash":
                    commands.append(["HSET", key, *flat(redis.hgetall(key).items())])
                case b"list":
                    commands.append(["RPUSH", key, *redis.lrange(key, 0, -1)])
                case b"set":
                    commands.append(["SADD", key, *redis.smembers(key)])
                case b"zset":
                    pairs = redis.zrange(key, 0, -1, withscores=True)
                    commands.append(["ZADD", key, *flat(map(reversed, pairs))])
                case b"stream":
                    entries = redis.xrange(key)
                    commands += [["XADD", key, id_, *flat(of.items())] for id_, of in entries]
                case other:
                    raise AssertionError(f"{key} is a {other}")
    return commands


def flat(pairs):
    return [item for pair in pairs for item in pair]


def carry_on(topics, cues):
    """What the release publishes when it is restored, given the rest, and left for an hour."""
    monitor, roster = flights_stage(Settings()).new_monitor(), new_roster(Settings())
    for each, topic in zip((monitor, roster), CHECKPOINTS, strict=True):
        for partition in {row[0] for row in topics[topic]}:
            manifest = StateStore(each).load(r[3:] for r in topics[topic] if r[0] == partition)
            for source, offset in manifest.resume.items():
                name, _, number = source.partition("/")
                unread = [r for r in topics[name] if r[0] == int(number) and r[1] >= offset]
                assert not unread, f"the worker stopped before it had read {source}"
    published = []

    def publish():
        while outputs := [*monitor.drain(), *roster.drain()]:
            published.extend(map(encode, outputs))
            for output in outputs:
                roster.take(output)

    for each in cues:
        if each.feed in BY_TAIL:
            monitor.feed(each.feed, each.data)
        if each.feed in FEEDS:
            roster.feed(each.feed, each.data)
        publish()
    for _ in range(HOUR_S // 5):
        monitor.tick(5)
        roster.tick(5)
        publish()
    return published


def record_users():
    users = Users.new()
    users.add("maria", "operations", PASSWORD)
    tokens = {role: users.add(role, role, None) for role in ("operations", "analyst", "gatekeeper")}
    users.save(STORED / "users.json")
    pseudonym = Pseudonyms(None, users.secret).of("OPEN")
    return {"password": PASSWORD, "tokens": tokens, "pseudonyms": {"OPEN": pseudonym}}


def main():
    with TemporaryDirectory() as name, Broker(Path(name)) as broker:
        with Cluster(broker, Path(name), group_timeout_s=60) as cluster:
            few = DashboardSettings(keep_records=60)
            cluster.configure(prefix="", partitions=2, dashboard=few)
            cues = run_release(cluster)
            settings = cluster.settings
            stored = {"topics": read_topics(settings), "groups": read_groups(settings)}
            stored["redis"] = read_redis(settings)
        stored["later_input"] = [(str(each.feed), each.key, each.data) for each in cues]
        stored["later_output"] = carry_on(stored["topics"], cues)
    stored["logins"] = record_users()
    (STORED / "servers.msgpack.xz").write_bytes(lzma.compress(msgspec.msgpack.encode(stored)))


if __name__ == "__main__":
    main()
