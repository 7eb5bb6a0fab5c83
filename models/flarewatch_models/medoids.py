"""K-medoids: clusters whose centres are rows of the data, by least total Euclidean distance.

Each start clusters a sample and is judged on every row, as in CLARA, so that time and memory grow
in step with the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flarewatch_models.arrays import Array, Indices

_STARTS, _SAMPLE_ROWS, _MAX_ROUNDS = 4, 600, 100


class Clusters(NamedTuple):
    """A clustering, numbered in ascending order of the medoids' values."""

    medoids: Indices
    """The row at the centre of each cluster."""
    labels: Indices
    """The cluster of each row."""
    cost: float
    """The sum of the distances from rows to their medoids."""


def k_medoids(points: Array, k: int, *, seed: int = 0) -> Clusters:
    """Cluster rows or plain numbers into `k` clusters, or one for each distinct value if fewer.

    >>> k_medoids(np.array([20.0, 1, 2, 3, 21, 22]), 2).medoids.tolist()
    [2, 4]
    """
    if k < 1 or not len(points) or not np.isfinite(points).all():
        raise ValueError("k_medoids needs k of 1 or more, and finite points")
    table = np.asarray(points, float).reshape(len(points), -1)
    # Sorting whole rows is many times slower than sorting numbers.
    axis = 0 if table.shape[1] > 1 else None
    _, first, copies = np.unique(table, return_index=True, return_inverse=True, axis=axis)
    distinct, weights = table[first], np.bincount(copies.ravel()).astype(float)
    random = np.random.default_rng(seed)
    results = []
    for _ in range(_STARTS):
        rows, row_weights = _sample(weights, max(_SAMPLE_ROWS, 2 * k), random)
        medoids = rows[_cluster(distinct[rows], row_weights, min(k, len(rows)), random)]
        labels, distances = nearest(distinct, distinct[medoids])
        results.append(Clusters(first[medoids], labels, float(weights @ distances)))
    best = min(results, key=lambda result: result.cost)
    return best._replace(labels=best.labels[copies.ravel()])


def nearest(points: Array, centres: Array) -> tuple[Indices, Array]:
    """Return the nearest centre of each row or number, and the distance to it."""
    centres = centres.reshape(len(centres), -1)
    points = points.reshape(len(points), centres.shape[1])
    labels, least = np.zeros(len(points), np.intp), np.full(len(points), np.inf)
    for number, centre in enumerate(centres):
        squares = np.square(points - centre).sum(axis=1)
        labels[squares < least] = number
        np.minimum(least, squares, out=least)
    return labels, np.sqrt(least)


def _sample(weights: Array, size: int, random: Generator) -> tuple[Indices, Array]:
    """Draw rows by priority sampling, with weights that stand for the rows left out."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priority = weights / (1 - random.random(len(weights)))
    order = np.argpartition(-priority, size)
    drawn = np.sort(order[:size])
    return drawn, np.maximum(weights[drawn], priority[order[size]])


def _cluster(points: Array, weights: Array, k: int, random: Generator) -> Indices:
    """Alternately assign each row to its nearest medoid, and recentre each cluster's medoid."""
    pairwise = np.sqrt(sum(np.square(column[:, None] - column) for column in points.T))
    medoids = _initial_medoids(pairwise, weights, k, random)
    for _ in range(_MAX_ROUNDS):
        labels = pairwise[medoids].argmin(axis=0)
        members = labels == np.arange(len(medoids))[:, None]
        moved = np.unique(np.where(members, (members * weights) @ pairwise, np.inf).argmin(axis=1))
        if np.array_equal(moved, medoids):
            break
        medoids = moved
    return medoids


def _initial_medoids(pairwise: Array, weights: Array, k: int, random: Generator) -> Indices:
    """Seed as greedy k-means++ does: keep the best of a few rows drawn by their distance."""
    chosen: list[int] = []
    distances = np.full(len(weights), pairwise.max() + 1)
    while len(chosen) < k and (odds := weights * distances).any():
        candidates = random.choice(len(weights), 8, p=odds / odds.sum())
        chosen.append(candidates[(np.minimum(pairwise[candidates], distances) @ weights).argmin()])
        distances = np.minimum(distances, pairwise[chosen[-1]])
    return np.sort(chosen)
