from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flarewatch_models.medoids import k_medoids, nearest


def test_separate_groups_are_found_among_more_rows_than_a_sample_holds():
    random = np.random.default_rng(0)
    truth = random.integers(7, size=5000)
    points = np.c_[truth * 10, truth % 2 * 10] + random.normal(size=(5000, 2))
    assert (k_medoids(points, 7).labels == truth).all()


def test_the_cost_is_near_the_least_possible():
    values = np.random.default_rng(1).lognormal(size=20)
    least = min(nearest(values, np.array(each))[1].sum() for each in combinations(values, 3))
    assert k_medoids(values, 3).cost <= 1.02 * least


def test_repeated_values_move_the_medoid():
    values = np.array([1.0, 2, 3, 3, 3, 3])
    assert values[k_medoids(values, 1).medoids].tolist() == [3]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(-50, 50), min_size=1, max_size=80), st.integers(1, 35))
def test_levels_are_distinct_ascending_and_nearest_in_any_row_order(numbers, k):
    values = np.array(numbers, float)
    found = k_medoids(values, k)
    levels = values[found.medoids]
    assert len(levels) == min(k, len(set(numbers)))
    assert (np.diff(levels) > 0).all()
    assert (abs(values - levels[found.labels]) == abs(values[:, None] - levels).min(axis=1)).all()
    assert (values[::-1][k_medoids(values[::-1], k).medoids] == levels).all()


@pytest.mark.parametrize("values", [[], [1.0, np.nan]])
def test_nothing_to_cluster_is_refused(values):
    with pytest.raises(ValueError, match="finite points"):
        k_medoids(np.array(values), 2)
