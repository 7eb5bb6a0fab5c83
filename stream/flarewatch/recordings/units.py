"""The units that a layout may name, and how each becomes the catalogue's."""

import math
from typing import NamedTuple

from flarewatch.errors import FlarewatchError

FT_PER_M = 1 / 0.3048
KG_PER_LB = 0.45359237
_KT_PER_KMH = 1 / 1.852
_MS2_PER_G = 9.80665


class Conversion(NamedTuple):
    """A change of unit: catalogue value = recorded value * factor + offset."""

    factor: float
    offset: float = 0.0


# For each catalogue unit: the spellings of a recorded unit, and its conversion.
_UNITS: dict[str, dict[str, Conversion]] = {
    "ft": {"ft feet": Conversion(1), "m metres meters": Conversion(FT_PER_M)},
    "kt": {
        "kt kts knts knots": Conversion(1),
        "km/h kmh kph": Conversion(_KT_PER_KMH),
        "m/s mps": Conversion(3.6 * _KT_PER_KMH),
        "mph": Conversion(1.609344 * _KT_PER_KMH),
    },
    "ft/min": {
        "ft/min fpm ftmn": Conversion(1),
        "ft/s fps": Conversion(60),
        "m/s mps": Conversion(60 * FT_PER_M),
        "m/min": Conversion(FT_PER_M),
    },
    "g": {
        "g gees": Conversion(1),
        "m/s2": Conversion(1 / _MS2_PER_G),
        "ft/s2": Conversion(1 / (_MS2_PER_G * FT_PER_M)),
    },
    "deg": {"deg degs degrees °": Conversion(1), "rad radians": Conversion(180 / math.pi)},
    "kg": {
        "kg kgs": Conversion(1),
        "lb lbs pounds": Conversion(KG_PER_LB),
        "t tonnes": Conversion(1000),
    },
    "kg/h": {
        "kg/h kg/hr kgh kgph": Conversion(1),
        "lb/h lb/hr lbs/h lbs/hr pph": Conversion(KG_PER_LB),
        "kg/min": Conversion(60),
        "kg/s": Conversion(3600),
    },
    "degC": {
        "degc °c c": Conversion(1),
        "degf °f f": Conversion(5 / 9, -160 / 9),
        "k kelvin": Conversion(1, -273.15),
    },
    "%": {"% pct %rpm percent": Conversion(1)},
    "dots": {"dots dot": Conversion(1)},
}


def _recorded_units(catalogue_unit: str) -> dict[str, Conversion]:
    return _UNITS.get(catalogue_unit) or {catalogue_unit.lower(): Conversion(1)}


def choices(catalogue_unit: str) -> list[str]:
    """One spelling of each unit that converts to the catalogue's."""
    return [spellings.split()[0] for spellings in _recorded_units(catalogue_unit)]


def lookup(unit: str, catalogue_unit: str) -> Conversion | None:
    """The conversion, or None if `unit` is unknown or measures something else."""
    wanted = unit.strip(' "()[]').lower()
    for spellings, found in _recorded_units(catalogue_unit).items():
        if wanted in spellings.split():
            return found
    return None


def conversion(unit: str | None, catalogue_unit: str) -> Conversion:
    """The conversion, or an error that lists the choices. With one choice, none is needed."""
    known = choices(catalogue_unit)
    if unit is None and len(known) == 1:
        return Conversion(1)
    found = lookup(unit or "", catalogue_unit)
    if found is None:
        problem = "no unit is given" if unit is None else f"unknown unit {unit!r}"
        raise FlarewatchError(f"{problem}; use one of {', '.join(known)}")
    return found
