from fractions import Fraction
from statistics import mean, pvariance

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as peer
from threadpoolctl import threadpool_limits

from allocations import traced_memory
from brisklearn.preprocessing import MinMaxScaler, StandardScaler

SCALERS = [StandardScaler, MinMaxScaler]


def sample(seed, n_rows, n_columns, gaps=False):
    rng = np.random.default_rng(seed)
    X = rng.normal(rng.normal(size=n_columns), rng.uniform(0.5, 3, n_columns), (n_rows, n_columns))
    if gaps:
        X[2:][rng.random(X[2:].shape) < 0.2] = np.nan
    return X


shapes = st.sampled_from([(2, 1), (7, 3), (6001, 3), (45, 1000), (3, 17000)])


@given(st.integers(0, 99), shapes, st.booleans(), st.booleans(), st.booleans(), st.booleans())
def test_standard_scaler_agrees_with_scikit_learn(seed, shape, gaps, weighted, centre, divide):
    X = sample(seed, *shape, gaps)
    weights = np.r_[1, 2, np.arange(len(X) - 2) % 4 / 3] if weighted else None
    ours = StandardScaler(with_mean=centre, with_std=divide).fit(X, sample_weight=weights)
    theirs = peer.StandardScaler(with_mean=centre, with_std=divide).fit(X, sample_weight=weights)
    # With nothing to do, scikit-learn counts rows instead of adding up their weights.
    for name in ["mean_", "var_", "scale_"] + ["n_samples_seen_"] * (centre or divide):
        if getattr(theirs, name) is None:
            assert getattr(ours, name) is None
        else:
            assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-12, atol=1e-12)
    assert_allclose(ours.transform(X), theirs.transform(X), rtol=1e-12, atol=1e-12)
    assert_allclose(ours.inverse_transform(ours.transform(X)), X, atol=1e-12)


@given(st.integers(0, 99), shapes, st.booleans(), st.sampled_from([(0, 1), (-2, 5)]), st.booleans())
def test_min_max_scaler_agrees_with_scikit_learn(seed, shape, gaps, ends, clip):
    X = sample(seed, *shape, gaps)
    ours, theirs = MinMaxScaler(ends, clip=clip).fit(X), peer.MinMaxScaler(ends, clip=clip).fit(X)
    for name in ("data_min_", "data_max_", "data_range_", "scale_", "min_", "n_samples_seen_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-12, atol=1e-12)
    assert_allclose(ours.transform(2 * X), theirs.transform(2 * X), rtol=1e-12, atol=1e-12)
    assert_allclose(ours.inverse_transform(ours.transform(X)), X, atol=1e-12)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_column_becomes_exactly_zero(scaler, dtype):
    X = np.full((1000, 3), 14.62, dtype)
    X[::2, 1] = np.nan
    X[np.arange(1000) != 500, 2] = np.nan
    scaled = scaler().fit_transform(X)
    assert scaled.dtype == dtype
    assert_array_equal(scaled, X * 0)


def test_column_that_is_constant_where_it_has_weight():
    X = np.array([[5.0]] * 70 + [[14.62]] * 30)
    scaler = StandardScaler().fit(X, sample_weight=[0] * 70 + [0.1] * 30)
    assert (scaler.mean_[0], scaler.var_[0], scaler.scale_[0]) == (14.62, 0, 1)


@pytest.mark.parametrize("scaler", SCALERS)
def test_rounding_noise_is_not_blown_up(scaler):
    assert np.abs(scaler().fit_transform([[0.1 + 0.2], [0.3]])).max() < 1e-15


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("factor", [1e-12, 1e-20, 1e-200, 1e200])
def test_the_unit_of_a_column_does_not_matter(scaler, factor):
    X = sample(0, 1000, 2, gaps=True)
    assert_allclose(scaler().fit_transform(X * [factor, 1]), scaler().fit_transform(X), atol=1e-13)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize(("offset", "dtype"), [(1.7e9, np.float64), (1e7, np.float32)])
def test_an_offset_does_not_matter(scaler, offset, dtype):
    steps = np.array([[0.0], [1], [1], [4], [9], [2], [3]])
    scaled = scaler().fit_transform((offset + steps).astype(dtype))
    assert_allclose(scaled, scaler().fit_transform(steps), atol=2e-7)


def test_variance_is_right_when_the_weight_lies_far_from_most_rows():
    X = np.r_[np.zeros(100), 1e9 + np.arange(5)][:, None]
    weights = np.r_[np.full(100, 1e-30), np.ones(5)]
    assert StandardScaler().fit(X, sample_weight=weights).var_[0] == pytest.approx(2, rel=1e-9)


def test_moments_equal_exact_arithmetic():
    column = 1.7e9 + sample(1, 500, 1)
    scaler = StandardScaler().fit(column)
    exact = [Fraction(value) for value in column[:, 0]]
    assert scaler.mean_[0] == float(mean(exact))
    assert scaler.var_[0] == pytest.approx(float(pvariance(exact)), rel=1e-14)


def test_float32_counts_past_two_to_the_24():
    X = np.ones((2**24 + 1000, 1), np.float32)
    X[::4] = 0
    scaler = StandardScaler().fit(X)
    assert (scaler.n_samples_seen_, scaler.mean_[0]) == (len(X), 0.75)
    assert scaler.var_[0] == pytest.approx(0.1875, rel=1e-15)


@pytest.mark.parametrize("scaler", SCALERS)
def test_partial_fits_equal_one_fit(scaler):
    X = np.c_[sample(2, 90, 3, gaps=True), np.full(90, 14.62)]
    X[:30, 0] = X[60:, 1] = np.nan
    pieces = scaler()
    for piece in np.split(X, [1, 30, 60]):
        pieces.partial_fit(piece)
    whole = scaler().fit(X)
    assert_allclose(pieces.transform(X), whole.transform(X), atol=1e-13)
    assert_array_equal(pieces.n_samples_seen_, whole.n_samples_seen_)
    assert not pieces.transform(X)[:, 3].any()


@pytest.mark.parametrize("scaler", SCALERS)
def test_every_container_gives_the_same_bits(scaler):
    X = np.random.default_rng(0).integers(0, 256, (9000, 4), dtype=np.uint8)
    expected = scaler().fit_transform(X.astype(float))
    for other in (X, np.asfortranarray(X), X.tolist(), pd.DataFrame(X)):
        assert_array_equal(scaler().fit_transform(other), expected)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_fit_needs_no_copy_of_the_input(scaler, dtype):
    X = np.ones((100_000, 50), dtype)
    scaler().fit(X)
    with traced_memory() as memory:
        scaler().fit(X)
    assert memory.peak < 1e6


def test_refusals():
    with pytest.raises(ValueError, match="feature_range must go from low to high"):
        MinMaxScaler((1, 1)).fit([[0.0]])
    with pytest.raises(ValueError, match="infinity in column 1"):
        StandardScaler().fit([[np.nan, np.inf]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("dtype", [int, float])
def test_only_the_way_forward_misses_the_names_of_fit(scaler, dtype):
    table = pd.DataFrame({"a": [0, 2], "b": [4, 8]}, dtype=dtype)
    model = scaler().fit(table)
    assert_allclose(model.inverse_transform(model.transform(table).astype(dtype)), table)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.transform(table.to_numpy())


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("shape", [(300_000, 4), (1100, 1000)], ids=["tall", "wide"])
def test_threads_change_no_bit(scaler, shape):
    X = np.random.default_rng(0).random(shape)
    with threadpool_limits(1):
        expected = scaler().fit_transform(X)
    assert_array_equal(scaler().fit_transform(X), expected)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "u8"])
def test_integers_are_read_in_any_type_and_layout(scaler, dtype):
    X = np.random.default_rng(0).integers(0, 100, (70, 990)).astype(dtype)
    for view in X, X[::-2, ::3], X[:, 5:6], np.broadcast_to(X[0], (3, 990)):
        assert_array_equal(scaler().fit_transform(view), scaler().fit_transform(view.astype(float)))
