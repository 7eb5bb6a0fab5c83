"""The delay models on nycflights13, trained to September and tested after."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from benchmarks import delay as benchmark
from flarewatch.training.delays.examples import examples_of
from flarewatch_models.delay.fitting import fit
from flarewatch_models.delay.levels import measure
from flarewatch_models.delay.model import DelayModel

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def year(reference_data):
    return benchmark.read_year(reference_data)


@pytest.fixture(scope="module")
def examples(year):
    return examples_of(year, benchmark.SETTINGS, benchmark.SPLIT, "nycflights13")


@pytest.mark.parametrize("source", ["shipped", "trained now"])
def test_the_default_model_meets_its_targets(year, examples, source):
    model = DelayModel.load() if source == "shipped" else fit(examples)[0]
    levels, chances = benchmark.tested(year, model)
    chosen, late = model.levels(chances), 1 - chances[:, 0]
    auc = roc_auc_score(levels > 0, late)
    loss = log_loss(levels, chances / chances.sum(axis=1, keepdims=True))
    macro_f1 = f1_score(levels, chosen, average="macro")
    assert auc >= 0.79
    assert loss <= 0.535
    assert macro_f1 >= 0.44
    assert measure(levels, chances, chosen)[:3] == pytest.approx((auc, loss, macro_f1), abs=1e-4)
    for tenth in np.array_split(late.argsort(), 10):
        assert late[tenth].mean() == pytest.approx((levels[tenth] > 0).mean(), abs=0.03)


def test_the_smote_network_learns_and_is_saved_as_plain_numbers(year, examples, tmp_path):
    fit(benchmark.sample_of(examples, 15_000), "smote-dnn", epochs=2)[0].save(tmp_path)
    model = DelayModel.load(tmp_path)
    levels, chances = benchmark.tested(year, model)
    figures = measure(levels, chances, model.levels(chances))
    assert figures.auc > 0.72
    assert figures.log_loss < 0.6


def test_the_exported_network_gives_what_keras_gives():
    from flarewatch_models.delay import network

    chance = np.random.default_rng(0)
    table = chance.normal(2, 3, (200, 6)).astype(np.float32)
    table, levels = network.balanced(table, np.digitize(table[:, 0], (4, 5, 6)))
    assert len(set(np.bincount(levels))) == 1
    trained = network.build(6)
    kinds = [type(layer).__name__ for layer in trained.layers]
    assert kinds == [*["Dense", "BatchNormalization", "Dropout"] * 3, "Dense"]
    trained.fit(table, levels, batch_size=len(levels), epochs=5, verbose=0)
    np.testing.assert_allclose(
        network.exported(trained).predict_proba(table), trained(table), atol=1e-4
    )
