"""Train the shipped landing model: `python -m flarewatch.simulation.pretrain`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.console import Console
from rich.progress import track

from flarewatch.simulation.examples import FLIGHTS_PER_AIRCRAFT, Example, simulate_examples
from flarewatch.simulation.kinds import FAULTS
from flarewatch_models.landing.evaluation import evaluate
from flarewatch_models.landing.model import SHIPPED, TREES_FILE, LandingModel
from flarewatch_models.landing.training import FOLDS, Labelled, train

FALSE_ALERT_BUDGET = 0.01
HELD_OUT_EVERY = 4
"""Every fourth aircraft is used only for the figures."""


def pretrain(
    flights: Annotated[int, typer.Option(min=2 * FOLDS * FLIGHTS_PER_AIRCRAFT)] = 3_000,
    seed: Annotated[int, typer.Option(min=0)] = 2026,
    out: Annotated[Path, typer.Option(help="The folder for the model.")] = SHIPPED,
) -> None:
    """Simulate landings, run the flight monitor on them, train, and print held-out figures."""
    pairs = track(simulate_examples(flights, seed), "Flying", flights, console=Console(stderr=True))
    examples = [example for pair in pairs for example in pair]
    origin = f"{flights:,} simulated landings (JSBSim, seed {seed}); no real flights"
    fit_and_report(examples, seed, origin, out)


def fit_and_report(examples: Sequence[Example], seed: int, origin: str, out: Path) -> None:
    seen = [example for example in examples if example.aircraft % HELD_OUT_EVERY]
    held_out = [example for example in examples if not example.aircraft % HELD_OUT_EVERY]
    model = train([_labelled(e) for e in seen if e.found], FALSE_ALERT_BUDGET, seed, origin)
    model.save(out)
    print(f"{model.version}: {origin}")
    print(f"threshold {model.threshold:.3f}; {(out / TREES_FILE).stat().st_size:,} bytes")
    for name, part in (("training", seen), ("held out", held_out)):
        aircraft = len({example.aircraft for example in part})
        print(f"{name}: {sum(not e.degraded for e in part):,} landings by {aircraft} aircraft")
    for name, degraded in (("Sound", False), ("Degraded", True)):
        print(f"\n{name} recordings")
        _print_timing([example for example in examples if example.degraded == degraded])
        _print_detection(model, [example for example in held_out if example.degraded == degraded])


def _labelled(example: Example) -> Labelled:
    # The budget is for sound recordings. The figures show what degraded ones cost.
    weight = 0.0 if example.degraded else example.weight
    faults = [fault in example.truth.faults for fault in FAULTS]
    return Labelled(example.found[0].window, faults, example.aircraft, weight)


def _print_timing(examples: Sequence[Example]) -> None:
    counts = np.array([len(example.found) for example in examples])
    error_s = np.abs([e.found[0].landing.t - e.truth.contacts_t[0] for e in examples if e.found])
    print(
        f"  monitor, on all {len(examples):,}: {(counts == 0).sum()} missed, "
        f"{(counts > 1).sum()} split; contact within 0.25 s {(error_s <= 0.25).mean():.1%}, "
        f"within 1.5 s {(error_s <= 1.5).mean():.1%}"
    )


def _print_detection(model: LandingModel, examples: Sequence[Example]) -> None:
    # A landing that the monitor missed is one that nobody was told of.
    scores = np.array([model.score([e.found[0].window])[0] if e.found else 0.0 for e in examples])
    abnormal = np.array([example.truth.abnormal for example in examples])
    weights = np.array([example.weight for example in examples])
    figures = evaluate(scores, abnormal, weights, model.threshold)
    flagged = scores >= model.threshold
    print(
        f"  held out, weighted to {figures.abnormal_share:.1%} abnormal: "
        f"PR-AUC {figures.pr_auc:.3f}, ROC-AUC {figures.roc_auc:.3f}, "
        f"recall {figures.recall:.3f}, false alerts {figures.false_alert_share:.2%}"
    )
    print(f"  {'within limits':16}{flagged[~abnormal].sum():4} flagged of {(~abnormal).sum()}")
    for fault in FAULTS:
        happened = np.array([fault in example.truth.faults for example in examples])
        print(f"  {fault:16}{flagged[happened].sum():4} flagged of {happened.sum()}")


if __name__ == "__main__":
    typer.run(pretrain)
