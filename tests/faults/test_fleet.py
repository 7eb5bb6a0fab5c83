"""The ledger, drift, learning, delay and spares monitors lose nothing and count nothing twice."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from flarewatch.demo.process import stop
from flarewatch.engine.fleet_monitors import new_fleet_monitors
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import final_revisions
from flarewatch.records.spares import STOCK_TOPIC
from flarewatch.simulation.operations import departures, fuel, history, reviews, stock
from flarewatch.topics.replay import as_recorded
from tests.support.audit import START_T, audit, is_of_the_fleet
from tests.support.fault_run import ALTERED, INSTALMENT_S

pytestmark = pytest.mark.faults
SETTLING_TICKS = 7


@pytest.fixture(scope="module")
def records():
    """Each part is spread over the whole run, so that every fault hits every monitor."""
    parts = [part.lines(START_T) for part in (history, reviews, fuel, stock, departures)]
    placed = [(n / len(lines), line) for lines in parts for n, line in enumerate(lines)]
    # Topics have no common order, so the verdicts come well after the last landing.
    spans = {Feed.RESULTS: (0, 0.6), Feed.REVIEWS: (0.85, 1)}
    placed = [(np.interp(at, (0, 1), spans.get(line.feed, (0, 1))), line) for at, line in placed]
    return list(as_recorded(line for _, line in sorted(placed, key=lambda pair: pair[0])))


def play_through(cluster, records, faults):
    """With one partition a topic, each monitor's records have a known order."""
    rng, size = random.Random(1), -(-len(records) // len(faults))
    cluster.connect()
    for number, fault in enumerate(faults):
        cluster.wait_for_ticks(1)
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(trickle, cluster, records[number * size : (number + 1) * size])
            time.sleep(rng.uniform(0.3, 0.9) * INSTALMENT_S)
            fault()
            sending.result()
    cluster.wait_for_ticks(SETTLING_TICKS)
    return cluster.outputs()


def trickle(cluster, records):
    def slowly():
        for record in records:
            time.sleep(INSTALMENT_S / len(records))
            yield record

    cluster.send(slowly())


def damage(cluster, published, records):
    """Beside a run with no faults, which reads the results in the order that Kafka gave them."""
    fleet_monitors = new_fleet_monitors(cluster.settings)
    for record in records:
        if record.feed not in (Feed.RESULTS, Feed.ALERTS, Feed.REVIEWS):
            fleet_monitors.feed(record.feed, record.data)
    for record in published:
        fleet_monitors.take(record)
    for record in records:
        if record.feed is Feed.REVIEWS:
            fleet_monitors.feed(record.feed, record.data)
    for _ in range(SETTLING_TICKS):
        fleet_monitors.tick(1)
    of_fleet = [record for record in published if is_of_the_fleet(record)]
    return audit(of_fleet, fleet_monitors.drain(), is_in_order=True)


def test_kills_a_freeze_and_a_broker_restart(cluster, records):
    def kill():
        cluster.kill_worker(cluster.workers[0])
        cluster.start_worker()

    def freeze():
        cluster.freeze_worker(frozen := cluster.workers[0])
        cluster.start_worker()
        cluster.wait_for_ticks(1)
        cluster.thaw_worker(frozen)

    def restart_broker():
        stop(cluster.broker.process)
        cluster.broker.start()

    cluster.configure(partitions=1)
    cluster.start_worker()
    published = play_through(cluster, records, [kill, kill, kill, restart_broker, kill, freeze])
    assert damage(cluster, published, records) == {}
    kinds = {record.kind for record in final_revisions(published)}
    assert kinds >= {"drift", "flight_fuel", "delay", "shortage", "model_report", "novelty"}


def test_the_audit_finds_damage_when_checkpoints_are_switched_off(cluster, records):
    cluster.configure(partitions=1)
    records = [record for record in records if record.feed is STOCK_TOPIC]
    worker = cluster.start_worker(ALTERED)
    cluster.send(records[: len(records) // 2])
    cluster.wait_for_ticks(2)
    cluster.kill_worker(worker)
    cluster.start_worker(ALTERED)
    cluster.send(records[len(records) // 2 :])
    cluster.wait_for_ticks(SETTLING_TICKS)
    assert damage(cluster, cluster.outputs(), records)
