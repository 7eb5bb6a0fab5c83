from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from flarewatch_models.errors import ModelError
from flarewatch_models.pipeline.boosting import BoostingConfig
from flarewatch_models.pipeline.calibration import calibrate, threshold_for
from flarewatch_models.pipeline.cross_validation import count_steps, cross_validate
from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.fitting import TrainingOptions
from flarewatch_models.pipeline.linear import fit_terms
from flarewatch_models.pipeline.loss import FocalLoss
from flarewatch_models.pipeline.selection import drop_redundant, eliminate
from flarewatch_models.pipeline.tuning import tune
from flarewatch_models.trees import logistic

MARGINS = np.linspace(-8, 8, 33)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dataset(table, labels, groups=None):
    rows = np.arange(len(table))
    names = [f"x{place}" for place in range(table.shape[1])]
    return Dataset(table, names, labels, rows if groups is None else groups, rows)


def published_loss(loss, margin, labels):
    p = logistic(margin)
    missed = loss.weight * labels * (1 - p) ** loss.gamma * np.log(p)
    return -missed - (1 - labels) * p**loss.gamma * np.log(1 - p)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("loss", [FocalLoss(5, 2), FocalLoss(1, 0), FocalLoss(12, 0.5)])
def test_the_gradient_and_hessian_match_finite_differences(loss, label):
    labels, step = np.full(len(MARGINS), label), 1e-4
    below, here, above = (published_loss(loss, MARGINS + s, labels) for s in (-step, 0, step))
    gradient, hessian = loss.derivatives(MARGINS, labels)
    np.testing.assert_allclose(gradient, (above - below) / (2 * step), atol=1e-6)
    np.testing.assert_allclose(hessian, (above - 2 * here + below) / step**2, atol=1e-4)


def test_the_loss_has_the_published_defaults_and_reduces_to_cross_entropy():
    labels, p = np.arange(len(MARGINS)) % 2, logistic(MARGINS)
    assert FocalLoss() == (5, 2)
    expected = (p - labels, p * (1 - p))
    np.testing.assert_allclose(FocalLoss(1, 0).derivatives(MARGINS, labels), expected)


def test_redundancy_is_by_rank_whatever_the_sign(rng):
    a, b = rng.normal(size=(2, 300))
    gappy = np.where(np.arange(300) == 7, np.nan, -np.exp(3 * a))
    table = np.column_stack([a, gappy, a + b, np.ones(300), np.full(300, np.nan), b])
    assert drop_redundant(dataset(table, a > 0)) == ["x0", "x2", "x5"]


def test_elimination_finds_the_columns_that_matter(rng):
    table = rng.normal(size=(600, 20))
    kept = eliminate(dataset(table, (table[:, 3] > 1.3) | (table[:, 11] < -1.3)), seed=0).kept
    assert {"x3", "x11"} <= set(kept)
    assert len(kept) <= 6


def test_linear_terms_find_a_trend_despite_an_outlier(rng):
    table = rng.normal(size=(3000, 8))
    labels = rng.random(3000) < logistic(table[:, 2] - table[:, 5] - 2)
    table[0, 2] = 1e9
    terms = fit_terms(dataset(table, labels))
    assert terms["x2"].weight == pytest.approx(1, abs=0.2)
    assert terms["x5"].weight == pytest.approx(-1, abs=0.2)


def test_folds_keep_groups_whole_and_each_has_both_classes(rng):
    groups = rng.integers(12, size=200)
    data = dataset(rng.normal(size=(200, 1)), (groups < 4) & (rng.random(200) < 0.5), groups)
    folds = list(data.folds(5, seed=0))
    assert (np.sum(folds, axis=0) == 1).all()
    for test in folds:
        assert set(groups[test]).isdisjoint(groups[~test])
        assert set(data.labels[test]) == {False, True}
    with pytest.raises(ModelError, match="by tail, 2 have an abnormal"):
        data.rows(groups > 1).check_trainable("tail")


def test_calibration_recovers_true_probabilities(rng):
    margin = rng.normal(size=20_000)
    proba = logistic(3 * margin - 2)
    head = calibrate("", margin, rng.random(len(margin)) < proba)
    np.testing.assert_allclose(head.probability(margin), proba, atol=0.02)


def test_the_threshold_keeps_to_the_weighted_budget():
    scores, normal = np.array([0.1, 0.2, 0.6, 0.9]), np.zeros(4, bool)
    assert 0.6 < threshold_for(scores, normal, 0.25) < 0.9
    assert 0.2 < threshold_for(scores, normal, 0.25, np.array([10, 10, 1, 1])) < 0.6


def test_cross_validation_finds_no_skill_where_only_a_leak_could_give_any(rng):
    """Each tail has its own columns and its own label, which a split by row would learn."""
    groups = np.arange(60).repeat(4)
    table = rng.normal(size=(60, 4))[groups] + rng.normal(0, 0.01, (240, 4))
    data, options, steps = (
        dataset(table, groups % 2 == 0, groups),
        TrainingOptions(trials=1, folds=3),
        [],
    )
    with ThreadPoolExecutor(1) as pool:
        found = cross_validate(data, options, {}, steps.append, pool)
    assert found.full.figures.roc_auc < 0.7
    assert (len(found.ablation), len(found.baselines)) == (6, 5)
    assert len(steps) == count_steps(data, options)


@pytest.mark.parametrize(("has_signal", "tried"), [(False, 3), (True, 4)])
def test_a_small_table_is_searched_only_if_less_regularisation_gains(
    monkeypatch, has_signal, tried
):
    table = np.random.default_rng(0).normal(size=(150, 2))
    labels = abs(table[:, 0] - table[:, 1]) < 0.15 if has_signal else np.arange(150) % 9 == 0
    configs, steps, held_out = [], [], BoostingConfig.held_out
    monkeypatch.setattr(BoostingConfig, "held_out", lambda *a: configs.append(a[0]) or held_out(*a))
    tune(dataset(table * has_signal, labels), 4, 0, lambda: steps.append(1))
    assert (len(configs), len(steps)) == (tried, 4)


def test_elimination_is_judged_by_landing_when_every_event_is_stamped_at_contact():
    rng = np.random.default_rng(0)
    landings, second = np.divmod(np.arange(90 * 40), 40)
    labels = (landings % 3 == 0) & (second == 29)
    table = np.column_stack([second, rng.normal(size=len(second))])
    data = Dataset(table, ["second", "noise"], labels, landings, landings)
    assert max(eliminate(data, seed=0).curve.values()) < 0.1
