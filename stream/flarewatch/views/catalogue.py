"""Every view. A new kind of record is one row here."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from flarewatch.analysis.rates import is_event, month_label, month_of
from flarewatch.records.burns import Climb, FuelBurn, FuelGap
from flarewatch.records.delays import Delay
from flarewatch.records.drift import Drift, RunwayNotice, SignalSeries
from flarewatch.records.learning import ModelReport, Novelty
from flarewatch.records.ledger import FlightFuel
from flarewatch.records.outputs import (
    INSPECTION_CODES,
    Alert,
    FlightSummary,
    GoAround,
    Landing,
    Rejected,
    Takeoff,
    Trace,
)
from flarewatch.records.reviews import Review, verdict_of
from flarewatch.records.spares import Shortage
from flarewatch.records.status import AircraftStatus
from flarewatch.views.view import Reviews, Tallies, View

FUEL_TOTALS = "fuel:totals"
PLOTTED = ("radio_alt_ft", "normal_g", "vertical_speed_fpm", "cas_kt", "pitch_deg", "roll_deg")
"""The part of a trace that pages show. Whole traces would be half of all that Redis holds."""
_REJECTED_BYTES = 256
_LISTED_MEASUREMENTS = ("touchdown_sink_rate_fpm",)
# Trends have their own facts, so views that no page lists, or none searches far back, keep less.
_UNSHOWN, _RECENT = 0.1, 0.25
_FLIGHT = ("tail", "flight", "type")
_MOVEMENT = (*_FLIGHT, "airport")
_ROUTE = (*_FLIGHT, "origin", "destination")


class Reviewed(msgspec.Struct, frozen=True, gc=False):
    """The reviews of one alert or landing, in time order. `t` is that of the last."""

    id: str
    t: float
    reviews: list[Review]


def alert_states(alert: Alert, reviews: Reviews) -> Iterator[str]:
    """An inspection stays open after it is acknowledged, until it is closed."""
    yield "acknowledged" if alert.acknowledged or reviews else "open"
    if _awaits_inspection(alert, reviews):
        yield "inspection"


def _awaits_inspection(alert: Alert, reviews: Reviews) -> bool:
    is_closed = any(review.action == "closed" for review in reviews)
    return alert.code in INSPECTION_CODES and not (is_closed or alert.withdrawn)


def _open_level(alert: Alert, reviews: Reviews) -> list[int]:
    return [alert.level] if "open" in alert_states(alert, reviews) else []


def _verdict(_: Any, reviews: Reviews) -> list[str]:
    return [verdict_of(reviews)]


def _plotted(trace: Trace) -> Trace:
    return replace(
        trace, steps={name: trace.steps[name] for name in PLOTTED if name in trace.steps}
    )


def _without_steps(trace: Trace) -> Trace:
    return replace(trace, steps={})


def _without_detail(landing: Landing) -> Landing:
    measured = landing.measurements
    listed = {name: measured[name] for name in _LISTED_MEASUREMENTS if name in measured}
    return replace(landing, measurements=listed, limits={}, cues={}, score_by_second=[])


def _beginning(rejected: Rejected) -> Rejected:
    return replace(rejected, data=rejected.data[:_REJECTED_BYTES])


def _fuel_tallies(fuel: FlightFuel) -> Tallies:
    amounts = {"flights": 1, "gaps": int(fuel.is_gap)}
    if fuel.source and fuel.fuel_kg is not None:
        amounts[f"{fuel.source}_kg"] = round(min(max(fuel.fuel_kg, 0), 1e9))
    month = month_label(month_of(fuel.t))
    return [(FUEL_TOTALS, f"{month}|{name}", n) for name, n in amounts.items()]


ALERTS = View(
    "alerts",
    Alert,
    (*_MOVEMENT, "code", "level", "result_id"),
    {"state": alert_states, "open_level": _open_level, "verdict": _verdict},
    facets=("state", "level", "code"),
    is_reviewed=True,
    shuffled=("tail", "type", "airport", "code", "level", "verdict"),
    is_shared=is_event,
    is_pinned=_awaits_inspection,
)
LANDINGS = View(
    "landings",
    Landing,
    (*_MOVEMENT, "inspection", "anomalous"),
    facets=("inspection", "anomalous", "type"),
    is_reviewed=True,
    shuffled=("tail", "type", "airport", "inspection", "anomalous"),
    summary=_without_detail,
)
TAKEOFFS = View("takeoffs", Takeoff, _MOVEMENT, share=_UNSHOWN)
GO_AROUNDS = View("go_arounds", GoAround, _MOVEMENT, share=_UNSHOWN)
FLIGHTS = View("flights", FlightSummary, _FLIGHT, share=_UNSHOWN)
TRACES = View(
    "traces", Trace, key="result_id", is_listed=False, abridged=_plotted, summary=_without_steps
)
NOVELTIES = View("novelties", Novelty, _FLIGHT, key="result_id")
SERIES = View("series", SignalSeries, is_listed=False)
DRIFTS = View("drifts", Drift, ("tail", "type", "airport", "scope", "status"))
NOTICES = View("runway_notices", RunwayNotice, ("airport",), order="until_t")
DELAYS = View(
    "delays",
    Delay,
    ("tail", "flight", "origin", "destination", "level"),
    {"state": lambda delay, _: ["pending" if delay.outcome is None else "settled"]},
    order="scheduled_t",
    is_ascending=True,
    share=_RECENT,
)
SHORTAGES = View(
    "shortages",
    Shortage,
    ("part", "station"),
    {"state": lambda part, _: ["over" if part.risk >= part.threshold else "under"]},
    order="risk",
)
REJECTED = View("rejected", Rejected, share=0.01, abridged=_beginning)
REVIEWS = View("reviews", Reviewed, is_listed=False)
FLEET = View(
    "fleet",
    AircraftStatus,
    (*_FLIGHT, "phase", "silent"),
    key="tail",
    order="rank",
    is_ascending=True,
)
"""Its keys have the same form, but a script writes them: see `fleet.py`."""

OUTPUT_VIEWS = (
    *(ALERTS, LANDINGS, TAKEOFFS, GO_AROUNDS, FLIGHTS, TRACES, NOVELTIES, SERIES, DRIFTS, NOTICES),
    *(DELAYS, SHORTAGES, REJECTED),
    View("model_reports", ModelReport),
    View("fuel_gaps", FuelGap, (*_FLIGHT, "cause")),
    View("fuel_burns", FuelBurn, _FLIGHT, share=_UNSHOWN),
    View("flight_fuel", FlightFuel, (*_ROUTE, "source", "is_gap"), tallies=_fuel_tallies),
    View("climbs", Climb, _FLIGHT, share=_RECENT),
)
VIEW_OF = {view.shape: view for view in OUTPUT_VIEWS}
LISTED = {view.name: view for view in (*OUTPUT_VIEWS, FLEET) if view.is_listed}
