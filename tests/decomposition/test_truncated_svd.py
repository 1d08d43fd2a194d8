"""TruncatedSVD against LAPACK's SVD, and against the accuracy of scikit-learn's default."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition as theirs

from brisklearn import _core
from brisklearn.decomposition import TruncatedSVD

each_form = pytest.mark.parametrize("form", [np.array, sparse.csr_array], ids=["dense", "sparse"])
each_algorithm = pytest.mark.parametrize("algorithm", ["randomized", "arpack"])
each_orientation = pytest.mark.parametrize("is_wide", [False, True], ids=["tall", "wide"])


def words(shape, is_wide=False):
    """Mostly zeros, in columns of falling frequency."""
    rng = np.random.default_rng(0)
    X = rng.random(shape) * (rng.random(shape) < 0.5 / np.sqrt(1 + np.arange(shape[1])))
    X[3], X[:, 5] = 0, 0
    return X.T.copy() if is_wide else X


def assert_orthonormal(axes):
    assert_allclose(axes @ axes.T, np.eye(len(axes)), 0, 1e-9)


@each_form
@each_orientation
@pytest.mark.parametrize("shape", [(40, 9), (900, 60), (400, 350)], ids=str)
def test_arpack_is_the_svd(form, is_wide, shape):
    X = words(shape, is_wide)
    model = TruncatedSVD(7, algorithm="arpack")
    positions = model.fit_transform(form(X))
    _, sizes, axes = np.linalg.svd(X, full_matrices=False)
    axes = axes[:7] * np.sign(axes[np.arange(7), np.abs(axes[:7]).argmax(axis=1)])[:, None]
    assert_allclose(model.singular_values_, sizes[:7], 1e-12)
    assert_allclose(model.components_, axes, 0, 1e-9)
    assert_allclose(positions, X @ axes.T, 0, 1e-8)
    assert_allclose(model.explained_variance_, positions.var(axis=0))
    assert_allclose(model.explained_variance_ratio_, positions.var(axis=0) / X.var(axis=0).sum())
    assert_allclose(model.inverse_transform(positions), positions @ model.components_, 0, 1e-12)


def test_arpack_iterates_on_a_large_dense_table(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 520)) + rng.normal(size=(500, 520)) + 1
    monkeypatch.delattr("brisklearn._numeric.singular._by_gram")
    model = TruncatedSVD(3, algorithm="arpack").fit(X)
    assert_allclose(model.singular_values_, np.linalg.svd(X, compute_uv=False)[:3], 1e-12)


@each_form
@each_orientation
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_default_captures_more_than_scikit_learns(form, is_wide, dtype):
    X = form(words((900, 700), is_wide).astype(dtype))
    model, peer = (kind(10, random_state=0) for kind in (TruncatedSVD, theirs.TruncatedSVD))
    positions = model.fit_transform(X)
    assert model.explained_variance_ratio_.sum() > peer.fit(X).explained_variance_ratio_.sum()
    assert_orthonormal(model.components_)
    assert positions.dtype == dtype
    assert_allclose(np.linalg.norm(positions, axis=0), model.singular_values_, 0.01)
    assert_array_equal(model.transform(X), positions)
    assert_array_equal(model.transform(X[4:6]), positions[4:6])


@each_form
@each_orientation
def test_threads_change_no_bit(form, is_wide):
    X = form(words((900, 700), is_wide))
    one, many = (TruncatedSVD(10, random_state=1, n_jobs=n).fit_transform(X) for n in (1, 5))
    assert_array_equal(one, many)


@each_form
@each_algorithm
@each_orientation
@pytest.mark.parametrize("shape", [(300, 30), (320, 300)], ids=str)
def test_a_column_of_timestamps_hides_no_other_component(form, algorithm, is_wide, shape):
    X = words(shape)
    X[:, :3] *= [1, 100, 30]
    X[:, 0] += 1.7e9
    X = X.T.copy() if is_wide else X
    model = TruncatedSVD(3, algorithm=algorithm, random_state=0).fit(form(X))
    assert_allclose(model.singular_values_, np.linalg.svd(X, compute_uv=False)[:3], 1e-6)
    assert_orthonormal(model.components_)


@each_form
@each_algorithm
@pytest.mark.parametrize("size", [1e-300, 1e-9, 1e150])
def test_units_change_nothing(form, algorithm, size):
    X = words((320, 300))
    plain, scaled = (
        TruncatedSVD(algorithm=algorithm, random_state=0).fit(form(each)) for each in (X, size * X)
    )
    assert_allclose(scaled.components_, plain.components_, 0, 1e-9)
    assert_allclose(scaled.singular_values_ / size, plain.singular_values_)
    assert_allclose(scaled.explained_variance_ratio_, plain.explained_variance_ratio_)


@each_form
@each_algorithm
@each_orientation
@pytest.mark.parametrize("rank", [0, 1, 4, 9])
def test_components_beyond_the_rank_are_orthonormal_and_empty(form, algorithm, is_wide, rank):
    X = np.zeros((500, 420))
    X[: 50 * rank] = np.repeat(words((20, 420))[10 : 10 + rank], 50, axis=0)
    X = X.T.copy() if is_wide else X
    model = TruncatedSVD(6, algorithm=algorithm, random_state=0).fit(form(X))
    sizes = np.linalg.svd(words((20, 420))[10 : 10 + rank], compute_uv=False) * np.sqrt(50)
    assert_allclose(model.singular_values_, np.pad(sizes, (0, 6))[:6], 1e-9, 1e-9)
    assert_orthonormal(model.components_)
    assert np.isfinite(model.explained_variance_ratio_).all()


@pytest.mark.parametrize("first", [2, 100, 1e6])
def test_steps_in_float32_cost_no_accuracy_and_depend_on_no_thread(first):
    sizes = np.r_[first, np.linspace(1.9, 1, 29), np.linspace(0.2, 0, 2970)]
    X = sparse.diags_array(sizes * 1e8 / first).tocsr()
    one, many = (TruncatedSVD(30, random_state=0, n_jobs=n).fit(X) for n in (1, 3))
    assert_allclose(one.singular_values_, X.data[:30], 1e-9)
    assert_orthonormal(one.components_)
    assert_array_equal(one.components_, many.components_)


@each_algorithm
def test_every_copy_of_a_singular_value_is_found(algorithm):
    X = sparse.diags_array(np.r_[np.full(6, 9.0), np.linspace(1, 0, 994)]).tocsr()
    assert_allclose(TruncatedSVD(6, algorithm=algorithm, random_state=0).fit(X).singular_values_, 9)


@each_form
@pytest.mark.parametrize("n_columns", [5, 30_000])
def test_few_rows_give_one_component_each(form, n_columns):
    X = np.zeros((1, n_columns))
    X[0, :2] = 3, 4
    model = TruncatedSVD(3)
    assert_allclose(model.fit_transform(form(X)), [[5]])
    assert model.get_feature_names_out().tolist() == ["truncatedsvd0"]


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="Use at most 3"):
        TruncatedSVD(4).fit(np.eye(5, 3))
    with pytest.raises(ValueError, match="Rescale"):
        TruncatedSVD().fit(1.7e308 * np.eye(3))
    with pytest.raises(ValueError, match="each of the 2 components"):
        TruncatedSVD().fit(np.eye(3)).inverse_transform(np.eye(3))


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("width", [1, 8, 21, 45])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_panel_products_are_scipys(width, dtype):
    X = sparse.csr_array(words((300, 70)).astype(dtype))
    block = np.random.default_rng(0).normal(size=(70, width))
    expected = X.T @ (X @ block) - 0.3 * block
    assert_allclose(_core.shifted_gram_times(X, block, 0.3, 2), expected, 0, 1e-12)
    rough = _core.shifted_gram_times(X, block.astype(np.float32), 0.3, 1)
    assert_allclose(rough, expected, 0, 1e-4)
    for rows in (X, X[2:5], X[3:4]):
        assert_allclose(_core.sparse_positions(rows, block.T, False, 2), rows @ block, 0, 1e-13)
