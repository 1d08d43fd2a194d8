"""Distance metrics by name, and how each maps onto the native kernels.

To add a metric, write its norm in cpp/simd/norms.hpp and put its name in ``MetricName``.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller, with_values
from brisklearn._runtime.errors import warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data, Rows, Sparse
from brisklearn._runtime.valid import Declaration, Function, Range, Unsupported
from brisklearn.exceptions import DataWarning, UnsupportedParameterError


def _check_metric_params(name: str, given: dict[str, Any]) -> None:
    if others := sorted(set(given) - {"p"}):
        raise UnsupportedParameterError(f"{name} supports only 'p', got {others}.")


# The declarations of the parameters ``metric``, ``p`` and ``metric_params``.
_SharedName = (
    Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming", "precomputed"]
    | Literal["l2", "l1", "cityblock", "infinity"]
    | Unsupported[Literal["braycurtis", "canberra", "correlation", "mahalanobis"]]
    | Unsupported[Literal["nan_euclidean", "seuclidean", "sqeuclidean", "p", "wminkowski"]]
    | Unsupported[Literal["dice", "jaccard", "matching", "rogerstanimoto", "russellrao"]]
    | Unsupported[Literal["sokalmichener", "sokalsneath", "yule", "pyfunc"]]
    | Unsupported[Function]
)
MetricName = _SharedName | Unsupported[Literal["haversine"]]
MetricNameOrHaversine = _SharedName | Literal["haversine"]
Power = Annotated[float, Range(0, math.inf, "(]")]
MetricParams = Annotated[dict[str, Any], _check_metric_params]

_NAMES, _POWERS = Declaration(MetricNameOrHaversine), Declaration(Power)
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_MINKOWSKI_CASES = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
# From this share of cells that are not zero, all pairs are measured faster as dense rows.
DENSE_SHARE_FOR_PAIRS = 0.08


def as_sparse(X: Rows) -> Sparse:
    if is_sparse(X):
        return X
    from scipy.sparse import csr_array

    return csr_array(X)


def have_entries(X: Rows) -> Array:
    """For each checked row, whether it is not all zeros."""
    return np.asarray(np.diff(X.indptr) > 0 if is_sparse(X) else X.any(axis=1))


def of_one_kind(first: Rows, second: Rows) -> tuple[Rows, Rows]:
    """Both dense or both sparse, whichever is the faster for all their pairs."""
    if not (is_sparse(first) or is_sparse(second)):
        return first, second
    if first is second:
        rows = dense_if_fuller(first, DENSE_SHARE_FOR_PAIRS)
        return rows, rows
    # The size of a sparse matrix is the number of its entries.
    if all(X.size >= DENSE_SHARE_FOR_PAIRS * X.shape[0] * X.shape[1] for X in (first, second)):
        return dense_if_fuller(first, 0), dense_if_fuller(second, 0)
    return as_sparse(first), as_sparse(second)


def _sparse_unit_rows(X: Sparse) -> Sparse:
    counts = np.diff(X.indptr)
    _, exponents = np.frexp(np.maximum.reduceat(np.abs(X.data), X.indptr[:-1][counts > 0]))
    values = np.ldexp(X.data, -np.repeat(exponents, counts[counts > 0]), dtype=np.float64)
    scaled, origin = with_values(X, values), type(X)((1, X.shape[1]))
    lengths = _core.pairwise_distances(scaled, origin, "euclidean", 2, 1)
    scaled.data /= np.repeat(lengths.ravel(), counts)
    return scaled


def _with_own_axes(X: Sparse, axis: int) -> Sparse:
    """``X`` with two more columns, and a 1 in one of them for each row that has no entry."""
    values, columns, starts = X.data, X.indices, X.indptr
    if (is_empty := ~have_entries(X)).any():
        places = starts[:-1][is_empty]
        values, columns = np.insert(values, places, 1), np.insert(columns, places, axis)
        starts = starts + np.append(0, np.cumsum(is_empty)).astype(starts.dtype)
    return type(X)((values, columns, starts), (X.shape[0], X.shape[1] + 2))


def unit_rows(X: Rows, out: Array | None = None) -> Rows:
    """Each row over its length, in float64. Rows of zeros stay as they are."""
    if is_sparse(X):
        return _sparse_unit_rows(X)
    # Dividing by a power of two is exact, and keeps the squares of any row in range.
    _, exponents = np.frexp(np.maximum(X.max(axis=1), -X.min(axis=1)))
    scaled: Array = np.ldexp(X, -exponents[:, None], dtype=np.float64)
    lengths = _core.pairwise_distances(scaled, np.zeros((1, X.shape[1])), "euclidean", 2, 1)
    lengths[lengths == 0] = 1
    result: Array = np.divide(scaled, lengths, out=scaled if out is None else out)
    return result


def are_latitudes(values: Array) -> bool:
    # The margin lets a pole pass that was rounded to float32.
    return bool(np.abs(values).max() <= math.pi / 2 + 1e-6)


def _on_unit_sphere(X: Rows) -> Array:
    if X.shape[1] != 2:
        raise ValueError(
            "With metric='haversine', X must have two columns, latitude and longitude in radians, "
            f"got {X.shape[1]}."
        )
    latitude, longitude = np.array((X.toarray() if is_sparse(X) else X).T, np.float64, order="C")
    if not are_latitudes(latitude):
        warn(
            DataWarning,
            f"The first column of X reaches {np.abs(latitude).max():.4g}, but metric='haversine' "
            "takes latitude and then longitude, in radians. Convert degrees with np.radians.",
        )
    across = np.cos(latitude)
    return np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], 1)


@dataclass(frozen=True)
class Metric:
    name: str
    p: float = 2.0

    @classmethod
    def parse(cls, metric: object, p: object = 2) -> Metric:
        name = _NAMES.check("metric", metric)
        if name != "minkowski":
            return cls(_ALIASES.get(name, name))
        power = _POWERS.check("p", p)
        return cls(_MINKOWSKI_CASES[power]) if power in _MINKOWSKI_CASES else cls(name, power)

    @property
    def kernel(self) -> str:
        return "euclidean" if self.name in ("cosine", "haversine") else self.name

    def prepare(self, X: Rows, *, is_query: bool) -> Rows:
        """The rows as the kernel takes them.

        Cosine distance is half the squared distance between unit rows, which does not cancel as
        1 − cos does. A row of zeros has no direction and is at distance 1 from every row, so it
        gets an axis to itself: one for queries, another for the rows searched.
        Haversine distance is the angle between places, which grows with the chord between them.
        """
        if self.name == "haversine":
            return _on_unit_sphere(X)
        if self.name != "cosine":
            return X
        if is_sparse(X):
            return _with_own_axes(unit_rows(X), X.shape[1] + is_query)
        prepared = np.zeros((len(X), X.shape[1] + 2))
        unit_rows(X, out=prepared[:, :-2])
        prepared[:, -1 if is_query else -2] = ~X.any(axis=1)
        return prepared

    def as_queries(self, prepared: Rows) -> Rows:
        """Rows prepared for searching, as if they had been prepared as queries."""
        if self.name != "cosine":
            return prepared
        if is_sparse(prepared):
            if not (is_moved := prepared.indices == prepared.shape[1] - 2).any():
                return prepared
            parts = prepared.data, prepared.indices + is_moved, prepared.indptr
            return type(prepared)(parts, prepared.shape)
        if not prepared[:, -2].any():
            return prepared
        return np.concatenate([prepared[:, :-2], prepared[:, :-3:-1]], axis=1)

    def finish(self, distances: Array) -> Array:
        """Turn the kernel's distances into this metric's, in place."""
        if self.name == "cosine":
            distances *= distances
            distances *= 0.5
        elif self.name == "haversine":
            distances[...] = 2 * np.arcsin(np.minimum(distances / 2, 1))
        return distances

    def unfinish(self, distances: Array) -> Array:
        """The inverse of ``finish``, to rounding. It keeps rising past the greatest distance."""
        if self.name == "haversine":
            angles = np.minimum(distances, math.pi)
            return np.asarray(2 * np.sin(angles / 2) + (distances - angles))
        return np.sqrt(2 * distances) if self.name == "cosine" else distances

    def reach(self, radius: float) -> float:
        """The kernel's greatest distance that ``finish`` leaves within ``radius``."""
        if self.kernel == self.name:
            return radius
        if radius >= 4 or (self.name == "haversine" and radius >= math.pi):
            return math.inf
        guess = self.unfinish(np.array([radius], np.float64))
        nearby = np.maximum(guess.view(np.int64) + np.arange(-8, 9), 0).view(np.float64)
        return float(nearby[self.finish(nearby.copy()) <= radius].max(initial=nearby[0]))

    def lack_direction(self, prepared: Rows) -> Array:
        """The indices of the rows of zeros among those prepared for a cosine search."""
        if self.name != "cosine":
            return np.empty(0, np.int64)
        if is_sparse(prepared):
            return np.flatnonzero(prepared.indices[prepared.indptr[:-1]] >= prepared.shape[1] - 2)
        return np.flatnonzero(prepared[:, -2])

    def between(self, queries: Rows, rows: Rows, threads: int) -> Array:
        """All distances between prepared rows."""
        require_memory(
            8.0 * queries.shape[0] * rows.shape[0],
            f"{queries.shape[0]:,} × {rows.shape[0]:,} distances",
            "Work on fewer rows at a time, or use neighbors.NearestNeighbors.",
        )
        queries, rows = of_one_kind(queries, rows)
        return self.finish(_core.pairwise_distances(queries, rows, self.kernel, self.p, threads))


def check_precomputed(distances: Rows, *, square: bool) -> Rows:
    if square and distances.shape[0] != distances.shape[1]:
        raise ValueError(
            f"With metric='precomputed', X must be a square matrix of distances, "
            f"got shape {distances.shape}."
        )
    if distances.min() < 0:
        raise ValueError("Negative values in data: with metric='precomputed', X holds distances.")
    return distances


def with_stored_zeros(checked: Rows, given: Data) -> Rows:
    """Checked distances again, since in a sparse graph a stored zero links two equal rows."""
    if not is_sparse(checked):
        return checked
    graph = type(checked)(given, copy=True)
    graph.sum_duplicates()
    return with_values(graph, graph.data.astype(checked.dtype, copy=False))
