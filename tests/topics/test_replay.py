import json
from collections import Counter

import pytest

from flarewatch.errors import FlarewatchError
from flarewatch.recordings import read
from flarewatch.records.inputs import Feed, InputRecord
from flarewatch.simulation import DEMO_FLEET
from flarewatch.topics.replay import as_fleet, as_recorded, as_upload, templates_of
from tests.support.audit import START_T, analyze_records, simulated_arrivals


def lines(*records):
    return [InputRecord(Feed.FRAMES, number, data) for number, data in enumerate(records, 1)]


def test_a_fleet_is_in_time_order_and_each_tail_lands_as_its_recording_did(tmp_path):
    records = simulated_arrivals(16)
    assert [record.t for record in records] == sorted(record.t for record in records)
    assert all(json.loads(record.data)["tail"] == record.key.decode() for record in records)

    landings = analyze_records(records, tmp_path).landings
    originals = analyze_records(as_recorded(read(DEMO_FLEET)), tmp_path).landings
    assert len({landing.tail for landing in landings}) == 16
    assert Counter((each.flight, each.peak_g) for each in landings) == {
        (each.flight, each.peak_g): 2 for each in originals
    }


def test_records_are_keyed_by_tail_and_unreadable_ones_still_go():
    sent = lines(b'{"tail":"A","t":1,"cas_kt":NaN}', b"{", b'{"t":1}')
    assert [(record.key, record.data) for record in as_recorded(sent)] == [
        (b"A", sent[0].data),
        (None, b"{"),
        (None, b'{"t":1}'),
    ]


def test_an_upload_id_is_added_as_text():
    (record,) = as_upload(as_recorded(lines(b'{"tail":"A","t":1} ')), 'x"}')
    assert json.loads(record.data) == {"tail": "A", "t": 1, "upload": 'x"}'}


def test_a_fleet_needs_frames():
    with pytest.raises(FlarewatchError, match="no frames"):
        as_fleet(templates_of(lines(b"{")), 5, START_T)
