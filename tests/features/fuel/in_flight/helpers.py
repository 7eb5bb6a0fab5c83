"""A simulated whole flight with fuel. Its seconds count from the first frame.

Lift-off is at 203 s, top of climb at 800 s, top of descent at 1,200 s and the landing at 1,930 s.
"""

from functools import cache

from flarewatch.simulation.operations.flights import PLANS, fly
from tests.flight.flying import TAIL, Recording, first

FLOW, TANK = "fuel_flow_kgh", "fuel_qty_kg"
FUEL_KINDS = ("fuel_gap", "fuel_burn", "climb")
END_T = 1_767_000_000


@cache
def sound():
    frames, _ = fly(PLANS[0], END_T)
    return Recording(frames, frames[0]["t"]).labelled(tail=TAIL)


def start_t():
    return sound().frames[0]["t"]


def burnt_kg(recording, from_s=0, to_s=10**6):
    return sum(first(frame, FLOW) for frame in recording.between(from_s, to_s).frames) / 3600


def only(outputs, kind):
    (record,) = outputs.final(kind)
    return record


def fuel_content(outputs):
    return [record for record in outputs.content if record.kind in FUEL_KINDS]
