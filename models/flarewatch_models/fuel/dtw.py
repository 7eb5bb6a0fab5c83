"""Dynamic time warping with the 27-45-63 degree step pattern."""

import numpy as np

from flarewatch_models.arrays import Array, Indices

# How far a step advances in the query and in the candidate: 45, 27 and 63 degrees.
_STEPS = np.array([(1, 1), (1, 2), (2, 1)])


def best_match(query: Array, candidates: Array) -> tuple[int, Indices] | None:
    """Return the candidate with the stretch most like the query, and each query point's index.

    Candidates are rows, padded with infinity. NaN in the query matches anything at no cost. A step
    costs its distance once for each query point that it covers, so skipping points saves nothing.

    >>> best_match(np.array([1, np.nan, 3]), np.array([[5.0, 5, 5, 5], [9, 1, 2, 3]]))
    (1, array([1, 2, 3]))
    """
    distances = np.abs(np.nan_to_num(query)[:, None, None] - candidates)
    distances[np.isnan(query)] = np.where(np.isinf(candidates), np.inf, 0)
    count, width = candidates.shape
    # Two rows and two columns of margin. A path may start anywhere in the row before the first.
    totals = np.full((len(query) + 2, count, width + 2), np.inf)
    totals[1] = 0
    choices = np.empty(distances.shape, np.intp)
    for row, distance in enumerate(distances):
        before = totals[row + 1]
        options = np.stack([before[:, 1:-1], before[:, :-2], totals[row, :, 1:-1] + distance])
        choices[row] = options.argmin(axis=0)
        totals[row + 2, :, 2:] = options.min(axis=0) + distance
    if not np.isfinite(totals[-1]).any():
        return None
    best, index = divmod(int(totals[-1, :, 2:].argmin()), width)
    indices, row = np.empty(len(query), np.intp), len(query) - 1
    while row >= 0:
        rows, columns = _STEPS[choices[row, best, index]]
        indices[row - rows + 1 : row + 1] = index
        row, index = row - rows, index - columns
    return best, indices
