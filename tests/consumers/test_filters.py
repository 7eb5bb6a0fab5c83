from datetime import UTC, datetime

import pytest

from flarewatch.consumers.filters import RecordFilter
from tests.support.receiver import alert

ALERTS = [
    alert(1, level=1, type="B738", airport="KJFK"),
    alert(2, level=3, code="inspection_required", destination="KJFK", acknowledged=True),
    alert(3, tail=None, code="drift"),
]


@pytest.mark.parametrize(
    ("conditions", "numbers"),
    [
        ({}, [1, 2, 3]),
        ({"level": 2}, [2, 3]),
        ({"tail": "n1, N2"}, [1, 2]),
        ({"code": ["drift", "inspection_required"]}, [2, 3]),
        ({"type": "b738"}, [1]),
        ({"airport": "KJFK"}, [1, 2]),
        ({"airport": "KJFK", "level": 3}, [2]),
        ({"unless_reviewed": set()}, [1, 3]),
        ({"unless_reviewed": {"alert-3"}}, [1]),
        ({"since": datetime.fromtimestamp(ALERTS[1].t, UTC).replace(tzinfo=None)}, [2, 3]),
    ],
)
def test_every_condition_must_hold(conditions, numbers):
    assert list(filter(RecordFilter(**conditions).matches, ALERTS)) == [
        ALERTS[n - 1] for n in numbers
    ]


def test_a_revision_passes_even_if_its_level_was_lowered():
    wanted = RecordFilter(level=3)
    assert wanted.passes(alert(1, level=3))
    assert wanted.passes(alert(1, level=1, revision=2))
    assert not wanted.passes(alert(2, level=1, revision=2))


def test_no_number_of_later_alerts_makes_a_filter_forget_one():
    wanted = RecordFilter(level=3)
    assert all(wanted.passes(alert(number, level=3)) for number in range(100_100))
    assert wanted.passes(alert(0, level=1, revision=2))
