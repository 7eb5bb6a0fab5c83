import json
import shutil
from hashlib import sha256

import numpy as np
import pytest

from flarewatch_models.errors import ModelError
from flarewatch_models.landing.evaluation import threshold_for
from flarewatch_models.landing.features import UNITS, feature_table
from flarewatch_models.landing.model import SHIPPED, LandingModel
from flarewatch_models.landing.training import Labelled, train
from flarewatch_models.landing.window import CHANNELS, CONTACT, STEPS


def landing(rng, peak_g=1.3):
    """A steady 600 ft/min at 130 kt, straight on to the runway."""
    before_s = np.maximum(CONTACT - np.arange(STEPS), 0.0)
    g = rng.normal(1, 0.02, STEPS)
    g[CONTACT] = peak_g
    return {
        "radio_alt_ft": 10 * before_s,
        "groundspeed_kt": np.full(STEPS, 130.0),
        "cas_kt": rng.normal(130, 1, STEPS),
        "vref_kt": np.full(STEPS, 128.0),
        "roll_deg": rng.normal(0, 1, STEPS),
        "normal_g": g,
    }


def features(window):
    return dict(zip(UNITS, feature_table([window])[0], strict=True))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "model")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_features_of_a_known_landing(rng):
    window = landing(rng, peak_g=1.9)
    window["radio_alt_ft"][CONTACT + 2] = 4
    found = features(window)
    assert found["peak_g"] == 1.9
    assert found["float_time"] == pytest.approx(5)
    assert found["float_distance"] == pytest.approx(334.4, abs=0.1)
    assert found["peak_height_loss"] == pytest.approx(600)
    assert found["rebound"] == 4
    assert np.isnan(found["peak_pitch"])


def test_features_ignore_the_radio_offset_and_the_type_s_speed(rng):
    window = landing(rng)
    other = window | {name: window[name] - 8 for name in ("radio_alt_ft", "cas_kt", "vref_kt")}
    np.testing.assert_allclose(feature_table([other]), feature_table([window]), atol=1e-9)


def test_a_score_does_not_depend_on_the_batch(rng):
    model = LandingModel.load()
    windows = [landing(rng, peak_g) for peak_g in rng.uniform(1.1, 2.4, 50)]
    for window in windows:
        window["cas_kt"][rng.random(STEPS) < 0.3] = np.nan
    assert model.score(windows).tolist() == [model.score([window])[0] for window in windows]


@pytest.mark.filterwarnings("error")
def test_any_parameter_may_be_absent_or_wild(rng):
    model = LandingModel.load()
    windows = [{}] + [
        landing(rng) | {name: np.full(STEPS, value)}
        for name in CHANNELS
        for value in (np.nan, np.inf, 0.0)
    ]
    scores = model.score(windows)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert scores[0] < model.threshold
    assert model.score([]).shape == (0,)
    with pytest.raises(ValueError, match="normal_g has 39 steps"):
        model.score([{"normal_g": np.ones(39)}])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "has format 2"),
        ({"features": [*UNITS, "tyre_pressure"]}, "tyre_pressure"),
        ({"features": list(UNITS)[::-1]}, "their order"),
        ({"units": ["m/s2", *list(UNITS.values())[1:]]}, "peak_g in m/s2"),
        ({"threshold": 7}, "threshold"),
    ],
)
def test_a_mismatched_manifest_is_refused(saved, changes, cause):
    edit_manifest(saved, **changes)
    with pytest.raises(ModelError, match=cause):
        LandingModel.load(saved)


@pytest.mark.parametrize("name", ["manifest.json", "trees.ubj"])
def test_a_truncated_or_missing_file_is_refused(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:200])
    with pytest.raises(ModelError, match=f"{name} is corrupt"):
        LandingModel.load(saved)
    (saved / name).unlink()
    with pytest.raises(ModelError, match=f"cannot read .*{name}"):
        LandingModel.load(saved)


def test_a_file_of_another_kind_is_refused(saved):
    (saved / "trees.ubj").write_bytes(b"not a model")
    edit_manifest(saved, trees_sha256=sha256(b"not a model").hexdigest())
    with pytest.raises(ModelError, match="not a model that this XGBoost can read"):
        LandingModel.load(saved)


def test_the_threshold_keeps_to_the_weighted_budget():
    scores = np.array([0.1, 0.2, 0.6, 0.9])
    assert 0.6 < threshold_for(scores, np.ones(4), budget=0.25) < 0.61
    assert 0.2 < threshold_for(scores, np.array([10, 10, 1, 1]), budget=0.25) < 0.21


def test_a_trained_model_learns_and_survives_saving(rng, tmp_path):
    peaks_g = rng.uniform(1.1, 2.3, 120)
    examples = [Labelled(landing(rng, g), [g > 1.8], i % 10) for i, g in enumerate(peaks_g)]
    trained = train(examples, false_alert_budget=0.05, seed=0, data_origin="straight lines")
    trained.save(tmp_path)
    loaded = LandingModel.load(tmp_path)
    unseen = [landing(rng, 1.2), landing(rng, 2.2)]
    assert (loaded.score(unseen) >= loaded.threshold).tolist() == [False, True]
    assert loaded.score(unseen).tolist() == trained.score(unseen).tolist()
    assert loaded.manifest == trained.manifest
