"""PCA must find the plain fit's numbers, those of the randomised solver too."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from accelerate.comparing import falling_back, natively

RNG = np.random.default_rng(0)


def table(n_rows, n_columns):
    return RNG.normal(size=(n_rows, n_columns)) / np.sqrt(1 + np.arange(n_columns)) + 1


def compare(X, *arguments, tolerance=1e-9, n_stable=None, **parameters):
    def fit():
        model, rows = PCA(*arguments, random_state=np.random.RandomState(0), **parameters), X.copy()
        positions = model.fit_transform(rows)
        assert not model.copy or np.sum((rows != X).sum()) == 0
        found = vars(model) | {"random_state": model.random_state.rand()}
        return found | {
            "components_": model.components_[:n_stable],
            "positions": positions[:, :n_stable],
        }

    plain = fit()
    with natively("PCA.fit"):
        ours = fit()
    assert ours.keys() == plain.keys()
    for name, value in plain.items():
        assert type(ours[name]) is type(value), name
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(ours[name], value, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(ours[name], value)
    return ours, plain


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("wanted", [None, 2, 9, 0.8, "mle"])
@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
def test_tall(solver, wanted, whiten):
    compare(pd.DataFrame(table(90, 12)), wanted, svd_solver=solver, whiten=whiten)


@pytest.mark.parametrize("wanted", [None, 2, 19, 0.8])
def test_wide(wanted):
    ours, _ = compare(table(20, 50), wanted, n_stable=19)
    assert ours["_fit_svd_solver"] == "full"


@pytest.mark.parametrize("steps", ["auto", 0, 1])
@pytest.mark.parametrize("shape", [(250, 210), (210, 250), (80, 30), (30, 80), (40, 8), (8, 40)])
def test_randomised_fits_follow_the_same_draws(shape, steps):
    compare(table(*shape), 4, svd_solver="randomized", iterated_power=steps, whiten=steps == 1)


@pytest.mark.parametrize("steps", ["auto", 0])
@pytest.mark.parametrize("shape", [(90, 60), (90, 20), (50, 60)])
def test_randomised_fits_with_constant_columns(shape, steps):
    X = table(*shape)
    X[:, ::2] = 0.1
    compare(X, 4, svd_solver="randomized", iterated_power=steps)


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "randomized"])
@pytest.mark.parametrize("options", [{}, {"copy": False}])
def test_float32(solver, options):
    compare(table(90, 30).astype(np.float32), 3, svd_solver=solver, tolerance=1e-3, **options)


@pytest.mark.parametrize("last_size", [1, 1e-3])
def test_float32_products_give_way_where_they_would_blur(last_size):
    strong = RNG.normal(size=(5000, 2)) * [3, last_size] @ RNG.normal(size=(2, 200))
    X = (strong + 1e-4 * RNG.normal(size=strong.shape)).astype(np.float32)
    with natively("PCA.fit"):
        ours = PCA(2, svd_solver="randomized").fit(X)
    exact = PCA(2).fit(X.astype(np.float64))
    np.testing.assert_allclose(ours.singular_values_, exact.singular_values_, 1e-5)


@pytest.mark.parametrize("wanted", [None, 1, 8])
def test_the_full_solver_resolves_what_squares_hide(wanted):
    turn = np.linalg.qr(RNG.normal(size=(10, 10)))[0]
    X = RNG.normal(size=(200, 10)) * np.logspace(0, -9, 10) ** (1 + (wanted == 1) * 3) @ turn
    ours, plain = compare(X, wanted, svd_solver="full", tolerance=1e-5)
    for name in ("singular_values_", "noise_variance_"):
        np.testing.assert_allclose(ours[name], plain[name], 1e-6)


@pytest.mark.parametrize("share", [0.5, 1 - 1e-11])
def test_a_share_of_graded_variances(share):
    turn = np.linalg.qr(RNG.normal(size=(20, 20)))[0]
    X = RNG.normal(size=(200, 20)) * np.logspace(0, -9, 20) @ turn
    ours, plain = compare(X, share, svd_solver="full", tolerance=1e-7)
    for name in ("singular_values_", "noise_variance_"):
        np.testing.assert_allclose(ours[name], plain[name], 1e-8)


def test_constant_and_repeated_columns_keep_the_axes_orthonormal():
    X = table(60, 5)[:, [0, 1, 2, 3, 4, 4, 0]] * [1, 1, 0, 1, 1, 1, 1]
    compare(X, n_stable=4)
    with natively("PCA.fit"):
        axes = PCA().fit(X).components_
    np.testing.assert_allclose(axes @ axes.T, np.eye(7), atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(20, 50), (60, 8)])
def test_whitening_does_not_blow_up_an_axis_without_variance(shape, dtype):
    X = np.tile(1e6 * table(*shape), 2).astype(dtype)
    with natively("PCA.fit"):
        positions = PCA(whiten=True, svd_solver="full").fit_transform(X)
    assert np.abs(positions).max() < 50


def test_rows_far_from_zero_are_centred_before_they_are_multiplied():
    with natively("PCA.fit"):
        model = PCA(2, svd_solver="full")
        positions = model.fit_transform(X := table(50, 6) + 1e9)
    np.testing.assert_allclose(positions, (X - model.mean_) @ model.components_.T, atol=1e-12)


def test_threads_change_no_bit():
    X, found = table(900, 200), set()
    for threads in 1, 2:
        with threadpool_limits(threads), natively("PCA.fit", force=False):
            found.add(PCA(5, random_state=0).fit(X).components_.tobytes())
    assert len(found) == 1


@pytest.mark.parametrize(
    ("X", "solver", "reason"),
    [
        (sparse.csr_array(table(30, 5)), "covariance_eigh", "sparse"),
        (sparse.csr_array(table(30, 1) * [1, 2, 3, 4, 5]), "auto", "almost no variance"),
        (table(30, 5), "arpack", "arpack"),
        (table(30, 5) * 1e120, "full", "extreme"),
        (table(30, 5) * [1, 1e-7, 0, 0, 0], "randomized", "almost no variance"),
        (table(30, 1) * [1, 2, 3, 4, 5], "randomized", "almost no variance"),
    ],
)
def test_a_fallback_gives_the_plain_fit(X, solver, reason):
    ours, plain = (PCA(2, svd_solver=solver, random_state=np.random.RandomState(0)) for _ in "ab")
    with falling_back("PCA.fit", reason):
        ours.fit(X)
    np.testing.assert_array_equal(ours.components_, plain.fit(X).components_)
    assert ours.random_state.rand() == plain.random_state.rand()


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 2e-3)])
@pytest.mark.parametrize("shape", [(300, 40), (40, 300), (1100, 1200)])
def test_sparse_rows_give_what_arpack_finds(shape, dtype, tolerance, form):
    rng = np.random.default_rng(0)
    X = (rng.random(shape) < 0.1) / np.sqrt(1 + np.arange(shape[1]))
    compare(form(X.astype(dtype)), 4, whiten=form is sparse.csr_array, tolerance=tolerance)
