"""The commands against Apache Kafka and Redis."""

import json

import pytest

from flarewatch.demo.process import running
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode, final_revisions
from flarewatch.simulation import DEMO_FLEET
from flarewatch.topics.clients import partition_for
from flarewatch.topics.replay import ReplayRecord, as_upload
from flarewatch.topics.sending import Sender
from flarewatch_models.landing.model import LandingModel
from tests.support.audit import analyze_records, audit, simulated_arrivals
from tests.support.cluster import eventually
from tests.support.commands import COMMAND, flarewatch, only_error, printed, unnumbered

pytestmark = pytest.mark.kafka


def test_real_recordings_give_the_same_landings_as_analyze(cluster, dashlink):
    worker = cluster.start_worker()
    flarewatch("replay", *dashlink, *cluster.flags)
    cluster.wait_until_done()

    landings = [r for r in final_revisions(cluster.outputs()) if r.kind == "landing"]
    expected = printed(flarewatch("analyze", *dashlink, "--json"), "landing")
    assert unnumbered(json.loads(encode(landing)) for landing in landings) == unnumbered(expected)
    assert len(expected) == len(dashlink)

    views = cluster.views()
    eventually(lambda: views.landings() == landings, "Redis has the landings")
    on_ground = {("652", "ground"), ("666", "ground")}
    eventually(lambda: {(s.tail, s.phase) for s in views.fleet()} == on_ground, "all are parked")

    cluster.stop_worker(worker)
    log = [json.loads(line) for line in worker.log.read_text().splitlines()]
    assert {entry["level"] for entry in log} == {"info"}
    assert log[-1]["message"] == "stopped"


def test_alerts_are_followed_as_a_fleet_is_replayed(cluster):
    worker = cluster.start_worker()
    worker.wait_until_ready()
    command = [*COMMAND, "alerts", "--follow", "--json", *cluster.flags]
    log = cluster.folder / "following.log"
    with running(command, log) as following:
        eventually(lambda: "No alerts" in log.read_text(), "it has read the past")
        flarewatch("replay", DEMO_FLEET, "--fleet", 16, "--speed", 200, *cluster.flags)
        cluster.wait_until_done()
        alerts = [record for record in cluster.outputs() if record.kind == "alert"]
        eventually(lambda: log.read_bytes().count(b"\n") > len(alerts), "it has printed them")
        assert following.poll() is None
    followed = set(log.read_bytes().splitlines()[1:])
    assert followed == set(map(encode, alerts))
    assert sum(alert.code == "inspection_required" for alert in final_revisions(alerts)) == 2
    assert len(flarewatch("alerts", "--last", 1, *cluster.flags).stdout.splitlines()) == 1

    assert worker.metric("flarewatch_published_total", kind="alert") == len(alerts)
    assert worker.metric("flarewatch_alert_latency_seconds_count") == len(alerts)
    assert worker.metric("flarewatch_aircraft") == 16
    eventually(lambda: worker.metric("flarewatch_lag_records") == 0, "no lag is reported")
    assert worker.get("/healthz")[0] == 200


def test_unreadable_records_are_rejected_with_reason_position_and_bytes(cluster):
    cluster.configure(partitions=1)
    bad = {
        b'{"tail":"A"': "broken JSON",
        b"[1]": "wrong type",
        b'{"tail":"A","t":"noon"}': "$.t",
        b'{"t":5}': "tail",
        b'{"tail":"A","t":5,"x":"%b"}' % (b"x" * 100_000): "too large",
    }
    good = simulated_arrivals(1)
    cluster.send([*(ReplayRecord(None, Feed.FRAMES, None, data) for data in bad), *good])
    worker = cluster.start_worker()
    cluster.wait_until_done()

    rejected = [record for record in cluster.outputs() if record.kind == "rejected"]
    assert [(r.partition, r.position, r.size) for r in rejected] == [
        (0, offset, len(data)) for offset, data in enumerate(bad)
    ]
    for record, (data, reason) in zip(rejected, bad.items(), strict=True):
        assert reason in record.reason
        assert record.data == data[:65_536]
    assert worker.metric("flarewatch_rejected_total", cause="bad") == len(bad)
    others = [record for record in cluster.outputs() if record.kind != "rejected"]
    assert audit(others, analyze_records(good, cluster.folder)) == {}


def test_frames_from_another_partitioner_are_forwarded_to_their_owner(cluster):
    worker = cluster.start_worker()
    worker.wait_until_ready()
    records, sender, partitions = (
        simulated_arrivals(8),
        Sender(cluster.settings),
        cluster.settings.partitions,
    )
    for _, feed, key, data in records:
        home = partition_for(key.decode(), partitions)
        sender.send(feed, key, data, (home + 1) % partitions if feed is Feed.FRAMES else -1)
    sender.flush()

    expected = analyze_records(records, cluster.folder)
    eventually(lambda: not audit(cluster.outputs(), expected), "the results match")
    frames = sum(record.feed is Feed.FRAMES for record in records)
    eventually(lambda: worker.metric("flarewatch_forwarded_total") == frames, "all are counted")
    assert "murmur2" in worker.log.read_text()


def test_an_upload_revises_a_partial_live_landing_even_after_a_restart(cluster):
    whole = simulated_arrivals(1)
    (complete,) = analyze_records(whole, cluster.folder).landings
    is_lost = {record for record in whole if complete.t - 1 <= record.t <= complete.t + 2}
    worker = cluster.start_worker()
    cluster.send([record for record in whole if record not in is_lost] + sorted(is_lost))
    cluster.wait_until_done()
    (partial,) = [r for r in final_revisions(cluster.outputs()) if r.kind == "landing"]
    assert partial.inspection == "cannot_assess"
    assert worker.metric("flarewatch_rejected_total", cause="late") == len(is_lost)

    cluster.stop_worker(worker)
    worker = cluster.start_worker()
    for upload in ("first", "first", "second"):
        cluster.send(as_upload(whole, upload))
    cluster.wait_until_done()
    outputs = cluster.outputs()
    (revised,) = [r for r in final_revisions(outputs) if r.kind == "landing"]
    assert (revised.id, revised.revision) == (partial.id, partial.revision + 1)
    assert (revised.inspection, revised.peak_g) == ("required", complete.peak_g)
    assert sum(getattr(r, "code", "") == "inspection_required" for r in outputs) == 1
    assert worker.metric("flarewatch_duplicate_frames_total") == len(whole) - 2


def test_ten_thousand_aircraft_on_one_partition_survive_a_restart(cluster):
    cluster.configure(partitions=1, checkpoint_s=3, group_timeout_s=6)
    cruising = b'{"tail":"C%d","t":%d,"cas_kt":280,"pressure_alt_ft":30000,"on_ground":false}'
    crowd = [
        ReplayRecord(
            None, Feed.FRAMES, b"C%d" % number, cruising % (number, 1_700_000_000 + second)
        )
        for second in range(20)
        for number in range(10_000)
    ]
    landing = simulated_arrivals(1)
    (expected,) = analyze_records(landing, cluster.folder).landings
    in_the_flare = sum(record.t < expected.t - 1 for record in landing)
    cluster.send([*crowd, *landing[:in_the_flare]])
    worker = cluster.start_worker()
    cluster.wait_until_done()
    cluster.kill_worker(worker)

    cluster.configure(group_timeout_s=60)
    worker = cluster.start_worker()
    cluster.send(landing[in_the_flare:])
    cluster.wait_until_done()
    assert worker.metric("flarewatch_aircraft") == 10_001
    assert worker.metric("flarewatch_records_total", stage="flights") == len(landing) - in_the_flare
    assert [r for r in cluster.outputs() if r.kind == "landing"] == [expected]


def test_a_worker_changes_model_and_profile_with_a_flight_in_the_flare(cluster):
    shipped = LandingModel.load()
    own = cluster.folder / "model"
    shipped.save(own)
    manifest = own / "manifest.json"
    manifest.write_text(manifest.read_text().replace(shipped.version, "ours-2"))
    profile = cluster.folder / "ours.toml"
    profile.write_text("[rules.high_g_at_touchdown]\nenabled = false")

    records = simulated_arrivals(1)
    (expected,) = analyze_records(records, cluster.folder).landings
    in_the_flare = sum(record.t < expected.t - 1 for record in records)
    old = cluster.start_worker()
    cluster.send(records[:in_the_flare])
    cluster.wait_until_done()
    cluster.configure(model=str(own), profile=[str(profile)])
    cluster.start_worker().wait_until_ready()
    cluster.stop_worker(old)
    cluster.send(records[in_the_flare:])
    cluster.wait_until_done()

    (landing,) = [r for r in final_revisions(cluster.outputs()) if r.kind == "landing"]
    assert (landing.model_version, landing.score) == ("ours-2", expected.score)
    assert landing.measurements == expected.measurements
    assert "high_g_at_touchdown" in expected.limits.keys() - landing.limits.keys()

    (own / "overall.ubj").write_bytes(b"damaged")
    refused = flarewatch("worker", "--model", own, *cluster.flags, check=False)
    assert "corrupt" in only_error(refused)


def test_an_open_inspection_escalates_as_departure_nears_until_it_is_acknowledged(cluster):
    def alerts(code):
        return [r for r in final_revisions(cluster.outputs()) if getattr(r, "code", "") == code]

    records = simulated_arrivals(1)
    tail, t = records[-1].key, records[-1].t
    schedule = {"event": "schedule", "tail": tail.decode(), "t": t + 600, "flight": "SM900"}
    cluster.start_worker()
    cluster.send([*records, ReplayRecord(t, Feed.EVENTS, tail, encode(schedule))])
    eventually(lambda: alerts("inspection_overdue"), "the inspection has escalated")

    (required,) = alerts("inspection_required")
    review = {"tail": tail.decode(), "t": t, "alert_id": required.id}
    cluster.send([ReplayRecord(t, Feed.REVIEWS, tail, encode(review))])
    eventually(lambda: alerts("inspection_required")[0].acknowledged, "it is acknowledged")
