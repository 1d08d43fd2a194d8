"""Brute-force distances in NumPy, and tables that strain the filters."""

import numpy as np


def direct_distances(queries, rows, metric="euclidean", p=2):
    """Column j adds to partial sum j mod 8, and the eight combine pairwise."""
    queries, rows = np.asarray(queries, np.float64), np.asarray(rows, np.float64)
    join = np.maximum if metric == "chebyshev" else np.add
    partial = np.zeros((8, len(queries), len(rows)))
    for j in range(rows.shape[1]):
        gap = np.abs(queries[:, j, None] - rows[:, j])
        if metric == "euclidean":
            gap = gap * gap
        elif metric == "minkowski":
            gap = gap**p
        elif metric == "hamming":
            gap = gap != 0
        partial[j % 8] = join(partial[j % 8], gap)
    while len(partial) > 1:
        partial = join(partial[0::2], partial[1::2])
    total = partial[0]
    if metric == "euclidean":
        return np.sqrt(total)
    if metric == "minkowski":
        return total ** (1 / p)
    return total / rows.shape[1] if metric == "hamming" else total


def brute_neighbors(queries, rows, k, metric="euclidean", p=2):
    distances = direct_distances(queries, rows, metric, p)
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, axis=1), order


def _with_outlier(rng, n, d):
    X = rng.normal(size=(n, d))
    X[rng.integers(n)] *= 1e100
    return X


def _one_ulp_apart(rng, n, d):
    base = rng.normal(size=(3, d))[rng.integers(3, size=n)]
    return base + rng.integers(-2, 3, size=(n, d)) * np.spacing(base)


def _on_a_sphere(rng, n, d):
    """Nearly every row is equally far from the few at the centre."""
    X = rng.normal(size=(n, d))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X *= 1 + 1e-4 * rng.random((n, 1))
    X[::10] *= 1e-4
    return X


def _low_rank(rng, n, d):
    return rng.normal(size=(n, 4)) @ rng.normal(size=(4, d)) + 0.01 * rng.normal(size=(n, d))


HARD_TABLES = {
    "noise": lambda rng, n, d: rng.normal(size=(n, d)),
    "float32": lambda rng, n, d: rng.normal(size=(n, d)).astype(np.float32),
    "offset": lambda rng, n, d: 1.7e9 + rng.normal(size=(n, d)),
    "huge": lambda rng, n, d: 1e100 * rng.normal(size=(n, d)),
    "tiny": lambda rng, n, d: 1e-100 * rng.normal(size=(n, d)),
    "mixed scales": lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-9, 9, d),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy(size=(n, d)),
    "far groups": lambda rng, n, d: (
        1e8 * rng.normal(size=(3, d))[rng.integers(3, size=n)] + 1e-3 * rng.normal(size=(n, d))
    ),
    # The spread inside a group is about one step of the filter's grid.
    "groups at the grid's step": lambda rng, n, d: (
        rng.normal(size=(3, d))[rng.integers(3, size=n)] + 2e-4 * rng.normal(size=(n, d))
    ),
    "outlier": _with_outlier,
    "one ulp apart": _one_ulp_apart,
    "sphere": _on_a_sphere,
    "ties": lambda rng, n, d: rng.integers(3, size=(n, d)).astype(float),
    "tenths": lambda rng, n, d: rng.integers(4, size=(n, d)) / 10,
    "duplicates": lambda rng, n, d: rng.normal(size=(5, d))[rng.integers(5, size=n)],
    "all equal": lambda rng, n, d: np.full((n, d), 14.62),
    "low rank": _low_rank,
}
