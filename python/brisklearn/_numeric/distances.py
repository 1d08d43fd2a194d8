"""Distance metrics by name, and how each maps onto the native kernels.

To add a metric, write its norm in cpp/simd/norms.hpp and put its name in ``MetricName``.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from brisklearn import _core
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Declaration, Function, Range, Unsupported

# The declarations of the parameters ``metric`` and ``p``.
MetricName = (
    Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming", "precomputed"]
    | Literal["l2", "l1", "cityblock", "infinity"]
    | Unsupported[Literal["braycurtis", "canberra", "correlation", "haversine", "mahalanobis"]]
    | Unsupported[Literal["nan_euclidean", "seuclidean", "sqeuclidean", "p", "wminkowski"]]
    | Unsupported[Literal["dice", "jaccard", "matching", "rogerstanimoto", "russellrao"]]
    | Unsupported[Literal["sokalmichener", "sokalsneath", "yule", "pyfunc"]]
    | Unsupported[Function]
)
Power = Annotated[float, Range(0, math.inf, "(]")]

_NAMES, _POWERS = Declaration(MetricName), Declaration(Power)
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_MINKOWSKI_CASES = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}


def unit_rows(X: Array, out: Array | None = None) -> Array:
    """Each row over its length, in float64. Rows of zeros stay as they are."""
    # Dividing by a power of two is exact, and keeps the squares of any row in range.
    _, exponents = np.frexp(np.maximum(X.max(axis=1), -X.min(axis=1)))
    scaled: Array = np.ldexp(X, -exponents[:, None], dtype=np.float64)
    lengths = _core.pairwise_distances(scaled, np.zeros((1, X.shape[1])), "euclidean", 2, 1)
    lengths[lengths == 0] = 1
    result: Array = np.divide(scaled, lengths, out=scaled if out is None else out)
    return result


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
        return "euclidean" if self.name == "cosine" else self.name

    def prepare(self, X: Array, *, is_query: bool) -> Array:
        """The rows as the kernel takes them.

        Cosine distance is half the squared distance between unit rows, which does not cancel as
        1 − cos does. A row of zeros has no direction and is at distance 1 from every row, so it
        gets an axis to itself: one for queries, another for the rows searched.
        """
        if self.name != "cosine":
            return X
        prepared = np.zeros((len(X), X.shape[1] + 2))
        unit_rows(X, out=prepared[:, :-2])
        prepared[:, -1 if is_query else -2] = ~X.any(axis=1)
        return prepared

    def as_queries(self, prepared: Array) -> Array:
        """Rows prepared for searching, as if they had been prepared as queries."""
        if self.name != "cosine" or not prepared[:, -2].any():
            return prepared
        return np.concatenate([prepared[:, :-2], prepared[:, :-3:-1]], axis=1)

    def finish(self, distances: Array) -> Array:
        """Turn the kernel's distances into this metric's, in place."""
        if self.name == "cosine":
            distances *= distances
            distances *= 0.5
        return distances

    def between(self, queries: Array, rows: Array, threads: int) -> Array:
        """All distances between prepared rows."""
        require_memory(
            8.0 * len(queries) * len(rows),
            f"{len(queries):,} × {len(rows):,} distances",
            "Work on fewer rows at a time, or use neighbors.NearestNeighbors.",
        )
        return self.finish(_core.pairwise_distances(queries, rows, self.kernel, self.p, threads))


def check_precomputed(distances: Array, *, square: bool) -> Array:
    if square and distances.shape[0] != distances.shape[1]:
        raise ValueError(
            f"With metric='precomputed', X must be a square matrix of distances, "
            f"got shape {distances.shape}."
        )
    if distances.min() < 0:
        raise ValueError("Negative values in data: with metric='precomputed', X holds distances.")
    return distances
