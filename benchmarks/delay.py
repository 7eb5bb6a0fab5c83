"""The three delay methods on nycflights13, trained to September and tested after.

python -m benchmarks.delay [--rows N] [--epochs N] [--paper-order] [METHOD...]
"""

import argparse
import os
import time
from datetime import date
from pathlib import Path

import numpy as np

from flarewatch.features.delay.settings import DelaySettings
from flarewatch.training.delays.examples import examples_of, predict, rows_since
from flarewatch.training.delays.history import read_history
from flarewatch_models.delay.fitting import PAPER_EPOCHS, fit
from flarewatch_models.delay.inputs import InputEncoding
from flarewatch_models.delay.levels import levels_of, measure

SPLIT = date(2013, 10, 1)
SETTINGS = DelaySettings()


def read_year(reference_data):
    tables = reference_data / "tables" / "nycflights13"
    return read_history(tables / "flights.csv.zip", tables / "weather.csv", SETTINGS)


def sample_of(examples, count):
    """About `count` rows to learn from, and all those that are held out."""
    draws = np.random.default_rng(0).random(len(examples.levels))
    kept = examples.is_held | (draws < count / (~examples.is_held).sum())
    return examples._replace(
        inputs=examples.inputs.rows(kept),
        **{name: getattr(examples, name)[kept] for name in ("levels", "is_first", "is_held")},
    )


def tested(history, model):
    """The level and the chances of each flight that flew from October on."""
    rows, delays_min = rows_since(history, SPLIT), history.sheet.numbers("dep_delay")
    rows = rows[np.isfinite(delays_min[rows])]
    levels = levels_of(delays_min[rows], SETTINGS.bands_min)
    return levels, predict(history, SETTINGS, model, rows)


def paper_order(examples, epochs):
    """The paper's network and accuracy, with SMOTE before the random split, and after it."""
    from flarewatch_models.delay import network

    chance = np.random.default_rng(0)
    rows = examples.is_first & ~examples.is_held
    inputs, levels = examples.inputs.rows(rows), examples.levels[rows]
    table = InputEncoding.of(inputs, inputs.words).standardised(inputs)

    def accuracy(table, levels, is_smote_first):
        if is_smote_first:
            table, levels = network.balanced(table, levels)
        is_test = chance.random(len(levels)) < 0.3
        network.keras.utils.set_random_seed(0)
        trained = network.build(table.shape[1])
        learning = network.balanced(table[~is_test], levels[~is_test])
        trained.fit(*learning, batch_size=512, epochs=epochs, verbose=0)
        chosen = network.exported(trained).predict_proba(table[is_test]).argmax(axis=1)
        recalls = [(chosen[levels[is_test] == level] == level).mean() for level in range(4)]
        return f"{np.mean(recalls):.1%}"

    print(f"Accuracy on equal classes, from {len(levels):,} flights:")
    print("  SMOTE, then split:", accuracy(table, levels, True))
    print("  the same, labels shuffled:", accuracy(table, chance.permutation(levels), True))
    print("  split, then SMOTE:", accuracy(table, levels, False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**9, help="learn from a sample this large")
    parser.add_argument("--epochs", type=int, default=PAPER_EPOCHS)
    parser.add_argument("--paper-order", action="store_true", help="measure the paper's leak")
    parser.add_argument("methods", nargs="*", default=["xgboost", "dnn", "smote-dnn"])
    options = parser.parse_args()
    history = read_year(Path(os.environ["FLAREWATCH_REFERENCE_DATA"]))
    examples = sample_of(examples_of(history, SETTINGS, SPLIT, "nycflights13"), options.rows)
    if options.paper_order:
        paper_order(examples, options.epochs)
        return
    print(f"{(~examples.is_held).sum():,} rows to learn from")
    for method in options.methods:
        start_s = time.process_time()
        model, held = fit(examples, method, options.epochs)
        spent_s = time.process_time() - start_s
        levels, chances = tested(history, model)
        print(f"{method}, {spent_s:.0f} CPU-s\n  held days: {held}")
        print(f"  test:      {measure(levels, chances, model.levels(chances))}", flush=True)
    print(f"always on time: accuracy {(levels == 0).mean():.1%} on {len(levels):,} flights")


if __name__ == "__main__":
    main()
