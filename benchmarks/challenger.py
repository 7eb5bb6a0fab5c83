"""The challenger against the shipped model: `python -m benchmarks.challenger`."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import typer
from msgspec.structs import replace

from flarewatch.aircraft.monitor import FlightMonitor
from flarewatch.features.challenger.monitor import ChallengerMonitor
from flarewatch.features.novelty.monitor import NoveltyMonitor
from flarewatch.features.runways.monitor import RunwayMonitor
from flarewatch.flight.profiles import load_profiles
from flarewatch.records.inputs import Feed
from flarewatch.records.learning import ModelReport
from flarewatch.records.outputs import Landing, final_revisions
from flarewatch.records.reviews import Review
from flarewatch.settings import Settings
from flarewatch.simulation.corpus import fly_corpus
from flarewatch.simulation.kinds import Kind
from flarewatch.simulation.truth import TrueMeasurements, Truth
from flarewatch_models.landing.model import LandingModel

BEFORE = 600
AFTER = 500
_LATE_LANDINGS = 100


class KnownLanding(NamedTuple):
    landing: Landing
    truth: Truth
    true: TrueMeasurements


Rule = Callable[[KnownLanding], bool]
CHANGES: dict[str, Rule] = {
    "1.45 g is now abnormal": lambda c: c.truth.abnormal or c.true.peak_g >= 1.45,
    "750 m is now long": lambda c: c.truth.abnormal or c.true.distance_m >= 750,
    "fast and long no longer count": lambda c: bool({*c.truth.faults} - {Kind.FAST, Kind.LONG}),
    "3 kt of tailwind now counts": lambda c: (
        c.truth.abnormal or (c.landing.measurements["tailwind_kt"] or 0) >= 3
    ),
    "3 degrees of bank now count": lambda c: c.truth.abnormal or c.true.bank_deg >= 3,
    "no change": lambda c: c.truth.abnormal,
}


def main(cache: Path = Path(".cache/flights"), flights: int = 2400, streams: int = 20) -> None:
    """The challenger was tuned on the flights of another seed."""
    cases = scored(flights, 7001, cache)
    print("Change: streams ahead; F1 and Brier, frozen then challenger; streams recommending, when")
    for name, rule in CHANGES.items():
        runs = [reports_after_change(cases, rule, Random(seed)) for seed in range(streams)]
        ends = np.array([_figures(reports[-1]) for reports in runs])
        ahead = np.count_nonzero((ends[:, 1] > ends[:, 0]) & (ends[:, 3] < ends[:, 2]))
        flags = ([each.recommends_retraining for each in reports] for reports in runs)
        waits = [each.index(True) + 1 for each in flags if True in each]
        wait = f", after {np.median(waits):.0f} reviews" if waits else ""
        print(f"  {name}: {ahead}/{streams}; {ends.mean(axis=0).round(3)}; {len(waits)}{wait}")
    for careless in (0.0, 0.05, 0.15):
        count = sum(_recommends(cases, careless, Random(seed)) for seed in range(streams))
        print(f"No change, {careless:.0%} of {len(cases):,} verdicts wrong: {count} recommend")
    _print_costs(cases)


def scored(flights: int, seed: int, cache: Path | None) -> list[KnownLanding]:
    model, profiles, cases = LandingModel.load(), load_profiles(), []
    for flown in fly_corpus(flights, seed, cache):
        monitor = FlightMonitor(model, profiles=profiles)
        for feed, records in ((Feed.EVENTS, flown.events), (Feed.FRAMES, flown.intact)):
            for record in records:
                monitor.feed(feed, record)
        monitor.finish()
        found = [each for each in final_revisions(monitor.drain()) if isinstance(each, Landing)]
        if found and found[0].score is not None and flown.truth.measures:
            landing = replace(found[0], id=f"landing-{len(cases)}")
            cases.append(KnownLanding(landing, flown.truth, flown.truth.measures))
    return cases


def reports_after_change(cases: list[KnownLanding], rule: Rule, rng: Random) -> list[ModelReport]:
    """The report as it stood after each of the reviews that follow the change."""
    drawn = rng.sample(cases, BEFORE + AFTER)
    answers = [each.truth.abnormal if n < BEFORE else rule(each) for n, each in enumerate(drawn)]
    return [*_reports(drawn, answers, rng)][BEFORE:]


def _reports(cases: list[KnownLanding], answers: list[bool], rng: Random) -> Iterator[ModelReport]:
    """Verdicts come late and twice, and one in twenty is first given wrongly."""
    monitor, reports = ChallengerMonitor(Settings()), []
    for case in cases[:_LATE_LANDINGS]:
        monitor.take(case.landing)
    for number, (case, answer) in enumerate(zip(cases, answers, strict=True)):
        for later in cases[number + _LATE_LANDINGS :][:1]:
            monitor.take(later.landing)
        first = answer != (rng.random() < 0.05)
        for t, is_abnormal in ((0, first), (1, answer), (0, first)):
            monitor.take(_review(case, is_abnormal, t))
        reports += [each for each in monitor.drain() if isinstance(each, ModelReport)]
        yield reports[-1]


def _review(case: KnownLanding, is_abnormal: bool, t: float) -> Review:
    return Review(t=t, alert_id=case.landing.id, action="confirmed" if is_abnormal else "dismissed")


def _recommends(cases: list[KnownLanding], careless: float, rng: Random) -> bool:
    drawn = rng.sample(cases, len(cases))
    answers = [each.truth.abnormal != (rng.random() < careless) for each in drawn]
    return any(each.recommends_retraining for each in _reports(drawn, answers, rng))


def _figures(report: ModelReport) -> list[float]:
    sides = (report.frozen, report.challenger)
    rates = [(side["precision"] or 0, side["recall"] or 0) for side in sides]
    return [*(2 * p * r / (p + r) for p, r in rates), *(side["brier"] or 0 for side in sides)]


def _print_costs(cases: list[KnownLanding], rounds: int = 4) -> None:
    """With a snapshot after every landing, which is the worst case."""
    landings = [
        replace(each.landing, id=f"landing-{n}", t=300.0 * n)
        for n, each in enumerate(cases * rounds)
    ]
    for kind in (RunwayMonitor, ChallengerMonitor, NoveltyMonitor):
        monitor, size, start_s = kind(Settings()), 0, time.process_time()
        for landing in landings:
            monitor.take(landing)
            monitor.drain()
            size += sum(len(monitor.snapshot(key) or b"") for key in monitor.changed)
            monitor.changed.clear()
        cost_us = (time.process_time() - start_s) / len(landings) * 1e6
        print(f"{kind.name}: {cost_us:.0f} microseconds, {size // len(landings)} bytes a landing")


if __name__ == "__main__":
    typer.run(main)
