"""Whether a flight's lack of a figure deserves an alert, going by what its tail usually sends."""

from flarewatch.features.fuel.ledger.legs import Leg
from flarewatch.features.fuel.ledger.methods import has_fuel
from flarewatch.features.fuel.ledger.tail_ledger import TailLedger


def is_opening_balance(leg: Leg) -> bool:
    """Whether a tail's first leg is a bare on-block that only gives the fuel to start from."""
    is_bare = not (leg.has_departure_event or leg.flight or leg.burns or leg.figures)
    return is_bare and any(map(has_fuel, leg.movements))


def expects_a_figure(ledger: TailLedger, at: int) -> bool:
    """Whether a figure is due: the tail has sent fuel before, and the flight is known whole."""
    leg, first_t = ledger.legs[at], ledger.header.first_fuel_t
    if first_t is None or first_t > (leg.end_t or leg.t) or (at == 0 and leg.start_t is None):
        return False
    return bool(leg.movements) or all(burn.is_whole for burn in leg.burns)


def reports_at_the_gate(legs: list[Leg], at: int) -> bool:
    """Whether this tail's on-blocks carry their readings, so that nothing more is to be awaited."""
    if legs[at].burns or legs[at].on_t is None:
        return False
    for leg in reversed(legs[: at + 1]):
        if any(has_fuel(movement) for movement in leg.movements if movement.event == "on_block"):
            return not leg.burns
        if leg is not legs[at] and (leg.burns or leg.figures or any(map(has_fuel, leg.movements))):
            return False
    return any(map(has_fuel, legs[at].movements))
