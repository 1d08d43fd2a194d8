"""k-means at every width of row, and its running means under heavy traffic."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brisklearn import _core
from brisklearn.cluster import KMeans
from distance_oracle import HARD_TABLES, direct_distances

CLUSTER_COUNTS = (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130)


@pytest.mark.parametrize("kind", ["float32", "offset", "tenths"])
def test_labels_are_the_nearest_centres_at_every_width(kind, simd_level):
    rng = np.random.default_rng(0)
    for d in range(1, 98):
        X = HARD_TABLES[kind](rng, 150 + d, d)
        problem = _core.KMeans(X, None, 1)
        for k in rng.choice(CLUSTER_COUNTS, 2, replace=False):
            start = X[:k].astype(np.float64)
            nearest = direct_distances(X, start).argmin(axis=1)
            assert_array_equal(_core.nearest_centres(X, start, 1), nearest, f"{d=} {k=}")
            measured = start
            for bounds in ("none", "gap", "per_centre"):
                centres, labels, *_ = problem.lloyd(start, 3, 0, False, bounds, None)
                if not np.array_equal(centres, measured):  # The oracle takes most of the time.
                    measured, nearest = centres, direct_distances(X, centres).argmin(axis=1)
                assert_array_equal(labels, nearest, f"{d=} {k=} {bounds}")


def exact_mean(rows, weights):
    shares = [Fraction(weight) for weight in weights.tolist()]
    return [
        float(sum(s * Fraction(x) for s, x in zip(shares, column, strict=True)) / sum(shares))
        for column in rows.T.tolist()
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("staying_first", [False, True])
@pytest.mark.parametrize(
    ("offset", "gap", "dtype"),
    [
        (1.7e9, 1e3, np.float64),
        (0, 1.7e9, np.float64),
        (1e12, 1e14, np.float64),
        (0, 1e6, np.float32),
    ],
)
def test_centres_stay_exact_when_most_rows_leave(
    offset, gap, dtype, staying_first, weighted, simd_level
):
    """300 rows join a cluster of five, drag its centre away, and then leave for another."""
    rng = np.random.default_rng(1)
    places = np.repeat([0, 1, 1.001], [5, 300, 20])[:: 1 if staying_first else -1]
    X = (offset + gap * places[:, None] + rng.normal(size=(325, 5)) * 1e-2).astype(dtype)
    weights = rng.uniform(0.5, 2, len(X)) if weighted else np.ones(len(X))
    start = centres = offset + gap * np.array([[0.5], [1.501]]) * np.ones(5)
    sizes = []
    for n_iterations in (1, 2, 3):
        labels = direct_distances(X, centres).argmin(axis=1)
        sizes.append(np.count_nonzero(labels == 0))
        model = KMeans(2, init=start, max_iter=n_iterations, tol=0)
        centres = model.fit(X, sample_weight=weights if weighted else None).cluster_centers_
        for cluster, centre in enumerate(centres):
            rows = X[labels == cluster]
            error = np.abs(centre - exact_mean(rows, weights[labels == cluster]))
            assert (error <= 16 * np.finfo(centres.dtype).eps * np.abs(rows).max()).all()
    assert sizes == [305, 5, 5]


class PlainPasses:
    """The passes of Lloyd's iteration by brute force."""

    def __init__(self, X):
        self.X = X

    def means(self, centres, moves):
        labels = direct_distances(self.X, centres).argmin(axis=1)
        labels[list(moves)] = list(moves.values())
        members = np.eye(len(centres), dtype=np.int64)[labels]
        counts = members.sum(axis=0)
        return counts, members.T @ self.X / np.maximum(counts, 1)[:, None]

    def farthest(self, centres):
        distances = direct_distances(self.X, centres)
        rows = np.argsort(-distances.min(axis=1), kind="stable")[: len(centres)]
        return rows, distances[rows].argmin(axis=1).astype(np.int32)


def test_the_loop_takes_the_same_steps_with_passes_from_python():
    X = np.random.default_rng(0).normal(size=(300, 3))
    start = np.r_[X[:3], X[:3] + 100]  # Three clusters start empty.
    expected, _, _, n_iter = _core.KMeans(X, None, 1).lloyd(start, 99, 1e-3, False, "auto", None)
    found = _core.lloyd(PlainPasses(X), start, 99, 1e-3, X.var(axis=0).mean(), False, None)
    np.testing.assert_allclose(found[0], expected, rtol=1e-12)
    assert found[1] == n_iter < 99


def test_an_error_or_a_wrong_shape_in_a_pass_ends_the_loop():
    passes, start = PlainPasses(np.zeros((5, 2))), np.zeros((2, 2))
    passes.means = lambda *_: {}["lost"]
    with pytest.raises(KeyError, match="lost"):
        _core.lloyd(passes, start, 5, 0, 0, False, None)
    passes.means = lambda *_: (np.ones(2, np.int64), np.zeros((2, 1)))
    with pytest.raises(ValueError, match="wrong length"):
        _core.lloyd(passes, start, 5, 0, 0, False, None)
