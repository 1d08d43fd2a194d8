"""The native products, positions and covariances, against NumPy, at the edges of their tiles."""

import platform

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process.kernels import Matern

from brisklearn import _core
from brisklearn._numeric.lanczos import few_eigenpairs
from brisklearn._numeric.lattice import lattice_covariance
from brisklearn.decomposition import PCA, TruncatedSVD

TOLERANCE = {"float32": 2e-6, "float64": 1e-13}


def hard_table(shape, dtype):
    """Columns in unlike units, far from zero; its centre; and what makes the units alike."""
    random = np.random.default_rng(0)
    units = 10.0 ** random.uniform(-9, 9, shape[1])
    X = ((random.standard_normal(shape) + 1e4) * units).astype(dtype)
    return X, units * (1e4 + 0.1), 1 / units


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shape", [(1, 1), (9, 3), (9001, 13), (200, 192), (3900, 193), (5, 530)])
def test_gram(shape, dtype, simd_level):
    X, centre, scale = hard_table(shape, dtype)
    weights = np.arange(1.0, len(X) + 1) % 3
    Z = (X - centre) * scale
    one, three = (_core.Design(X, centre, scale, weights, True, n).gram() for n in (1, 3))
    assert_allclose(one, (Z.T * weights) @ Z, rtol=0, atol=5 * TOLERANCE[dtype] * len(X))
    assert_array_equal(one, three)
    assert_array_equal(one, one.T)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shape", [(1, 1), (7, 2), (53, 4001), (301, 195)])
def test_row_gram(shape, dtype, simd_level):
    X, centre, scale = hard_table(shape, dtype)
    Z = (X - centre) * scale
    one, three = (_core.row_gram(_core.Design(X, centre, scale, None, True, n)) for n in (1, 3))
    assert_allclose(one, Z @ Z.T, rtol=0, atol=5 * TOLERANCE[dtype] * shape[1])
    assert_array_equal(one, three)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(
    ("shape", "count"),
    [((1, 1), 1), ((5003, 5), 2), ((101, 200), 50), ((99, 390), 390), ((9, 7), 1600)],
)
def test_positions(shape, count, dtype, simd_level):
    X, centre, scale = hard_table(shape, dtype)
    directions = np.random.default_rng(1).standard_normal((count, shape[1])) * scale
    found = _core.dense_positions(X, centre, directions, True, 3)
    assert found.dtype == dtype
    expected = (X - centre) @ directions.T
    assert_allclose(found, expected, rtol=0, atol=5 * TOLERANCE[dtype] * np.sqrt(shape[1]))
    assert_array_equal(found[-1:], _core.dense_positions(X[-1:], centre, directions, True, 1))


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, np.inf])
@pytest.mark.parametrize("shape", [(1, 1), (251, 2), (50, 195)])
def test_radial_covariances(shape, nu, simd_level):
    X, centre, scale = hard_table(shape, "float64")
    X[-1], scale = X[0], scale / np.sqrt(shape[1])
    Z, above = (X - centre) * scale, np.triu_indices(len(X), 1)
    expected, gradient = Matern(nu=nu)(Z, eval_gradient=True)
    values, slopes = _core.radial_within(nu, X, centre, scale, False, 2)
    assert_allclose(_core.unfold_pairs(values, len(X)), np.triu(expected, 1), atol=1e-14)
    assert_allclose(slopes, _core.fold_pairs(gradient[..., 0]), atol=1e-14)
    squares = ((Z[above[0]] - Z[above[1]]) ** 2).sum(axis=1)
    assert_allclose(_core.radial_within(nu, X, centre, scale, True, 1)[1] * squares, slopes)
    assert_allclose(
        _core.radial_between(nu, X[:49], X, centre, scale, 2), expected[:49], atol=1e-14
    )


@pytest.mark.parametrize("kind", [PCA, TruncatedSVD])
@pytest.mark.parametrize(("bad", "message"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_large_table_is_refused_as_a_small_one_is(kind, bad, message):
    X = np.random.default_rng(0).standard_normal((10_000, 6))
    X[:, 4] = 0  # No component gives this column any weight.
    model = kind(2).fit(X)
    with pytest.raises(ValueError, match="has 5 features"):
        model.transform(X[:, :5].copy())
    X[777, 4] = bad
    for method in (model.transform, model.fit):
        with pytest.raises(ValueError, match=rf"{message}.* in column 4 \(first at row 777\)"):
            method(X)


@pytest.mark.parametrize(("shape", "width"), [((1, 1), 1), ((3001, 203), 4), ((23, 64), 3)])
def test_products_with_a_few_rows(shape, width, simd_level):
    random = np.random.default_rng(0)
    X, block = random.standard_normal(shape), random.standard_normal((width, shape[1]))
    assert_allclose(_core.times_transpose(block, X, 2), block @ X.T, atol=1e-12)
    assert_allclose(found := _core.times_gram(block, X, 3), block @ X.T @ X, atol=1e-10)
    assert_array_equal(found, _core.times_gram(block, X, 1))


@pytest.mark.parametrize("unit", [1e-270, 1e270])
@pytest.mark.parametrize("n_copies", [1, 3, 7])
def test_few_eigenpairs_are_right_or_declined(n_copies, unit):
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((640, 640)))[0]
    values = 1 / np.arange(1.0, 641)
    values[1 : 1 + n_copies] = values[1]
    matrix = (basis * values) @ basis.T
    found = few_eigenpairs(matrix * unit, 10, 2)
    assert found is not None or n_copies == 7
    if found:
        assert_allclose(found.variances / unit, values[:10], rtol=1e-13)
        assert_allclose(found.axes @ matrix, found.axes * values[:10, np.newaxis], atol=1e-13)
        assert_allclose(found.axes @ found.axes.T, np.eye(10), atol=1e-13)


def pixels(n_rows, dtype, step=1 / 255):
    X = np.random.default_rng(0).integers(-40, 256, (n_rows, 203))
    X[:, 1], X[:, 2], X[::2, 3] = 10**6, 0, -500
    return (X * step).astype(dtype)


def by_lattice(X):
    return lattice_covariance(X, *_core.column_moments(X, None, 1), 3)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Only x86 gains.")
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("n_rows", "step"), [(1001, 1 / 255), (1002, 3e-9), (7703, 1)])
def test_the_covariance_of_small_multiples(n_rows, step, dtype, simd_level):
    X = pixels(n_rows, dtype, step)
    expected = np.cov(X.T.astype(np.float64) - X[0, :, np.newaxis])
    assert_allclose(by_lattice(X), expected, rtol=0, atol=TOLERANCE[dtype] / 5 * expected.max())


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("row", [1, 502, 1001, 1002])
@pytest.mark.parametrize("value", [7.00001, 1e-30, 700, 65536 + 100, 1e30])
def test_one_value_off_the_lattice_is_noticed(value, row, dtype, simd_level):
    X = pixels(1003, dtype, 1)
    X[row, -1] = value
    assert by_lattice(X) is None
