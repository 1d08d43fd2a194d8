"""Equally near neighbours. Which of them are kept depends on the order of the search."""

from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics._pairwise_distances_reduction import ArgKmin
from sklearn.neighbors._base import KNeighborsMixin
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from brisklearn._accelerate.borrowing import original
from brisklearn._numeric.search import Found
from brisklearn._runtime.types import Array, Rows

# Distances within this share of each other might be equal, or swap, if added in another order.
_ROUNDING = 1e-11
# Set while a classifier predicts that would have scanned with an engine of its own.
IS_VOTING = ContextVar("is_voting", default=False)


def has_ties(distances: Array) -> Array:
    """For each row of rising distances."""
    return np.asarray((distances[:, :-1] >= distances[:, 1:] * (1 - _ROUNDING)).any(axis=1))


def just_beyond(radius: float) -> float:
    return radius * (1 + _ROUNDING)


def lie_on_boundary(distances: Array, radius: float) -> bool:
    """Whether any of these, which reach just beyond the radius, may fall on either side of it."""
    return bool((distances >= radius * (1 - _ROUNDING)).any())


def their_nearest(model: Any, tied: Rows, k: int, n_queries: int) -> Found:
    """scikit-learn's own answer for some validated queries, as if all had been asked."""
    # Its threads share out either the queries or the rows, and ties fall differently each way.
    n_rows, chunk = model._fit_X.shape[0], get_config()["pairwise_dist_chunk_size"]
    are_many = n_queries > min(n_rows, 4 * chunk * _openmp_effective_n_threads())
    strategy = "parallel_on_X" if are_many or IS_VOTING.get() else "parallel_on_Y"
    engine = SimpleNamespace(
        is_usable_for=ArgKmin.is_usable_for,
        compute=lambda **arguments: ArgKmin.compute(**arguments | {"strategy": strategy}),
    )
    body = original(KNeighborsMixin.kneighbors, ArgKmin=engine, validate_data=lambda _, X, **__: X)
    found: Found = body(model, tied, k)
    return found


def without_own_row(distances: Array, indices: Array) -> Found:
    """A row that its duplicates have crowded out loses the first of them."""
    is_other = indices != np.arange(len(indices))[:, np.newaxis]
    is_other[is_other.all(axis=1), 0] = False
    shape = len(indices), -1
    return distances[is_other].reshape(shape), indices[is_other].reshape(shape)
