"""JSBSim's 737 definition, adapted to one flight's weight, wing and gear."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from flarewatch.simulation.scenario import Scenario
from flarewatch.simulation.units import (
    FPS_PER_KT,
    GRAVITY_FPS2,
    LB_PER_KG,
    SEA_LEVEL_DENSITY_SLUG_FT3,
)

WING_AREA_FT2 = 1171.0
CLEAN_LIFT = 0.2
LIFT_PER_RAD = 5.5
STALL_RAD = 0.3
TYRE_TRAVEL_FT = 0.3
STOCK_WHEELS_IN = -84


def aircraft_definition(stock: Path, scenario: Scenario) -> bytes:
    """Return this flight's aircraft file, without the stock one's sockets and output files."""
    root = fromstring(stock.read_bytes())
    for element in (*root.findall("input"), *root.findall("output")):
        root.remove(element)
    _set_weights(root, scenario)
    _set_aerodynamics(root, scenario)
    _set_gear(root, scenario)
    return bytes(tostring(root))


def _set(root: Element, path: str, value: object) -> None:
    elements = root.findall(path)
    if not elements:
        raise LookupError(f"JSBSim's 737 has no {path}")
    for element in elements:
        element.text = str(value)


def _set_weights(root: Element, scenario: Scenario) -> None:
    _set(root, "mass_balance/emptywt", (scenario.weight_kg - scenario.fuel_kg) * LB_PER_KG)
    _set(root, "mass_balance/location/x", 624)
    _set(root, "propulsion/tank/contents", scenario.fuel_kg * LB_PER_KG / 3)


def _set_aerodynamics(root: Element, scenario: Scenario) -> None:
    """Give the flaps the lift that holds the approach attitude at Vref."""
    pressure_psf = SEA_LEVEL_DENSITY_SLUG_FT3 * (scenario.vref_kt * FPS_PER_KT) ** 2 / 2
    lift = scenario.weight_kg * LB_PER_KG / (pressure_psf * WING_AREA_FT2)
    alpha_rad = math.radians(scenario.approach_pitch_deg + 3)
    stall_lift = CLEAN_LIFT + LIFT_PER_RAD * STALL_RAD
    values = {
        "coefficient/dCLflap": lift - CLEAN_LIFT - LIFT_PER_RAD * alpha_rad,
        # Together these give a lift-to-drag ratio near 8, whatever the airframe.
        "coefficient/CDi": 0.066 / lift,
        "coefficient/CDsb": 0.07,
    }
    tables: dict[str, list[tuple[float, float]]] = {
        "coefficient/CLalpha": [
            (-0.2, CLEAN_LIFT - 0.2 * LIFT_PER_RAD),
            (STALL_RAD, stall_lift),
            (0.5, 0.6),
        ],
        # Set so that the flare raises the nose by 3 degrees, as in real landings.
        "function/kCLge": [(0, 1.18), (0.1, 1.115), (0.2, 1.065), (0.4, 1.025), (1, 1)],
        "function/kCDge": [(0, 0.7), (0.2, 0.85), (0.8, 1)],
        # The stock spoilers take all their lift in 0.06 s.
        "function/kCLsp": [(0, 1), (1, 0.4)],
        "function/kCLsb": [(0, 1), (1, 1)],
    }
    for name, value in values.items():
        _set(root, f".//function[@name='aero/{name}']//value", value)
    for name, rows in tables.items():
        text = "\n".join(f"{x} {y}" for x, y in rows)
        _set(root, f".//function[@name='aero/{name}']//tableData", text)


def _set_gear(root: Element, scenario: Scenario) -> None:
    """Soften the struts, and let the tyres give before the dampers bite."""
    mass_slug = scenario.weight_kg * LB_PER_KG / GRAVITY_FPS2 / 2
    rate_rps = 2 * math.pi * scenario.airframe.gear_hz
    spring = mass_slug * rate_rps**2
    damper = 2 * scenario.airframe.gear_damping * mass_slug * rate_rps
    nose, *mains = root.findall("ground_reactions/contact")
    # A shorter nose leg keeps the aircraft level once the softer struts have settled.
    _set(nose, "location/z", STOCK_WHEELS_IN + 12 * (GRAVITY_FPS2 / rate_rps**2 - 0.2))
    for unit, contact in enumerate(mains, start=1):
        stroke = f"<property>gear/unit[{unit}]/compression-ft</property>"
        speed = f"<property>gear/unit[{unit}]/compression-velocity-fps</property>"
        force = f"""<function><sum>
            <product><value>{-spring}</value>{stroke}</product>
            <product><value>{-damper / TYRE_TRAVEL_FT}</value>{speed}
                <min>{stroke}<value>{TYRE_TRAVEL_FT}</value></min>
            </product>
        </sum></function>"""
        SubElement(contact, "strut_force").append(fromstring(force))
