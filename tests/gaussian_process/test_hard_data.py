"""Ranges on few rows; far rows; columns and targets that are constant but for rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

X = np.random.default_rng(0).uniform(0, 10, (60, 1))
Y = np.sin(2 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.1, 60)


def coverage(n_rows, n_columns, n_fits):
    rng, shares = np.random.default_rng(0), []
    for _ in range(n_fits):
        points = rng.random((n_rows + 100, n_columns))
        values = np.sin(6 * points[:, 0]) + points[:, -1] + rng.normal(0, 0.3, len(points))
        model = GaussianProcessRegressor().fit(points[:n_rows], values[:n_rows])
        lower, upper = model.predict_interval(points[n_rows:])
        shares.append(np.mean((lower <= values[n_rows:]) & (values[n_rows:] <= upper)))
    return np.mean(shares)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(10, 1), (20, 3)])
def test_ranges_cover_on_few_rows(n_rows, n_columns):
    assert 0.92 < coverage(n_rows, n_columns, 20) < 0.985


@pytest.mark.reference
@pytest.mark.parametrize("n_columns", [1, 3, 6])
def test_table_of_coverage(n_columns):
    shares = [coverage(n_rows, n_columns, 100) for n_rows in (10, 20, 40, 80)]
    print(n_columns, np.round(shares, 3))
    assert min(shares) > 0.91


@pytest.mark.parametrize(("far", "count"), [(1e5, 1), (1e100, 1), (1e6, 60)])
def test_far_rows_do_not_turn_the_pattern_into_noise(far, count):
    model = GaussianProcessRegressor().fit(np.r_[X, X[:count] + far], np.r_[Y, Y[:count]])
    assert model.score(X + 0.01, np.sin(2 * X[:, 0] + 0.02)) > 0.97


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("level", [0.3, 1e20])
def test_the_last_bits_of_a_constant_count_for_nothing(dtype, level):
    constant = np.full((60, 1), level, dtype)
    # They even tell the target's sign.
    noisy = np.where(Y[:, None] > 0, np.nextafter(constant, dtype(np.inf)), constant)
    rows = X.astype(dtype)
    expected = GaussianProcessRegressor().fit(np.c_[rows, constant], Y).predict(np.c_[X, constant])
    model = GaussianProcessRegressor().fit(np.c_[rows, noisy], Y)
    assert_allclose(model.predict(np.c_[X, noisy[::-1]]), expected, atol=1e-9)
    assert not GaussianProcessRegressor().fit(X, noisy[:, 0]).y_train_.any()


def test_targets_near_the_largest_float():
    expected = GaussianProcessRegressor().fit(X, Y.clip(max=0.3) + 0.4).predict(X)
    model = GaussianProcessRegressor().fit(X, 1.7e308 * (Y.clip(max=0.3) + 0.4))
    assert_allclose(model.predict(X) / 1.7e308, expected, atol=1e-4)


def test_a_kernel_may_answer_with_a_view_of_the_rows():
    class Growing(ConstantKernel):
        def diag(self, X):
            return X[:, 0]

    queries = X + 5
    GaussianProcessRegressor(Growing(), alpha=1, optimizer=None).fit(X, Y).predict_interval(queries)
    assert_allclose(queries, X + 5)


def test_a_fine_pattern_in_one_of_many_columns_is_not_taken_for_noise():
    rng = np.random.default_rng(119)
    X = rng.random((160, int(rng.choice([4, 6, 10]))))
    truth = np.sin(rng.choice([12, 18, 25, 35]) * X[:, 0]) + X[:, 1] + X[:, 2]
    y = truth + rng.choice([0.01, 0.1, 0.3]) * truth.std() * rng.normal(size=160)
    kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel()
    model = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
    # Independent noise has -227.
    assert model.log_marginal_likelihood_value_ > 0
