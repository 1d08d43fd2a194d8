"""Scalers on the last bits of a constant, on the largest floats, and one row at a time."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler, TableEncoder
from storage.make_fixtures import FIXTURES

SCALERS = [StandardScaler, MinMaxScaler]
TYPES = [np.float32, np.float64]


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("level", [1e-20, -0.3, 1, 101325, 1e20])
def test_a_constant_but_for_its_last_bits_is_a_constant(scaler, dtype, level):
    ulps = np.arange(40)[:, None] % 5 - 2
    X = (dtype(level) + np.spacing(dtype(level)) * ulps).astype(dtype)
    X[7] = np.nan
    by_rows = scaler()
    for row in X:
        by_rows.partial_fit([row] if dtype is np.float64 else row[None])
    for model in (scaler().fit(X), by_rows):
        assert model.scale_.tolist() == [1]
        assert_array_equal(model.transform(X), 0 * X)
        assert_allclose(model.transform([[3 * level]]), 2 * level, rtol=1e-6)
        assert_allclose(model.inverse_transform([[0.0]]), level, rtol=1e-6)


@pytest.mark.parametrize("scaler", [*SCALERS, TableEncoder])
@pytest.mark.parametrize(("n_terms", "dtype"), [(5, np.float32), (5, float), (5000, float)])
def test_a_total_of_percentages_is_a_constant(scaler, n_terms, dtype):
    parts = np.random.default_rng(1).random((150, n_terms)).astype(dtype)
    totals = (100 * parts / parts.sum(axis=1, keepdims=True)).cumsum(axis=1)[:, -1:]
    assert np.ptp(totals) > 0
    model = scaler().fit(totals)
    assert not model.transform(totals).any()
    assert_allclose(model.transform([[103]]), 3, rtol=1e-4)


@pytest.mark.parametrize("scaler", [*SCALERS, TableEncoder])
def test_a_float32_total_of_shares_beside_float64_columns(scaler):
    total = np.random.default_rng(0).dirichlet(np.ones(6), 200).astype(np.float32).sum(axis=1)
    assert np.ptp(total) > 0
    assert not scaler().fit_transform(pd.DataFrame({"a": total, "b": np.arange(200.0)}))[:, 0].any()


def test_a_table_keeps_the_precision_of_each_column():
    steps = np.arange(20)
    table = pd.DataFrame(
        {
            "last bits": (3e8 + 32 * (steps % 3)).astype(np.float32),
            "float64": 3e8 + 32.0 * steps,
            "time": pd.Timestamp("2024-05-01") + pd.to_timedelta(2 * steps, "us"),
        }
    )
    standard = (steps - steps.mean()) / steps.std()
    assert_allclose(
        TableEncoder().fit_transform(table).T, [0 * steps, standard, standard], atol=0.03
    )


def test_a_table_of_the_largest_floats():
    signs = pd.DataFrame({"a": 1.0, "b": [-1, 1, 1, np.nan, 0.5]})
    huge = signs * 1.79e308
    assert_allclose(
        TableEncoder().fit_transform(huge), TableEncoder().fit_transform(signs), atol=1e-15
    )
    with pytest.raises(ValueError, match="Column 'b' of X gives values beyond"):
        TableEncoder().fit(signs / 100).transform(huge)


@pytest.mark.parametrize("scaler", [*SCALERS, TableEncoder])
@pytest.mark.parametrize(
    ("offset", "step", "dtype"),
    [(1.7e15, 1, np.int64), (1.7e9, 2**-17, float), (1e9, 64, float), (1e6, 1, np.float32)],
)
def test_a_small_true_spread_is_scaled(scaler, offset, step, dtype):
    steps = np.arange(9.0)[:, None]
    scaled = scaler().fit_transform((offset + step * steps).astype(dtype))
    assert_allclose(scaled, scaler().fit_transform(steps), atol=1e-6)


def test_one_rare_value_is_no_rounding():
    X = np.full((100_000, 1), 1000, np.float32)
    X[5] = 1000.01
    assert StandardScaler().fit_transform(X).std() == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("dtype", TYPES)
def test_the_largest_floats_scale_like_any_others(scaler, dtype):
    signs = np.array([[-1], [1], [1], [0.5]], dtype)
    X = signs * dtype(0.99 * np.finfo(dtype).max)
    for model in (scaler().fit(X), scaler().fit(X[:1]).partial_fit(X[1:])):
        assert_allclose(model.transform(X), scaler().fit_transform(signs), rtol=1e-5)
        assert_allclose(model.inverse_transform(model.transform(X)), X, rtol=1e-5)
    with pytest.raises(ValueError, match=f"column 0 of X gives values beyond .* {dtype.__name__}"):
        scaler().fit(signs / 100).transform(X)


@pytest.mark.parametrize("scaler", SCALERS)
def test_a_stored_scaler_goes_on_learning(scaler):
    path = FIXTURES / "v1" / f"{scaler.__name__}.pickle"
    with np.load(path.with_suffix(".npz")) as stored:
        X = stored["X"]
    model = pickle.loads(path.read_bytes()).partial_fit(3 * X)
    assert_allclose(model.transform(X), scaler().fit(np.r_[X, 3 * X]).transform(X), atol=1e-12)


def test_a_huge_row_without_weight_hides_nothing():
    model = StandardScaler().fit([[1e308], [1e-20], [3e-20]], sample_weight=[0, 1, 1])
    assert_allclose([model.mean_, model.scale_], [[2e-20], [1e-20]])


def test_weights_count_one_row_at_a_time():
    X, weights = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) % 4 / 2
    model = StandardScaler()
    for row, weight in zip(X, weights, strict=True):
        model.partial_fit([row], sample_weight=[weight])
    mean = np.average(X, 0, weights)
    assert_allclose([model.mean_, model.var_], [mean, np.average((X - mean) ** 2, 0, weights)])


@pytest.mark.parametrize("row", [[1e-200, 1e-200, 1e300], [1e200, -1e200, 1e-300]])
def test_a_product_is_right_though_a_part_of_it_is_out_of_range(row):
    product = PolynomialFeatures((3, 3), interaction_only=True).fit_transform([row])
    assert_allclose(product, [[1, row[0] * (row[1] * row[2])]])
