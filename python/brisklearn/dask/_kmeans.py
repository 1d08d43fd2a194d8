"""k-means over blocks of rows."""

import math
from dataclasses import replace
from typing import Any, Self, cast

from brisklearn import _core, cluster
from brisklearn._input.features import check_column_count, record_columns
from brisklearn._input.lazy import is_dask
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.kmeans import Problem, directions
from brisklearn._numeric.spread import Block
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.dask._blocks import Table, in_fitted_order
from brisklearn.dask._kept import KeptTable
from brisklearn.dask._lloyd import RowsOnDask
from brisklearn.dask._predict import BlockwiseTransform, predict
from brisklearn.exceptions import UnsupportedParameterError


class KMeans(BlockwiseTransform, cluster.KMeans):
    """``cluster.KMeans``, with its parameters and attributes, for a table on Dask.

    From the same centres it takes the same steps, each in one pass over the blocks. "k-means++"
    is its parallel form, k-means||, so a seed gives another start than on one machine, though the
    same for any chunks. ``init`` cannot be a function. ``n_jobs`` is the number of threads for each
    block, by default one. Weights may be in memory, or on Dask in any chunks. ``labels_`` is a lazy
    Dask array, and is not saved or pickled.

    Examples
    --------
    >>> import dask.array as da
    >>> model = KMeans(2, init=[[0], [5]]).fit(da.from_array([[1], [2], [10], [12]], chunks=3))
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.compute().tolist(), model.inertia_
    ([1.5, 11.0], [0, 0, 1, 1], 2.5)
    """

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of ``X``, of shape (n_samples, n_features)."""
        if not is_dask(X):
            return super().fit(X, y, sample_weight)
        if callable(self.init):
            raise UnsupportedParameterError(
                "init cannot be a function on Dask; pass the centres it gives."
            )
        self._is_spherical = self.metric == "cosine"
        with KeptTable(self._table(X, sample_weight)) as kept:
            return super().fit(cast(Any, kept))

    def _problem(self, X: Data, sample_weight: Data) -> Problem:
        if not isinstance(X, KeptTable):
            return super()._problem(X, sample_weight)
        problem = RowsOnDask(X, self._is_spherical, self.tol > 0)
        record_columns(self, X.table.blocks.header, problem.rows.shape[1])
        return problem

    def _table(self, X: Data, sample_weight: Data) -> Table:
        prepare = _on_the_sphere if self._is_spherical else None
        return Table(X, self.n_jobs, weights=sample_weight, prepare=prepare)

    def predict(self, X: Data) -> Output:
        """The index of each row's nearest centre; lazy if ``X`` is."""
        return predict(self, X) if is_dask(X) else super().predict(X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the inertia of these rows."""
        if not is_dask(X):
            return super().score(X, y, sample_weight)
        check_fitted(self)
        table = self._table(in_fitted_order(self, X), sample_weight)
        inertia = table.summarize("inertia", _checked_inertia, math.fsum, self._centres(), self)
        return -self._in_metric(inertia * table.weight_unit)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if is_dask(state.get("labels_")):
            del state["labels_"]
        return state


def _on_the_sphere(block: Block) -> Block:
    return replace(block, rows=directions(block.rows, block.name))


def _checked_inertia(block: Block, centres: Array, model: KMeans) -> float:
    check_column_count(model, block.rows.shape[1])
    rows = check_matrix(block.rows, block.name, for_distances=True, allow_tiny=True)
    return _core.inertia(rows, block.weights, centres, block.threads)
