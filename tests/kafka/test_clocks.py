"""Second sources and clock faults, through a worker on Apache Kafka."""

import pytest

from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode
from flarewatch.topics.replay import ReplayRecord
from tests.flight.flying import Outputs, approach
from tests.support.feed_faults import FAULTS, stepped

pytestmark = pytest.mark.kafka


def test_no_fault_hides_an_impact_or_clears_a_landing_across_a_restart(cluster):
    faults = FAULTS | {"an hour back": lambda recording: stepped(recording, -1, -3600)}
    soft, expected, halves = approach(), {}, ([], [])
    for number, (name, fault) in enumerate(faults.items()):
        gentle = "not_indicated" if name == "two sources" else "cannot_assess"
        for verdict, recording in {"required": soft.struck(2.3), gentle: soft}.items():
            tail = f"{number}-{verdict}"
            expected[tail], frames = verdict, fault(recording).labelled(tail=tail).frames
            records = [
                ReplayRecord(None, Feed.FRAMES, tail.encode(), encode(frame)) for frame in frames
            ]
            # The restart comes just after the clock goes wrong, before that can be judged.
            place = len(soft.between(-1000, -1).frames) * len(frames) // len(soft.frames)
            halves[0].extend(records[:place])
            halves[1].extend(records[place:])

    worker = cluster.start_worker()
    cluster.send(halves[0])
    cluster.wait_until_read()
    cluster.stop_worker(worker)
    cluster.send(halves[1])
    cluster.start_worker()
    cluster.wait_until_done()

    outputs = Outputs(cluster.outputs())
    landings = [(each.tail, each.inspection) for each in outputs.final("landing")]
    assert sorted(landings) == sorted(expected.items())
    alerted = {each.tail for each in outputs.final("alert") if each.code.startswith("inspection")}
    assert alerted == {tail for tail, verdict in expected.items() if verdict != "not_indicated"}
    assert not outputs.final("rejected")
