import numpy as np
import pandas as pd
import pytest

from flarewatch.errors import FlarewatchError


@pytest.fixture
def flight():
    """Forty minutes at 600 ft/min, down to a field at 400 ft."""
    t = np.arange(2400)
    height_ft = 10.0 * t[::-1]
    return pd.DataFrame(
        {
            "radio_alt_ft": height_ft.clip(max=2500),
            "pressure_alt_ft": height_ft + 400,
            "vertical_speed_fpm": -600,
            "normal_g": 1,
            "fuel_flow_kgh": 1800,
            "fuel_qty_kg": 5000 - t / 2,
            "gross_weight_kg": 60_000 - t / 2,
        }
    )


@pytest.mark.parametrize(
    ("name", "factor", "cause"),
    [
        ("pressure_alt_ft", 0.3048, "feet and metres"),
        ("radio_alt_ft", 0.3048, "feet and metres"),
        ("radio_alt_ft", 3.281, "feet and metres"),
        ("vertical_speed_fpm", -1, "scale = -1"),
        ("vertical_speed_fpm", 0.00508, "m/s"),
        ("fuel_qty_kg", 2.2046, "pounds and kilograms"),
        ("gross_weight_kg", 2.2046, "pounds and kilograms"),
        ("fuel_flow_kgh", 2.2046, "pounds and kilograms"),
        ("fuel_flow_kgh", 0.5, "lacks an engine"),
        ("normal_g", 9.807, "m/s2"),
    ],
)
def test_a_wrong_unit_is_caught(export, flight, name, factor, cause):
    flight[name] *= factor
    with pytest.raises(FlarewatchError, match=cause) as caught:
        export(flight.to_csv(index=False))
    assert name in str(caught.value)


def test_air_data_show_the_altitudes_unit(export):
    def cruise(altitude):
        return "pressure_alt_ft,cas_kt,mach\n" + f"{altitude},264.4,0.78\n" * 30

    assert len(export(cruise(35_000))) == 30
    with pytest.raises(FlarewatchError, match="in metres, not feet"):
        export(cruise(10_668))


@pytest.mark.parametrize("name", ["radio_alt_ft", "pressure_alt_ft", "fuel_qty_kg"])
@pytest.mark.parametrize("reading", [0, 99_999, np.random.default_rng(1).uniform(0, 5000, 2400)])
def test_a_failed_sensor_does_not_stop_the_file(export, flight, name, reading):
    flight[name] = reading
    assert len(export(flight.to_csv(index=False))) == 2400
