"""Sparse tables that are hard for distances, as dense arrays."""

import numpy as np


def words(n_rows=300, n_columns=403, seed=0):
    """Like TF-IDF: unit rows, most of which share no column, some repeated and one empty."""
    rng = np.random.default_rng(seed)
    shares = np.minimum(0.2, 1 / np.arange(2, n_columns + 2))
    X = rng.random((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < shares)
    X[np.arange(n_rows), rng.integers(n_columns, size=n_rows)] = 1
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X[5:8], X[9] = X[4], 0
    return X[:, np.random.default_rng(0).permutation(n_columns)]


def with_offset(X):
    X = X.copy()
    X[:, 17] = 1.7e9 + np.arange(len(X)) % 10 / 4
    return X


KINDS = {
    "words": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "flags": lambda X: (X > 0) * 1.0,
    "signs": lambda X: X * np.where(np.arange(len(X)) % 3, 1, -7)[:, None],
    "offset": with_offset,
}
