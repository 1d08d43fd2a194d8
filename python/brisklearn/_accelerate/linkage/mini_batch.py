"""MiniBatchKMeans, with scikit-learn's draws and updates, and so with its clusters.

We find the nearest centres, and draw each batch without a pass over all weights. Sparse rows that
share no column with any centre are tied, and rounding decides, so their search stays its own.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.cluster import _kmeans as theirs
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.distances.checks import any_shape, dense_shape, real_rows
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.kmeans import in_units
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# With fewer rows for each of a batch, its draws are a small part of a sparse step.
_FEWEST_SPARSE_BATCHES = 8
# With fewer pairs of a row and a centre, the checks of one partial_fit take longer than its search.
_FEWEST_PAIRS_IN_A_STEP = 50_000


class _Draws:
    """A ``RandomState`` whose ``choice`` keeps the running totals of its last weights."""

    def __init__(self, seed: Any):
        self._source = check_random_state(seed)
        self._shares: Array | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def choice(self, n: int, size: int | None = None, replace: bool = True, p: Any = None) -> Any:
        if p is None or size is None or not replace:
            return self._source.choice(n, size, replace, p)
        if p is not self._shares:
            self._shares, self._totals = p, np.append(0, np.cumsum(p, dtype=np.float64))
            self._totals /= self._totals[-1]
        draws, totals = self._source.random_sample(size), self._totals
        # Where the weights are equal, this guess is nearly always right.
        picks: Array = (draws * n).astype(np.intp)
        is_wrong = (draws < totals[picks]) | (draws >= totals[picks + 1])
        picks[is_wrong] = totals.searchsorted(draws[is_wrong], "right") - 1
        return picks


def _checked_weights(sample_weight: Any, X: Any, dtype: Any) -> Array:
    weights: Array = _check_sample_weight(sample_weight, X, dtype=dtype)
    require(weights.min() >= 0 and 0 < weights.sum() < np.inf, "negative or missing weights")
    return weights


def _no_norms(X: Array, squared: bool) -> Array:
    """Our search needs no norms, but this is the last place to fall back before the first draw."""
    require(X.flags.aligned, "unaligned input")
    real_rows(X, thread_count(None))
    return np.broadcast_to(X.dtype.type(0), len(X))


def _labels_inertia(
    X: Array, weights: Array, centres: Array, n_threads: int
) -> tuple[Array, float]:
    return _core.labels_and_inertia(X, weights, centres, thread_count(None))


def _spread_start(
    X: Array, k: int, random_state: Any, x_squared_norms: Array, sample_weight: Array
) -> tuple[Array, Array]:
    if not sample_weight.any():
        norms = theirs.row_norms(X, squared=True)
        return theirs._kmeans_plusplus(X, k, norms, sample_weight, random_state)  # type: ignore[no-any-return]
    engine = _core.KMeans(X, in_units(sample_weight)[0], thread_count(None))
    picks = engine.seed_from(k, random_state.random_sample(_core.seeding_draws(k)))
    return X[picks], picks


def _update_on_one_thread(*arguments: Any) -> None:
    """Its threads would spin against ours."""
    theirs._minibatch_update_dense(*arguments[:-1], 1)


def _on_dense_rows(model: Any, method: Callable[..., Any], *arguments: Any, **more: Any) -> Any:
    step = original(
        theirs._mini_batch_step,
        _labels_inertia=_labels_inertia,
        _minibatch_update_dense=_update_on_one_thread,
    )
    run = original(
        method,
        row_norms=_no_norms,
        _check_sample_weight=_checked_weights,
        _mini_batch_step=step,
        _labels_inertia_threadpool_limit=_labels_inertia,
        **more,
    )
    start = original(MiniBatchKMeans._init_centroids, _kmeans_plusplus=_spread_start)
    model._init_centroids = partial(start, model)
    try:
        return run(model, *arguments)
    finally:
        del model._init_centroids


def _check_settings(model: Any) -> None:
    require(not model.verbose, "verbose output")
    require(not callable(model.init), "a function as init")


def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    n_rows, _ = any_shape(X)
    _check_settings(self)
    if not issparse(X):
        method = MiniBatchKMeans.fit
        return _on_dense_rows(self, method, X, y, sample_weight, check_random_state=_Draws)
    require_gain(n_rows >= _FEWEST_SPARSE_BATCHES * self.batch_size)
    run = original(
        MiniBatchKMeans.fit, check_random_state=_Draws, _check_sample_weight=_checked_weights
    )
    return run(self, X, y, sample_weight)


def partial_fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    n_rows, _ = dense_shape(X)
    _check_settings(self)
    require_gain(n_rows * self.n_clusters >= _FEWEST_PAIRS_IN_A_STEP)
    return _on_dense_rows(self, MiniBatchKMeans.partial_fit, X, y, sample_weight)
