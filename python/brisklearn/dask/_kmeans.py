"""k-means over blocks of rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np

from brisklearn import _core, cluster
from brisklearn._input.features import check_column_count, match_columns, record_columns
from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.checks import ParameterError, check_choice, check_integer, check_real
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data
from brisklearn.cluster._kmeans import check_inertia, largest_offset
from brisklearn.dask._blocks import Block, Table, added
from brisklearn.dask._graph import is_dask
from brisklearn.dask._lloyd import run_lloyd
from brisklearn.dask._predict import BlockwiseTransform, predict
from brisklearn.dask._seeding import cluster_weights, random_start, spread_start
from brisklearn.exceptions import ConvergenceWarning


class KMeans(BlockwiseTransform, cluster.KMeans):
    """``cluster.KMeans``, with its parameters and attributes, for a table on Dask.

    From the same centres it takes the same steps, each in one pass over the blocks. "k-means++"
    is its parallel form, k-means||, so a seed gives another start than on one machine, though the
    same for any chunks. ``init`` cannot be a function. ``n_jobs`` is the number of threads for each
    block, by default one. ``labels_`` is a lazy Dask array, and is not saved or pickled.

    Examples
    --------
    >>> import dask.array as da
    >>> model = KMeans(2, init=[[0], [5]]).fit(da.from_array([[1], [2], [10], [12]], chunks=3))
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.compute().tolist(), model.inertia_
    ([1.5, 11.0], [0, 0, 1, 1], 2.5)
    """

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of ``X``. The weights may be in memory, or on Dask in any chunks."""
        if not is_dask(X):
            return super().fit(X, y, sample_weight)
        if callable(self.init):
            raise ParameterError("init cannot be a function on Dask; pass the centres it gives.")
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        metric = check_choice("metric", self.metric, ("euclidean", "cosine"))
        self._is_spherical, n_starts = metric == "cosine", self._count_starts()
        k = check_integer("n_clusters", self.n_clusters, 1, 2**31 - 1)
        max_iter, tol = check_integer("max_iter", self.max_iter, 1), check_real("tol", self.tol, 0)
        table = self._table(X, sample_weight)
        if k > table.n_rows:
            raise ValueError(f"n_clusters={k} is more than the {table.n_rows} rows of X. Lower it.")
        columns = table.columns()
        record_columns(self, table.blocks.header, len(columns.moments.mean))
        check_matrix(columns.extremes, for_distances=True)

        variance, runs = float(columns.moments.variance.mean()), []
        with progress_bar(self.verbose, n_starts * max_iter, "k-means", "iteration") as bar:
            for start in self._starts_on(table, columns.extremes, n_starts):
                centres, n_iter = run_lloyd(
                    table, start, max_iter, tol, variance, self._is_spherical, bar.update
                )
                runs.append((table.summarize("inertia", _tally, added, centres), centres, n_iter))
        tally, self.cluster_centers_, self.n_iter_ = min(runs, key=lambda run: run[0][0])
        check_inertia(
            tally[0], lambda: table.summarize("offset", _offset, _largest, self.cluster_centers_)
        )
        self.inertia_ = self._in_user_units(tally[0], table)
        self.labels_ = self.predict(X)
        if (n_found := np.count_nonzero(tally[1:])) < k:
            is_cut_short = self.n_iter_ == max_iter
            warn(
                ConvergenceWarning,
                f"KMeans found {n_found} distinct clusters, fewer than n_clusters={k}: "
                + ("it reached max_iter." if is_cut_short else "X has too few distinct rows."),
            )
        return self

    def _table(self, X: Data, sample_weight: Data) -> Table:
        prepare = _on_the_sphere if self._is_spherical else None
        return Table(X, self.n_jobs, weights=sample_weight, prepare=prepare)

    def _in_user_units(self, inertia: float, table: Table) -> float:
        return float(inertia) * table.weight_unit / (2 if self._is_spherical else 1)

    def _starts_on(self, table: Table, example: Array, count: int) -> Iterator[Array]:
        if not isinstance(self.init, str):
            # Given centres are only checked, against the number of columns.
            yield from self._starts(cast(_core.KMeans, None), example, None, 1)
            return
        seed = draw_seed(self.random_state)
        for start in range(count):
            if self.init == "random":
                yield random_start(table, self.n_clusters, seed, start)
            else:
                yield spread_start(table, self.n_clusters, seed, start, self._is_spherical)

    def predict(self, X: Data) -> Data:
        """The index of each row's nearest centre; lazy if ``X`` is."""
        return predict(self, X) if is_dask(X) else super().predict(X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the inertia of these rows."""
        if not is_dask(X):
            return super().score(X, y, sample_weight)
        check_fitted(self)
        header = match_columns(self, X._meta)
        table = self._table(X if header is X._meta else X[list(header.columns)], sample_weight)
        inertia = table.summarize("inertia", _checked_inertia, math.fsum, self._centres(), self)
        return -self._in_user_units(inertia, table)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if is_dask(state.get("labels_")):
            del state["labels_"]
        return state


def _on_the_sphere(block: Block) -> Block:
    door = cluster.KMeans()
    door._is_spherical = True
    return replace(block, rows=door._points(block.rows, block.name))


def _checked_inertia(block: Block, centres: Array, model: KMeans) -> float:
    check_column_count(model, block.rows.shape[1])
    rows = check_matrix(block.rows, block.name, for_distances=True, allow_tiny=True)
    return _core.inertia(rows, block.weights, centres, block.threads)


def _offset(block: Block, centres: Array) -> float:
    labels = _core.nearest_centres(block.rows, centres, block.threads)
    return largest_offset(block.rows, block.weights, centres[labels])


def _largest(parts: Sequence[float]) -> float:
    return max(parts)


def _tally(block: Block, centres: Array) -> Array:
    """The inertia, followed by each cluster's weight."""
    inertia = _core.inertia(block.rows, block.weights, centres, block.threads)
    return np.append(inertia, cluster_weights(block, centres))
