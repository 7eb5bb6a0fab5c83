"""The climb model on simulated tails that it has not seen: `python -m benchmarks.climbs`."""

from collections import defaultdict

import numpy as np

from flarewatch.training.climbs.simulated import TYPES, fly_climbs
from flarewatch_models.climb.curve import CONDITIONS
from flarewatch_models.climb.fitting import SamplerTrial, compare
from flarewatch_models.climb.model import ClimbModel

TEST_SEED = 7001
CLIMBS = 500
PAPERS_CLIMBS = 560


def confusion_of(model, name, flown, conditions=True, history=True):
    """As in service: one climb at a time, knowing only the tail's earlier ones."""
    counts, earlier = np.zeros((3, 3), int), defaultdict(list)
    for row, flow_kgh, tail in zip(*flown, strict=True):
        more = dict(zip(CONDITIONS, row[4:], strict=True)) if conditions else {}
        found = model.assess(name, *row[:4], flow_kgh, earlier_excess=earlier[tail], **more)
        if not found.declined:
            counts[found.actual_class, found.expected_class] += 1
            earlier[tail] += [flow_kgh / found.expected_flow_kgh - 1] * history
    return counts


def show(title, counts):
    trial = SamplerTrial("all inputs", "kmsmote", counts)
    recalls = " ".join(f"{recall:.1%}" for recall in trial.recalls)
    print(f"{title:36} {trial.accuracy:.1%}; recall {recalls}; of {counts.sum(axis=1)}", flush=True)


def main():
    model = ClimbModel.load()
    unseen = {name: fly_climbs(name, CLIMBS, TEST_SEED) for name in TYPES}
    by_type = {name: confusion_of(model, name, flown) for name, flown in unseen.items()}
    show("All inputs", sum(by_type.values()))
    ranked = sorted(by_type, key=lambda name: by_type[name].trace() / by_type[name].sum())
    for name in (ranked[0], ranked[-1], "A320", "B738"):
        show(f"  {name}", by_type[name])
    for title, given in (("No earlier climbs", (1, 0)), ("Four features alone", (0, 0))):
        show(title, sum(confusion_of(model, *each, *given) for each in unseen.items()))

    print(f"The paper's setting, five times: {PAPERS_CLIMBS} A333 climbs, none on a short sector")
    totals = defaultdict(int)
    for seed in range(TEST_SEED, TEST_SEED + 5):
        flown = fly_climbs("A333", PAPERS_CLIMBS, seed, short_share=0)
        for trial in compare(flown, flown.tail % 5 == 0, seed):
            totals[f"{trial.inputs}, {trial.sampler}"] += trial.confusion
    for title, counts in totals.items():
        show(title, counts)


if __name__ == "__main__":
    main()
