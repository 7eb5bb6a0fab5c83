import pytest

from flarewatch.analysis.designators import profiles_for_type
from flarewatch.errors import FlarewatchError


@pytest.mark.parametrize("type_", ["A321", "b77w", "E190", "B738"])
def test_a_named_type_is_judged_as_its_frames_would_be(type_):
    imposed = profiles_for_type([], type_)
    assert imposed.aircraft == type_.upper()
    assert imposed.for_type("A320") == profiles_for_type([], None).for_type(type_)


@pytest.mark.parametrize(("slip", "meant"), [("B783", "B738"), ("A32O", "A320"), ("B77", "B77")])
def test_a_misspelt_type_is_refused_with_suggestions(slip, meant):
    with pytest.raises(FlarewatchError, match=f"type '{slip}'. Did you mean .*{meant}"):
        profiles_for_type([], slip)


def test_a_type_of_ones_own_is_known(tmp_path):
    (tmp_path / "ours.toml").write_text('types = ["X1"]\nextends = "B738"')
    assert "ours" in profiles_for_type([tmp_path / "ours.toml"], "x1").for_type(None).version
