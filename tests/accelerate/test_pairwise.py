import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.metrics import pairwise

from accelerate.comparing import falling_back, natively
from facilities import pl

X, Y = np.split(np.random.default_rng(0).normal(size=(800, 5)), [730])
NAMES = ["euclidean", "manhattan", "cosine", "chebyshev", "hamming"]
METRICS = [*({"metric": name} for name in NAMES), {"metric": "minkowski", "p": 3}]


def assert_same(function, *arguments, shown_as=None, **options):
    expected = function(*arguments, **options)
    with natively(shown_as or function.__name__):
        found = function(*arguments, **options)
    assert type(found) is type(expected)
    tolerance = 1e-5 if np.asarray(arguments[0]).dtype == np.float32 else 1e-12
    pairs = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for ours, theirs in pairs:
        assert_allclose(ours, theirs, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("options", METRICS)
def test_pairwise_distances(options, dtype):
    rows = np.vstack([X[:200], np.zeros((2, 5))]).astype(dtype)
    assert_same(metrics.pairwise_distances, rows, **options)
    assert_same(metrics.pairwise_distances, rows, Y.astype(dtype), **options)


@pytest.mark.parametrize("name", NAMES[:3])
def test_functions_of_one_metric(name):
    assert_same(getattr(pairwise, f"{name}_distances"), X.tolist(), np.asfortranarray(Y))


def test_a_row_of_zeros_is_at_no_distance_from_itself():
    frame = pl.DataFrame(np.vstack([Y, np.zeros(5)]))
    assert_same(pairwise.cosine_distances, frame, frame)


def test_types_that_depend_on_the_way():
    rows = np.asfortranarray(Y, np.float32)
    assert_same(metrics.pairwise_distances_argmin_min, rows, rows[:9] + 1)
    assert_same(metrics.pairwise_distances, rows, metric="l1", n_jobs=2)
    assert_same(metrics.silhouette_samples, rows, rows[:, 0] > 0, metric="l1", n_jobs=2)


def test_allowed_gaps_fall_back():
    with falling_back("pairwise_distances", "missing"):
        found = metrics.pairwise_distances(
            [[1, np.nan], [1, 2]], metric="hamming", ensure_all_finite="allow-nan"
        )
    assert found[0, 1] == 0.5


def test_a_table_that_only_converts_to_an_array():
    class Table:
        def __array__(self, dtype=None, copy=None):
            return Y

        def __array_function__(self, *arguments):
            return NotImplemented

    assert_same(pairwise.manhattan_distances, Table())


def test_squared_distances_of_integers_are_whole():
    rows = (X * 10).astype(int)
    with natively("euclidean_distances", "pairwise_distances"):
        for function in metrics.euclidean_distances, metrics.pairwise_distances:
            assert_array_equal(function(rows, squared=True), cdist(rows, rows, "sqeuclidean"))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("metric", NAMES[:4])
def test_argmin(metric, dtype, axis):
    for function in metrics.pairwise_distances_argmin, metrics.pairwise_distances_argmin_min:
        assert_same(function, X.astype(dtype), Y.astype(dtype), metric=metric, axis=axis)


@pytest.mark.parametrize("options", METRICS)
@pytest.mark.parametrize(("n_clusters", "dtype"), [(2, np.float64), (5, np.float32), (200, float)])
def test_silhouette(n_clusters, dtype, options):
    labels = np.random.default_rng(0).integers(0, n_clusters, len(X)).astype(str)
    labels[7] = "alone"
    assert_same(metrics.silhouette_samples, X.astype(dtype), labels, **options)


def test_silhouette_of_a_sample():
    options = {"sample_size": 100, "random_state": 0, "shown_as": "silhouette_samples"}
    assert_same(metrics.silhouette_score, X, X[:, 0] > 0, **options)


def test_silhouette_is_the_same_on_any_threads():
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    with natively("silhouette_samples"):
        one, three = (metrics.silhouette_samples(rows, rows.argmax(1), n_jobs=n) for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("rows", "metric", "reason"),
    [
        (csr_array(Y), "euclidean", "sparse"),
        (np.float32(Y * 1e-8), "cosine", "tiny"),
        (Y, "correlation", "correlation"),
        (Y, lambda a, b: 1, "function"),
        (np.tile(Y, 100), "euclidean", "columns"),
    ],
)
def test_fallbacks(rows, metric, reason):
    expected = metrics.pairwise_distances(rows, metric=metric)
    with falling_back("pairwise_distances", reason, force=False):
        assert_array_equal(metrics.pairwise_distances(rows, metric=metric), expected)


@pytest.mark.parametrize(
    "function", [metrics.pairwise_distances, metrics.pairwise_distances_argmin]
)
def test_one_row_does_not_pay_for_preparing_a_large_table(function):
    large = np.tile(X, (3, 1))
    for tables in (Y[:1], large), (large, Y[:1]):
        with falling_back(function.__name__, "too few rows", force=False):
            function(*tables, metric="cosine")
