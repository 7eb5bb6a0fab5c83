"""Compares what came out of Kafka with what `analyze` makes of the same records."""

from collections import Counter

from msgspec.structs import replace

import flarewatch
from flarewatch.engine.registry import FLEET_CODES, FLEET_RECORDS
from flarewatch.recordings import read
from flarewatch.records.outputs import final_revisions
from flarewatch.simulation import DEMO_FLEET
from flarewatch.topics.replay import as_fleet, templates_of

START_T = 1_767_268_800
_last_analysis = {}


def simulated_arrivals(aircraft):
    """The demo's simulated arrivals, flown by many tails: one landing each."""
    return list(as_fleet(templates_of(read(DEMO_FLEET)), aircraft, START_T))


def analyze_records(records, folder):
    """The last analysis is kept, as most fault tests fly the same large fleet."""
    lines = b"".join(record.data + b"\n" for record in records)
    if lines not in _last_analysis:
        (file := folder / "sent.jsonl").write_bytes(lines)
        _last_analysis.clear()
        _last_analysis[lines] = flarewatch.analyze(file)
    return _last_analysis[lines]


def audit(published, expected, is_in_order=False):
    """Every kind of damage found, with the ids that it touched. Empty if there is none.

    What the fleet monitors publish is compared only if both saw the records in the same order.
    """
    sent = Counter((record.id, record.revision) for record in published)
    got, wanted = _comparable(published, is_in_order), _comparable(expected, is_in_order)
    rejected, unreadable = (
        Counter((r.data, r.reason) for r in records if r.kind == "rejected")
        for records in (published, expected)
    )
    damage = {
        "repeated": [pair for pair, count in sent.items() if count > 1],
        "revision lost": [(i, n - 1) for i, n in sent if n > 1 and (i, n - 1) not in sent],
        "lost": sorted(wanted.keys() - got.keys()),
        "invented": sorted(got.keys() - wanted.keys()),
        "different": sorted(i for i in got.keys() & wanted.keys() if got[i] != wanted[i]),
        "rejected wrongly": list((rejected - unreadable) + (unreadable - rejected)),
    }
    return {kind: found for kind, found in damage.items() if found}


def _comparable(records, is_in_order):
    """A pause in the feed publishes a landing early, so only its final content must agree."""
    return {
        record.id: replace(record, revision=0)
        for record in final_revisions(records)
        if record.kind != "rejected" and (is_in_order or not is_of_the_fleet(record))
    }


def is_of_the_fleet(record):
    return isinstance(record, FLEET_RECORDS) or getattr(record, "code", None) in FLEET_CODES
