"""The workloads, split into training and held-out rows, at a chosen size."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

import workloads

TINY_SHARE = 1 / 50
HELD_OUT = 50_000


@dataclass(frozen=True)
class Size:
    tiny: bool = False
    growth: int = 1

    def fixed(self, n):
        """A count that does not grow, such as that of the queries."""
        return max(round(n * TINY_SHARE), min(n, 200)) if self.tiny else n

    def grown(self, n):
        return self.fixed(n) * self.growth


@dataclass(frozen=True)
class Input:
    X: np.ndarray
    y: np.ndarray | None = None
    queries: np.ndarray | None = None
    answers: np.ndarray | None = None
    weights: np.ndarray | None = None


def fashion(size, n_queries=10_000, dtype=np.float32):
    if size.tiny:
        # Rows of the same width, so that a tiny run needs no files.
        X, y = workloads.labelled_mixture(size.grown(60_000), 784, 10)
        queries, answers = workloads.labelled_mixture(size.fixed(n_queries), 784, 10, seed=1)
        return Input((X / 4).astype(dtype), y, (queries / 4).astype(dtype), answers)
    X, y = workloads.fashion()
    if size.growth > 1:
        # Copies are moved by a few pixels, since exact duplicates would be other work.
        shifts = [28 * (copy // 3) + copy % 3 for copy in range(size.growth)]
        X = np.concatenate([np.roll(X, shift, axis=1) for shift in shifts])
        y = np.tile(y, size.growth)
    queries, answers = (part[:n_queries] for part in workloads.fashion("test"))
    return Input(X.astype(dtype, copy=False), y, queries.astype(dtype), answers)


def part_of_fashion(size, n, n_queries):
    data, n = fashion(Size(size.tiny, -(-n * size.growth // 60_000)), n_queries), size.grown(n)
    return Input(data.X[:n].copy(), data.y[:n], data.queries, data.answers)


def fashion_components(size, n, d):
    """The leading principal components of Fashion's first rows."""
    data = part_of_fashion(size, n, 0)
    X = data.X - data.X.mean(axis=0)
    with threadpool_limits(1):  # BLAS would give each number of threads another input.
        return Input(X @ np.linalg.eigh(X.T @ X)[1][:, : -d - 1 : -1], data.y)


def mixture(size, n, d, c, n_queries=0, **options):
    X, y = workloads.labelled_mixture(size.grown(n), d, c, **options)
    return Input(X, y, *workloads.labelled_mixture(size.fixed(n_queries), d, c, seed=1, **options))


def table(size, n, d, make=workloads.table, n_queries=HELD_OUT, **options):
    held_out = make(size.fixed(n_queries), d, seed=1, **options)
    return Input(*make(size.grown(n), d, **options), *held_out)


def table_to_predict(size, n, d, n_queries):
    """Here it is the rows to predict that grow."""
    queries = workloads.table(size.grown(n_queries), d, seed=1)
    return Input(*workloads.table(size.fixed(n), d), *queries)


def weighted_table(size, n, d):
    data = table(size, n, d)
    weights = np.random.default_rng(2).uniform(0.1, 2, len(data.X))
    return Input(data.X, data.y, data.queries, data.answers, weights)


def coarse_table(size, n, d):
    """Five distinct values in each column."""
    data = table(size, n, d)
    return Input(data.X.round().clip(-2, 2), data.y, data.queries.round().clip(-2, 2), data.answers)


def _split(X, y, n):
    return Input(X[:n], y[:n], X[n:], y[n:])


def linear_table(size, n, d, n_slopes=20):
    """float64 columns with a common factor, and a noisy linear function of the first few."""
    rng, n = np.random.default_rng(0), size.grown(n)
    X = rng.standard_normal((n + size.fixed(2000), d))
    X += rng.standard_normal((len(X), 1))
    y = X[:, :n_slopes] @ rng.standard_normal(n_slopes) + rng.standard_normal(len(X))
    return _split(X, y, n)


def indicators(size, n):
    """Ten categories of ten levels, each with a full set of columns, which is one too many."""
    rng, n = np.random.default_rng(0), size.grown(n)
    X = np.eye(10)[rng.integers(10, size=(n + size.fixed(2000), 10))].reshape(-1, 100)
    return _split(X, X @ rng.standard_normal(100) + rng.standard_normal(len(X)), n)


def words(size, n, d):
    """Sparse counts of fifty words to a row, of which some are far more common than others."""
    from scipy.sparse import csr_array

    rng, n = np.random.default_rng(0), size.grown(n)
    rows = np.arange(n + size.fixed(HELD_OUT), dtype=np.int32).repeat(50)
    columns = (d ** rng.random(len(rows)) - 1).astype(np.int32)
    X = csr_array((np.ones(len(rows)), (rows, columns)), (rows[-1] + 1, d))
    scores = X @ rng.standard_normal(d)
    return _split(X, (scores > np.median(scores)).astype(np.int64), n)


def grid(size, n, n_queries, in_order):
    """Points of a 30 × 30 × 30 grid, most of them many times over."""
    rng = np.random.default_rng(0)
    X, queries = (
        rng.integers(30, size=(count, 3)).astype(np.float64)
        for count in (size.grown(n), size.fixed(n_queries))
    )
    return Input(X[np.lexsort(X.T[::-1])] if in_order else X, queries=queries)


def scores(size, n):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=size.grown(n))
    return Input(labels + rng.standard_normal(len(labels)), labels)
