"""What stands between a rebuilt monitor and the records that its predecessor published."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from flarewatch.engine.registry import read_output
from flarewatch.errors import FlarewatchError
from flarewatch.records.events import read_event
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import Alert, Takeoff
from flarewatch.topics import names
from flarewatch.worker.published import PublishedIndex
from flarewatch.worker.shard import output_record

T = 1_767_268_800
ABOUT = {"t": T, "tail": "N1"}
DETAILS = {"value": 2, "limit": None, "unit": "g", "message": "", "result_id": "landing-1"}
ALERT = Alert(id="alert-1", code="inspection_required", level=3, **ABOUT, **DETAILS)
STOP = Takeoff(id="takeoff-1", outcome="rejected", measurements={}, degraded=[], **ABOUT)


def index_of(*records):
    index = PublishedIndex()
    for record in records:
        index.add(read_output(output_record(record).value))
    return index


def reopened(entries):
    index = PublishedIndex()
    assert list(index.load([*entries, (b"manifest", b"{}")])) == [(b"manifest", b"{}")]
    return index


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b"]), st.booleans())))
def test_revisions_go_on_with_no_gap_and_no_repeat_through_restarts(steps):
    index = index_of(replace(ALERT, revision=7), replace(ALERT, revision=6, message="a"))
    stored, last = list(index.snapshot()), replace(ALERT, revision=7)
    for message, restarts in steps:
        expected = replace(last, message=message, revision=last.revision + 1)
        sent = index.renumber([replace(ALERT, message="draft"), replace(ALERT, message=message)])
        assert sent == ([] if message == last.message else [expected])
        last, stored = (sent or [last])[0], stored + index.changes()
        index = reopened(stored) if restarts else index


@pytest.mark.parametrize(
    ("events", "awaits_landing"),
    [
        ([("off_block", -60), ("on_block", 600)], False),
        ([("on_block", 600), ("on_block", 900)], False),
        ([("on_block", 600), ("on_block", 7200)], True),
        ([("off_block", 3600), ("on_block", 7200)], True),
        ([("on_block", 4 * 3600)], True),
        ([("on_block", -3600)], True),
    ],
)
def test_a_published_arrival_accounts_only_for_its_own_on_block(events, awaits_landing):
    stored = list(index_of(STOP).snapshot())
    for name, after_s in events:
        index = reopened(stored)
        data = json.dumps({"event": name, "tail": "N1", "t": T + after_s}).encode()
        event = read_event(index.reconcile_input(Feed.EVENTS, data))
        stored += index.changes()
    assert event.has_recorder is awaits_landing


def test_an_erased_index_is_forgotten_and_a_newer_one_is_refused():
    ((key, value),) = index_of(ALERT).snapshot()
    assert reopened([(key, value), (key, None)]).renumber([ALERT]) == [ALERT]
    with pytest.raises(FlarewatchError, match="upgrade this worker"):
        reopened([(key, b"\0\2" + value[2:])])


def test_a_result_too_large_for_kafka_is_rejected_with_the_cause():
    message = output_record(replace(ALERT, message="x" * 2_000_000))
    rejected = read_output(message.value)
    assert (message.topic, rejected.source) == (names.REJECTED, ALERT.id)
    assert "too large to publish" in rejected.reason
    assert len(message.value) < 100_000
