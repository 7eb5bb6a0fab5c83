import shutil
import subprocess
import sys

import numpy as np
import pytest
from imblearn.utils.estimator_checks import estimator_checks_generator

from flarewatch_models.climb.kmsmote import KMSMOTE
from flarewatch_models.climb.model import SHIPPED, ClimbModel
from flarewatch_models.errors import ModelError
from flarewatch_models.landing.model import SHIPPED as LANDING_FOLDER

USUAL = {"type": "a320", "distance_km": 230, "duration_s": 1200, "mean_rate_fpm": 1700}
USUAL |= {"start_weight_kg": 66_000, "fuel_flow_kgh": 4750}


def assess(**changes):
    return ClimbModel.load().assess(**USUAL | changes)


@pytest.mark.filterwarnings("ignore")
def test_kmsmote_is_an_imbalanced_learn_sampler():
    for sampler, check in estimator_checks_generator(KMSMOTE(random_state=0)):
        check(sampler)


def test_kmsmote_fills_each_cluster_equally_along_lines_from_its_medoid():
    cross = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1.0]])
    rare = np.vstack([cross, *[cross + 100] * 4])
    rows = np.vstack([rare, np.full((625, 2), 50.0)])
    more, labels = KMSMOTE(n_medoids=2, random_state=0).fit_resample(rows, [1] * 25 + [0] * 625)
    new = more[650:]
    is_far = new[:, 0] > 50
    assert np.bincount(labels).tolist() == [625, 625]
    assert is_far.mean() == pytest.approx(0.5, abs=0.07)
    offsets = np.sort(abs(new - 100 * is_far[:, None]))
    assert (offsets[:, 0] == 0).all()
    assert 0.9 < offsets[:, 1].max() <= 1


def test_the_shipped_model_is_marked_as_simulated_and_needs_no_extra():
    script = (
        "import sys; from flarewatch_models.climb.model import ClimbModel;"
        f"model = ClimbModel.load(); assert model.assess(**{USUAL}).declined is None;"
        "assert model.simulated and 'simulated' in model.version;"
        "assert not {'sklearn', 'imblearn', 'openap', 'xgboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"type": "RJ85"}, "does not know the type RJ85"),
        ({"type": None}, "type is not given"),
        ({"start_weight_kg": None}, "no usable start_weight_kg"),
        ({"duration_s": float("nan")}, "no usable duration_s"),
        ({"start_weight_kg": 145_000}, "starting weight, 145,000 kg, is far outside"),
        ({"distance_km": 25, "duration_s": 150}, "height gained, 4,250 ft, is far outside"),
        ({"fuel_flow_kgh": 2375}, "all engines"),
    ],
)
def test_it_declines_what_it_does_not_know(changes, cause):
    *figures, declined = assess(**changes)
    assert figures == [None] * 3
    assert cause in declined


def test_a_worn_tail_is_expected_in_a_higher_class_and_still_shows_its_excess():
    healthy, worn = assess(), assess(earlier_excess=[0.2] * 5)
    assert worn.expected_class > healthy.expected_class
    assert worn.expected_flow_kgh == healthy.expected_flow_kgh


def test_a_damaged_folder_or_another_kind_of_model_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    (folder / "B738.npz").write_bytes(b"PK")
    with pytest.raises(ModelError, match=r"B738\.npz is corrupt"):
        ClimbModel.load(folder)
    with pytest.raises(ModelError, match="holds a landing model"):
        ClimbModel.load(LANDING_FOLDER)


@pytest.mark.models
def test_accuracy_on_simulated_tails_that_it_has_not_seen():
    from benchmarks.climbs import TEST_SEED, TYPES, confusion_of, fly_climbs

    model = ClimbModel.load()
    counts = sum(confusion_of(model, name, fly_climbs(name, 160, TEST_SEED)) for name in TYPES)
    assert counts.sum() >= 0.995 * 160 * len(TYPES)
    assert counts.trace() / counts.sum() >= 0.913
    assert (counts.diagonal() / counts.sum(axis=1)).min() >= 0.88
