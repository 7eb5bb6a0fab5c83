import pytest

from flarewatch.training.injection import read_frames, score_injected
from flarewatch_models.landing.model import LandingModel

LAST_S = 900


@pytest.mark.parametrize(
    "name",
    [
        "dashlink/652200111131616.parquet",
        "dashlink/652200111141558.parquet",
        "dashlink/652200111151348.parquet",
        "dashlink/666200402020631.mat",
        "widebody/landing_1.xlsx",
        "widebody/landing_5.xlsx",
    ],
)
def test_a_real_landing_is_flagged_only_once_a_fault_is_injected(reference_data, name):
    model = LandingModel.load()
    frames = read_frames(reference_data / "recordings" / name)
    scores = score_injected(frames[-LAST_S:], model)
    assert scores.pop("as flown") < model.threshold
    assert all(score >= model.threshold for score in scores.values()), scores
