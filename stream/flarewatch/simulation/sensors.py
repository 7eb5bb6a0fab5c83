"""How each parameter is sensed and stored. A new recorded parameter is one row here."""

from typing import NamedTuple


class Sensor(NamedTuple):
    """The rates and errors of one parameter. Noise, offset and step are in its unit."""

    rates_hz: tuple[int, int, int]
    """On the narrow-body, the regional jet and the wide-body. 0 means not recorded."""
    lag_s: tuple[float, float]
    """Each aircraft draws its own lag from this range."""
    noise: float = 0.0
    """The standard deviation from sample to sample."""
    offset: float = 0.0
    """The standard deviation from aircraft to aircraft."""
    step: float = 0.0


SENSORS = {
    "radio_alt_ft": Sensor((4, 8, 1), (0.0, 0.2), 0.15, 0.5, 0.125),
    "pressure_alt_ft": Sensor((1, 4, 1), (0.1, 0.5), 2.0, 15, 1),
    "cas_kt": Sensor((2, 4, 1), (0.1, 0.4), 0.7, 0.8, 0.125),
    "groundspeed_kt": Sensor((1, 4, 1), (0.1, 0.6), 0.1, 0.5, 0.125),
    "mach": Sensor((1, 1, 0), (0.1, 0.4), 0.001, 0.001, 0.001),
    "vertical_speed_fpm": Sensor((4, 16, 1), (0.05, 0.5), 5, 20, 1),
    "normal_g": Sensor((8, 8, 10), (0.0, 0.06), 0.008, 0.012, 0.002),
    "longitudinal_g": Sensor((4, 4, 0), (0.0, 0.06), 0.003, 0.01, 0.001),
    "lateral_g": Sensor((4, 4, 0), (0.0, 0.06), 0.005, 0.005, 0.001),
    "pitch_deg": Sensor((4, 8, 5), (0.02, 0.15), 0.02, 0.15, 0.04),
    "roll_deg": Sensor((4, 8, 2), (0.02, 0.15), 0.02, 0.2, 0.04),
    "heading_deg": Sensor((1, 4, 1), (0.02, 0.15), 0.02, 0.5, 0.1),
    "on_ground": Sensor((2, 1, 0), (1.0, 3.5)),
    "main_gear_on_ground": Sensor((4, 2, 5), (0.0, 0.1)),
    "spoilers_out": Sensor((2, 1, 0), (0.0, 0.5)),
    "brakes_on": Sensor((1, 1, 0), (0.0, 0.5)),
    "gear_down": Sensor((1, 1, 1), (0.0, 0.5)),
    "flap_deg": Sensor((1, 1, 0), (0.0, 0.5), 0.03, 0.2, 0.1),
    "glideslope_dots": Sensor((1, 1, 1), (0.1, 0.6), 0.04, 0.05, 0.01),
    "localizer_dots": Sensor((1, 1, 1), (0.1, 0.6), 0.02, 0.03, 0.01),
    "vref_kt": Sensor((1, 0, 0), (0.0, 0.0), step=1),
    "selected_speed_kt": Sensor((1, 1, 0), (0.0, 0.0), step=1),
    "n1_pct": Sensor((1, 4, 1), (0.1, 0.5), 0.08, 1.5, 0.1),
    "fuel_flow_kgh": Sensor((1, 1, 0), (0.2, 1.0), 10, 20, 4),
    "fuel_qty_kg": Sensor((1, 1, 0), (0.0, 1.0), 8, 30, 10),
    "gross_weight_kg": Sensor((1, 0, 0), (0.0, 1.0), 0, 150, 20),
    "sat_c": Sensor((1, 1, 0), (0.5, 1.0), 0.05, 0.5, 0.25),
    "wind_speed_kt": Sensor((1, 1, 1), (0.3, 1.0), 0.6, 0, 0.5),
    "wind_dir_deg": Sensor((1, 1, 1), (0.3, 1.0), 4, 0, 1),
    "lat_deg": Sensor((1, 1, 0), (0.1, 0.8), 0, 0.0001, 0.00001),
    "lon_deg": Sensor((1, 1, 0), (0.1, 0.8), 0, 0.0001, 0.00001),
}


class Installation(NamedTuple):
    """The sensor characteristics that are peculiar to one class of aircraft."""

    column: int
    """Its place in `Sensor.rates_hz`."""
    radio_at_contact_ft: float
    radio_nose_down_ft: float
    radio_step_ft: float
    flag_lag_s: tuple[float, float]


INSTALLATIONS = {
    "narrowbody": Installation(0, 0.0, -4.0, 0.25, (1.0, 3.0)),
    "regional": Installation(1, 2.0, 0.0, 0.125, (2.5, 3.5)),
    "widebody": Installation(2, -2.0, -8.0, 1.0, (1.0, 3.0)),
}
