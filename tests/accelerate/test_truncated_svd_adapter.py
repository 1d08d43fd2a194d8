"""TruncatedSVD's adapter gives scikit-learn's result for the same seed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from accelerate.comparing import falling_back, natively


def table(shape, dtype=np.float64):
    rng = np.random.default_rng(0)
    return (rng.poisson(0.2, shape) * rng.integers(1, 4, shape[1])).astype(dtype)


def fitted(X, **settings):
    draws = np.random.RandomState(0)
    model = TruncatedSVD(5, random_state=draws, **settings)
    positions = model.fit_transform(X)
    arrays = {name: value for name, value in vars(model).items() if name.endswith("_")}
    return {**arrays, "positions": positions, "next draw": draws.random()}


@pytest.mark.parametrize("form", [np.array, sparse.csc_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("shape", [(200, 90), (90, 200), (120, 120), (60, 8)], ids=str)
@pytest.mark.parametrize(
    ("dtype", "settings"),
    [
        (np.float64, {}),
        (np.float32, {}),
        (np.int64, {"n_iter": 0}),
        (np.float64, {"algorithm": "arpack"}),
    ],
    ids=["default", "float32", "no steps", "arpack"],
)
def test_the_result_is_scikit_learns(form, shape, dtype, settings):
    X = form(table(shape, dtype))
    with natively("TruncatedSVD.fit"):
        found = fitted(X, **settings)
    expected, margin = fitted(X, **settings), 2e-3 if dtype == np.float32 else 1e-8
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert np.asarray(found[name]).dtype == np.asarray(value).dtype, name
        assert_allclose(found[name], value, 0, margin * np.abs(value).max(), err_msg=name)


def test_after_a_fallback_the_draws_are_as_before():
    X = table((200, 90)) + 1e9
    with falling_back("TruncatedSVD.fit", "almost no variance"):
        found = fitted(X)
    assert_array_equal(found["components_"], fitted(X)["components_"])


@pytest.mark.parametrize("n_rows", [1, 200])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_transform(n_rows, dtype):
    X = sparse.csr_matrix(table((200, 90), dtype))
    model = TruncatedSVD(20, random_state=0).fit(X)
    with natively("TruncatedSVD.transform"):
        found = model.transform(X[:n_rows])
    assert found.dtype == dtype
    assert_allclose(found, model.transform(X[:n_rows]), 0, 100 * np.finfo(dtype).eps)
