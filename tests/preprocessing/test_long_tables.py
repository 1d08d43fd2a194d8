"""The paths that only tables of some length take."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as theirs

from brisklearn import _core
from brisklearn._input.frames import take_rows
from brisklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PolynomialFeatures


@pytest.mark.parametrize("values", [[-0.0, 0.0, 0.5, 1e300, np.nan], [2**62, -7, 2**62 + 1]])
def test_repeated_numbers_are_encoded_as_by_scikit_learn(values):
    X = np.random.default_rng(0).choice(np.array(values), (3000, 2))
    ours, peer = (make(min_frequency=700).fit(X) for make in (OneHotEncoder, theirs.OneHotEncoder))
    assert_array_equal(ours.categories_[0], peer.categories_[0])
    assert_array_equal(ours.transform(X).toarray(), peer.transform(X).toarray())


def test_an_unseen_number_among_repeated_ones_is_named():
    X = np.tile([[0.5], [1.5]], (1000, 1))
    encoder = OrdinalEncoder().fit(X)
    X[1234] = 2.5
    with pytest.raises(ValueError, match=r"unknown categories \[2.5\]"):
        encoder.transform(X)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("dtype", "large"), [(np.float32, 1e25), (np.float64, 1e200)])
def test_polynomial_terms_of_extreme_rows_among_ordinary_ones(order, dtype, large):
    X = np.random.default_rng(0).normal(size=(100, 4)).astype(dtype)
    X[::7] = [1 / large, 1 / large, large, 0]
    found = PolynomialFeatures((3, 3), interaction_only=True, order=order).fit_transform(X)
    exact = [
        [1, *(float(math.prod(map(Fraction, three))) for three in itertools.combinations(row, 3))]
        for row in X.tolist()
    ]
    assert (found.dtype, found.flags[order]) == (dtype, True)
    assert_allclose(found, exact, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["?", "i2", ">f4", "f8"])
def test_rows_of_a_large_array_are_those_of_numpy(dtype):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(50_000, 23)).astype(dtype)
    for rows in (rng.permutation(len(X))[:9000], np.array([-1, 3]), X[:, 0] > 0):
        assert_array_equal(take_rows(X, rows), X[rows], strict=True)
    with pytest.raises(IndexError):
        take_rows(X, np.array([0, len(X)]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("odd", [-9, np.inf, np.nan])
def test_the_door_sees_a_value_at_every_position(simd_level, dtype, odd):
    for position in range(150):
        X = np.ones((1, 150), dtype)
        X[0, position] = odd
        assert_array_equal(_core.largest_magnitude(X, 1), abs(odd))
