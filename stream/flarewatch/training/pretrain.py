"""Train and test the shipped landing model: `python -m flarewatch.training.pretrain`."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from flarewatch.simulation.corpus import fly_corpus
from flarewatch.training.baseline import best_levels
from flarewatch.training.examples import SimulatedRecording, examples_of, observe_flown
from flarewatch.training.scorecard import Scorecard
from flarewatch_models.landing.features import APPROACH, FEATURES
from flarewatch_models.landing.model import EARLY, SHIPPED, LandingModel
from flarewatch_models.pipeline.landings import fit_early, fit_faults
from flarewatch_models.tree_model import SavedTreeModel

FALSE_ALERT_BUDGET = 0.005
"""Of normal landings with a sound recording. Degraded ones raise more."""
_RULES_BUDGET = 0.01


def pretrain(
    flights: Annotated[int, typer.Option(min=400, help="Landings to train on.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0)] = 2026,
    test_flights: Annotated[int, typer.Option(min=200)] = 2_400,
    test_seed: Annotated[int, typer.Option(min=0)] = 7001,
    out: Annotated[Path, typer.Option(help="The folder for the model.")] = SHIPPED,
    cache: Annotated[Path, typer.Option(help="Keeps the flights.")] = Path(".cache/flights"),
) -> None:
    """Simulate landings, run the flight monitor on them, train, and test on another seed."""
    if seed == test_seed:
        raise typer.BadParameter("the test needs a seed of its own")
    train_set = _record_corpus(flights, seed, cache)
    train(
        train_set, seed, f"{flights:,} simulated landings (JSBSim, seed {seed}); no real flights"
    ).save(out)
    print_figures(LandingModel.load(out), train_set, _record_corpus(test_flights, test_seed, cache))


def train(train_set: Sequence[SimulatedRecording], seed: int, origin: str) -> SavedTreeModel:
    landings = examples_of([(r, r.history) for r in train_set if r.history], FEATURES, seed)
    parts, threshold = fit_faults(landings, FALSE_ALERT_BUDGET, seed)
    approaches = examples_of([(r, r.approach) for r in train_set if r.approach], APPROACH, seed)
    parts[EARLY], early_threshold = fit_early(approaches, FALSE_ALERT_BUDGET, seed)
    return SavedTreeModel.of("faults", parts, origin, threshold, early_threshold)


def print_figures(
    model: LandingModel,
    train_set: Sequence[SimulatedRecording],
    test_set: Sequence[SimulatedRecording],
) -> None:
    print(f"{model.version}: thresholds {model.threshold} and, early, {model.early_threshold}")
    codes = {code for each in train_set for code in each.levels}
    for name, degraded in (("Sound", False), ("Degraded", True)):
        card = Scorecard(model, [each for each in test_set if each.degraded == degraded])
        best = best_levels([each for each in train_set if each.degraded == degraded], _RULES_BUDGET)
        lines = chain(
            card.detection(),
            card.calibration(),
            card.against_rules("every rule from level 3", dict.fromkeys(codes, 3)),
            card.against_rules("the best choice of rules", best),
            card.early_warning(),
        )
        print(f"\n{name} recordings", *lines, sep="\n  ")


def _record_corpus(flights: int, seed: int, cache: Path) -> list[SimulatedRecording]:
    corpus = track(
        fly_corpus(flights, seed, cache), "Flying", flights, console=Console(stderr=True)
    )
    return [observe_flown(flown, degraded) for flown in corpus for degraded in (False, True)]


if __name__ == "__main__":
    typer.run(pretrain)
