"""Runway notices and novelty on shuffled real landings."""

from random import Random

import numpy as np
import pytest

from benchmarks.landing_table import as_landings, read_rows, shuffled
from benchmarks.novelty import moved
from benchmarks.runways import marked, notices
from flarewatch.features.novelty.baseline import NoveltyBaseline
from flarewatch.features.novelty.monitor import NoveltyMonitor
from flarewatch.features.novelty.recent_landings import row_of
from tests.features.learning import final_records, outputs_of

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def rows(reference_data):
    return read_rows(reference_data / "tables" / "landing_measurements.csv")


@pytest.mark.parametrize("long_s", [48, 46])
def test_chance_seldom_gives_a_runway_notice(rows, long_s):
    landings = [
        marked(each, row, long_s) for each, row in zip(as_landings(rows), rows, strict=True)
    ]
    false = sum(len(notices(shuffled(landings, Random(seed)))) for seed in range(200, 208))
    assert false / (8 * len(rows)) < 4e-4


def test_novelty_keeps_its_budget_and_finds_moved_measurements(rows):
    landings = shuffled(as_landings(rows), Random(200))
    assert (
        0
        < len(final_records(outputs_of(NoveltyMonitor, landings), "alert"))
        <= 1 + 0.002 * len(rows)
    )
    table = np.array([row_of(each.measurements) for each in landings])
    table = table[:, np.isfinite(table).any(axis=0)]
    distance = NoveltyBaseline(table[:1000]).distance
    bar = np.quantile([distance(row) for row in table[1000:]], 0.99)
    found = [distance(row) > bar for row in moved(table[1000:], table[:1000], 3, 5, seed=200)]
    assert np.mean(found) > 0.75
