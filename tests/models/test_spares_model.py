import pytest

from flarewatch_models.spares.model import SparesModel


@pytest.mark.parametrize("unusable", ["inf", "-Infinity", "1e99", 1e99, "nan", -99])
@pytest.mark.parametrize("name", ["on_hand", "demand_per_month"])
def test_an_unusable_stock_or_demand_is_refused_not_taken_as_usual(name, unusable):
    with pytest.raises(ValueError, match=f"gives no {name}"):
        SparesModel.load().row_of({"on_hand": 3, "demand_per_month": 2, name: unusable})
