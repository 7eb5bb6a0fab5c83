import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils.estimator_checks import check_estimator

from flarewatch_models.errors import ModelError
from flarewatch_models.folders import checksum
from flarewatch_models.forests import Forest
from flarewatch_models.spares.cost_sensitive import CostSensitiveForest

ROWS, LABELS = make_classification(
    1500, 6, n_informative=3, weights=[0.93], class_sep=0.7, shuffle=True, random_state=0
)


def reread(forest, folder):
    (folder / "forest.npz").write_bytes(data := forest.to_bytes())
    return Forest.read(folder / "forest.npz", checksum(data), 6, 2)


@pytest.mark.parametrize(
    "kind", [RandomForestClassifier, ExtraTreesClassifier, CostSensitiveForest]
)
def test_a_saved_forest_votes_as_scikit_learn_does(kind, tmp_path):
    grown = kind(8, min_samples_leaf=2, random_state=0).fit(ROWS[:500], LABELS[:500])
    forest = reread(Forest.of(grown.estimators_), tmp_path)
    on_limits = np.repeat(grown.estimators_[0].tree_.threshold[:, None], 6, axis=1)
    rows = np.vstack([ROWS, on_limits])
    assert forest.predict_proba(rows) == pytest.approx(grown.predict_proba(rows), abs=1e-6)
    assert (forest.predict_proba(rows[7:8]) == forest.predict_proba(rows)[7]).all()


@pytest.mark.parametrize(("field", "change"), [("skips", -1), ("skips", 1), ("columns", 6)])
def test_a_forest_that_cannot_be_walked_is_refused(field, change, tmp_path):
    forest = Forest.of(RandomForestClassifier(2, random_state=0).fit(ROWS, LABELS))
    with pytest.raises(ModelError, match="not a forest"):
        reread(forest._replace(**{field: getattr(forest, field) + change}), tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_the_cost_sensitive_forest_is_a_scikit_learn_estimator():
    check_estimator(CostSensitiveForest(3))


def test_costs_follow_from_centres_gains_and_sizes():
    """The first column gives the class away. The second says nothing, so has no weight."""
    rows = np.array([[0, 0], [0, 9]] * 8 + [[5, 0], [5, 9]] * 2)
    forest = CostSensitiveForest(1).fit(rows, ["stocked"] * 16 + ["short"] * 4)
    assert forest.centres_.tolist() == [[1, 0.5], [0, 0.5]]
    entropy = -(0.2 * np.log(0.2) + 0.8 * np.log(0.8))
    assert forest.gains_.sum(axis=0) == pytest.approx([entropy, 0])
    assert forest.distances_ == pytest.approx([0.8, 0.2])
    assert forest.costs_ == pytest.approx([2, 0.5])


def test_costs_make_a_forest_find_more_of_the_rare_class():
    plain, costed = (
        kind(15, min_samples_leaf=5, random_state=0).fit(ROWS[:700], LABELS[:700])
        for kind in (RandomForestClassifier, CostSensitiveForest)
    )
    rare = ROWS[700:][LABELS[700:] == 1]
    assert costed.predict(rare).mean() > plain.predict(rare).mean() + 0.15
