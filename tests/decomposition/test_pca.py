import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn import decomposition

from brisklearn._numeric.centred import Centred
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn.decomposition import PCA
from brisklearn.neighbors import KNeighborsClassifier
from reference_data import fashion_mnist, reference_file


def table(n_rows, n_columns, decay=0.5):
    """Correlated columns, whose k-th principal deviation is about k to the power -decay."""
    rng = np.random.default_rng([n_rows, n_columns])
    side = min(n_rows, n_columns)
    scores = rng.normal(size=(n_rows, side)) / np.arange(1, side + 1) ** decay
    return 3 + scores @ rng.normal(size=(side, n_columns))


def assert_matches_svd(model, X, tolerance):
    with single_threaded_blas():
        expected = decomposition.PCA(model.n_components, svd_solver="full").fit(X.astype(float))
    assert model.n_components_ == expected.n_components_
    real = slice(len(X) - 1)  # A direction without variance is arbitrary.
    assert_allclose(model.components_[real], expected.components_[real], 0, tolerance)
    assert_allclose(model.components_ @ model.components_.T, np.eye(model.n_components_), 0, 1e-6)
    for name in ("explained_variance_", "explained_variance_ratio_", "singular_values_"):
        assert_allclose(getattr(model, name)[real], getattr(expected, name)[real], tolerance)
    assert model.noise_variance_ == pytest.approx(expected.noise_variance_, tolerance)


@pytest.mark.parametrize("solver", ["auto", "full"])
@pytest.mark.parametrize("n_components", [None, 1, 3, 0.9])
@pytest.mark.parametrize("shape", [(200, 20), (20, 200), (20, 20), (9000, 40)])
def test_every_shape_matches_the_svd(shape, n_components, solver):
    X = table(*shape)
    assert_matches_svd(PCA(n_components, svd_solver=solver).fit(X), X, 1e-7)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
@pytest.mark.parametrize("shape", [(1700, 600), (600, 1700)])
def test_large_tables_are_solved_by_iteration(shape, dtype, tolerance, monkeypatch):
    monkeypatch.delattr(Centred, "by_products")
    X = table(*shape).astype(dtype)
    model = PCA(4, n_jobs=1).fit(X)
    assert_matches_svd(model, X, tolerance)
    assert_array_equal(PCA(4, n_jobs=3).fit(X).components_, model.components_)


@pytest.mark.parametrize("rank", [0, 2, 500])
def test_iteration_that_cannot_settle_hands_over(rank):
    rng = np.random.default_rng(0)
    X = np.zeros((600, 500))
    X[:, :rank] = rng.normal(size=(600, rank))
    expected = np.linalg.eigvalsh(np.cov(X.T))[::-1][:4]
    assert_allclose(PCA(4).fit(X).explained_variance_, expected, 1e-12, 1e-14)


def test_randomized_is_seeded_and_close():
    X = table(600, 500, decay=0.2)
    first, again, other = (
        PCA(5, svd_solver="randomized", random_state=s).fit(X) for s in (0, 0, 1)
    )
    assert_array_equal(first.components_, again.components_)
    assert not np.array_equal(first.components_, other.components_)
    assert_allclose(first.explained_variance_, PCA(5).fit(X).explained_variance_, 1e-3)


@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1.7e9, np.float64)])
@pytest.mark.parametrize("pairs", [20, 300_000])
def test_an_offset_changes_nothing(offset, dtype, pairs):
    X = (np.tile(np.eye(2), (pairs, 1)) + offset).astype(dtype)
    model = PCA()
    positions = model.fit_transform(X)
    assert_allclose(model.explained_variance_, [pairs / (2 * pairs - 1), 0], 1e-12)
    assert positions.dtype == dtype
    assert_allclose(positions[:2], [[0.5**0.5, 0], [-(0.5**0.5), 0]], 0, 1e-6)


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_whitening_survives_unlike_units(solver):
    X = table(300, 4) * [1e-3, 1e8, 1, 1e8]
    white = PCA(whiten=True, svd_solver=solver).fit_transform(X)
    assert_allclose(np.cov(white.T), np.eye(4), 0, 1e-4)


@pytest.mark.parametrize("decay", [0.5, 4])
def test_a_few_components_of_large_float32_input(decay):
    X = table(25_000, 40, decay).astype(np.float32)
    assert_matches_svd(PCA(5).fit(X), X, 1e-5)


def test_float32_columns_that_nearly_cancel_are_redone_in_float64():
    X = table(100_000, 10).astype(np.float32)
    X[:, 0] = X[:, 1] + X[:, 0] / 1000
    assert_matches_svd(PCA().fit(X), X, 1e-6)


@pytest.mark.parametrize("shape", [(50, 6), (6, 50)])
def test_components_without_variance_whiten_to_zero(shape):
    X = table(shape[0], 2) @ table(2, shape[1])
    model = PCA(whiten=True).fit(X)
    white = model.transform(X)
    assert_allclose(white.var(axis=0, ddof=1), [1, 1, 0, 0, 0, 0])
    assert_allclose(model.inverse_transform(white), X)
    with pytest.raises(ValueError, match="no density"):
        model.score(X)


@pytest.mark.parametrize("whiten", [False, True])
def test_transform_and_its_inverse(whiten):
    X = table(100, 8)
    ours, theirs = (cls(3, whiten=whiten).fit(X) for cls in (PCA, decomposition.PCA))
    positions = theirs.transform(X)
    assert_allclose(ours.transform(X), positions, 0, 1e-10)
    assert_allclose(
        ours.inverse_transform(positions), theirs.inverse_transform(positions), 0, 1e-10
    )
    with pytest.raises(ValueError, match="each of the 3 components"):
        ours.inverse_transform(X)


@pytest.mark.parametrize("n_components", [3, 8])
def test_density(n_components):
    X = table(100, 8)
    model = PCA(n_components).fit(X)
    covariance = decomposition.PCA(n_components).fit(X).get_covariance()
    assert_allclose(model.get_covariance(), covariance)
    assert_allclose(model.get_precision(), np.linalg.inv(covariance))
    assert_allclose(model.score_samples(X), multivariate_normal(X.mean(0), covariance).logpdf(X))


@pytest.mark.parametrize(
    ("n_components", "factor", "message"),
    [
        (9, 1, "at most 8"),
        (0, 1, "at least 1"),
        (1.0, 1, r"in \(0, 1\)"),
        ("mle", 1, "'mle' is not supported"),
        (2, 1e200, "Column 0 .* Rescale"),
        (2, 1e-200, "Column 0 .* Rescale"),
    ],
)
def test_refusals(n_components, factor, message):
    with pytest.raises(ValueError, match=message):
        PCA(n_components).fit(table(100, 8) * factor)


@pytest.mark.reference
def test_eigenfaces():
    with np.load(reference_file("orl-faces.npz")) as faces:
        X, person = faces["images"].reshape(400, -1), faces["person"]
    trains = np.arange(400) % 10 < 5
    model = PCA(50).fit(X[trains])
    nearest = KNeighborsClassifier(1).fit(model.transform(X[trains]), person[trains])
    accuracy = nearest.score(model.transform(X[~trains]), person[~trains])
    print(f"accuracy {accuracy}")
    assert accuracy >= 0.87


@pytest.mark.reference
def test_fashion_in_float32():
    X = fashion_mnist()[0] / np.float32(255)
    expected = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert_allclose(PCA(50).fit(X).explained_variance_, expected[:50], 1e-5)
