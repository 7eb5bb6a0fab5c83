"""Feature selection at the paper's size, against scikit-learn's RFECV over its own boosting.

The table is synthetic: 861 flights of 40 rows, with 78 distinct columns of which 18 bear on the
label, and 74 near copies. RFECV runs on a fraction of the rows, and its time is scaled up in
proportion. It drops 30 columns a step, where its default of 1 would take far longer.
"""

import argparse
from time import process_time

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import RFECV

from flarewatch_models.pipeline.dataset import Dataset
from flarewatch_models.pipeline.selection import INNER_FOLDS, drop_redundant, eliminate

FLIGHTS, STEPS, DISTINCT, COPIES, USEFUL = 861, 40, 78, 74, 18


def synthetic(seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    distinct = rng.normal(size=(FLIGHTS * STEPS, DISTINCT))
    copies = distinct[:, :COPIES] + rng.normal(0, 0.05, (len(distinct), COPIES))
    labels = (distinct[:, :USEFUL] > 2.75).any(axis=1)
    names = [f"x{place}" for place in range(DISTINCT + COPIES)]
    flights = np.arange(FLIGHTS).repeat(STEPS)
    return Dataset(np.hstack([distinct, copies]), names, labels, flights, flights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fraction", type=float, default=0.04)
    fraction = parser.parse_args().fraction
    data = synthetic(seed=0)

    started = process_time()
    kept = eliminate(data.columns(drop_redundant(data)), seed=0).kept
    ours_s = process_time() - started
    useful = len(set(kept) & set(data.names[:USEFUL]))
    print(f"{data.table.shape}: {ours_s:.1f} CPU s; kept {len(kept)}, {useful} of {USEFUL} useful")

    rows = int(fraction * len(data.labels))
    rfecv = RFECV(GradientBoostingClassifier(random_state=0), step=30, cv=INNER_FOLDS)
    started = process_time()
    rfecv.fit(data.table[:rows], data.labels[:rows])
    theirs_s = process_time() - started
    print(f"RFECV on {rows:,} rows: {theirs_s:.1f} CPU s, or {theirs_s / fraction:.0f} s on all")
    print(f"{theirs_s / fraction / ours_s:.0f} times faster")


if __name__ == "__main__":
    main()
