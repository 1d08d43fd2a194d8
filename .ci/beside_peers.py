"""Imports the named libraries in order, and has each do threaded work, twice in turn."""

import importlib
import sys

import numpy as np

X = np.random.default_rng(0).normal(size=(4000, 64)).astype(np.float32)


def nearest_rows(library):
    if library == "torch":
        torch = importlib.import_module("torch")
        rows = torch.from_numpy(X).double()
        return torch.cdist(rows[:500], rows[500:]).argmin(1).numpy()
    search = importlib.import_module(f"{library}.neighbors").NearestNeighbors(n_jobs=2)
    return search.fit(X[500:]).kneighbors(X[:500], 1)[1][:, 0]


first, *others = (nearest_rows(library) for library in 2 * sys.argv[1:])
for other in others:
    np.testing.assert_array_equal(other, first)
print(*sys.argv[1:], "agree")
