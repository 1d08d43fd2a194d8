"""DBSCAN, spanning trees and HDBSCAN from a full matrix of distances, by their definitions."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def by_first_rows(labels):
    """The same partition, numbered in order of appearance. Negative labels stay."""
    numbers = {}
    return np.array([x if x < 0 else numbers.setdefault(x, len(numbers)) for x in labels])


def brute_dbscan(distances, eps, min_samples, weights=None):
    near = distances <= eps
    cores = np.flatnonzero(
        near @ (np.ones(len(near)) if weights is None else weights) >= min_samples
    )
    if len(cores) == 0:
        return np.full(len(near), -1), cores
    numbers = by_first_rows(connected_components(near[np.ix_(cores, cores)])[1])
    labels = np.where(near[:, cores], numbers, len(near)).min(axis=1)
    return np.where(labels == len(near), -1, labels), cores


def reachability(distances, min_samples=1, alpha=1):
    cores = np.sort(distances, axis=1)[:, min_samples - 1]
    return np.maximum(distances / alpha, np.maximum.outer(cores, cores))


def tree_weights(weights):
    """Those of a minimum spanning tree, sorted. All such trees have the same."""
    nearest, is_free, found = weights[0].copy(), np.arange(len(weights)) > 0, []
    while is_free.any():
        row = np.flatnonzero(is_free)[nearest[is_free].argmin()]
        found.append(nearest[row])
        is_free[row], nearest = False, np.minimum(nearest, weights[row])
    return np.sort(found)


def brute_hdbscan(weights, min_size, leaf=False):
    """Labels and probabilities, from the components of the whole graph below each level."""
    levels = np.unique(tree_weights(weights))[::-1]
    exits = np.zeros(len(weights))

    def follow(members, birth):
        """The best clusters among these rows, each with its last level, and their stability."""
        rows, stability = members, 0
        for level in levels[levels < birth]:
            _, part_of = connected_components(weights[np.ix_(rows, rows)] < level)
            parts = [rows[part_of == i] for i in np.flatnonzero(np.bincount(part_of) >= min_size)]
            staying = parts[0] if len(parts) == 1 else []
            if len(staying) < len(rows):
                exits[rows] = level
                stability += (len(rows) - len(staying)) * (1 / level - 1 / birth)
            if len(parts) != 1:
                break
            rows = staying
        below = [follow(part, level) for part in parts]
        total = sum(value for _, value in below)
        if np.isinf(birth) or (below and (leaf or total > stability)):
            return [cluster for found, _ in below for cluster in found], total
        return [(members, level)], stability

    labels, probabilities = np.full(len(weights), -1), np.zeros(len(weights))
    with np.errstate(divide="ignore", invalid="ignore"):
        for number, (rows, last) in enumerate(follow(np.arange(len(weights)), np.inf)[0]):
            labels[rows] = number
            probabilities[rows] = np.where(exits[rows] <= last, 1, last / exits[rows])
    return by_first_rows(labels), probabilities


def blobs(n_rows, n_columns, seed=0, spread=4):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, spread, (6, n_columns))
    return centres[rng.integers(6, size=n_rows)] + rng.normal(size=(n_rows, n_columns))
