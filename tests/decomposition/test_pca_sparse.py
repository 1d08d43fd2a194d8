"""Sparse rows must give what an SVD of the centred dense table does, by every route."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from brisklearn import _core
from brisklearn._numeric.sparse_centred import SparseCentred
from brisklearn.decomposition import PCA
from sparse_forms import sparse_forms

SHAPES = {"tall": (260, 170), "wide": (170, 260)}


def table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.05)
    X[3] = X[:, 4] = 0
    X[:, 5], X[:, 6] = 14.62, 3 + rng.random(n_rows)
    return X


@pytest.fixture(autouse=True)
def keep_small_tables_sparse(monkeypatch):
    monkeypatch.setattr("brisklearn.decomposition._mapping._FEWEST_SPARSE_CELLS", 0)


@pytest.fixture(params=["products", "iteration"])
def route(request, monkeypatch):
    steps = 10_000 if request.param == "iteration" else 0
    monkeypatch.setattr(SparseCentred, "_affordable_steps", lambda *_: steps)
    if steps:
        monkeypatch.delattr(SparseCentred, "_products")


def assert_same(X, *arguments, within=1e-9, **parameters):
    rows = sparse.csr_array(X)
    model = PCA(*arguments, **parameters).fit(rows)
    dense = PCA(*arguments, **parameters | {"svd_solver": "full"}).fit(X)
    assert_allclose(model.explained_variance_, dense.explained_variance_, within)
    assert_allclose(model.explained_variance_ratio_, dense.explained_variance_ratio_, within)
    assert_allclose(model.mean_, dense.mean_, 1e-12)
    real, axes = model.explained_variance_ > 0, model.components_
    assert_allclose(axes[real], dense.components_[real], atol=within)
    assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=within)
    expected = dense.transform(X)
    sizes = np.abs(expected).max(axis=0) + ~real
    assert_allclose(model.transform(rows) / sizes, expected / sizes, atol=1000 * within)
    return model


@pytest.mark.parametrize("wanted", [1, 11, 0.3])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_route_finds_the_dense_components(shape, wanted, route):
    X = table(*SHAPES[shape])
    rows, model = sparse.csr_array(X), assert_same(X, wanted, whiten=True)
    assert_allclose(model.score_samples(rows), PCA(wanted).fit(X).score_samples(X), 1e-10)
    for threads in 1, 3:
        assert_array_equal(PCA(wanted, n_jobs=threads).fit(rows).components_, model.components_)


@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"svd_solver": "full"}], ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_all_components(shape, options):
    X = table(*SHAPES[shape])
    model = assert_same(X, within=1e-7, **options)
    assert_allclose(model.inverse_transform(model.transform(sparse.csr_array(X))), X, atol=1e-9)
    X[:20], X[:, 10:20] = X[20:40], X[:, 20:30]
    assert_same(X, within=1e-7, **options)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1.7e9)])
@pytest.mark.parametrize("n_empty", [0, 20, 2000])
def test_an_offset_costs_no_digits(dtype, offset, n_empty):
    X = np.pad(np.tile(np.eye(2), (20, 1)) + offset, ((0, 0), (0, n_empty))).astype(dtype)
    model = PCA(1)
    positions = model.fit_transform(sparse.csr_array(X))
    assert model.explained_variance_[0] == pytest.approx(20 / 39, rel=1e-12)
    assert positions.dtype == dtype
    assert_allclose(np.abs(positions), 0.5**0.5, 4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_column_of_timestamps_beside_small_ones(shape, route):
    X = table(*SHAPES[shape])
    X[:, 0] = 1.7e9 + 1e6 * np.random.default_rng(1).random(len(X))
    model = assert_same(X, 6, within=1e-7)
    assert_allclose(model.score_samples(sparse.csr_array(X)), model.score_samples(X), 1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_more_components_than_the_rank(shape, route):
    X = table(4, SHAPES[shape][1])[np.arange(SHAPES[shape][0]) ** 2 % 7 % 4]
    X = np.tile(X[:, :40], 7)[:, : SHAPES[shape][1]] + 0.0
    X[np.arange(len(X)) % 50 == 0] += np.arange(X.shape[1]) % 3 + 1
    assert assert_same(X, 9).explained_variance_[-1] == 0


@pytest.mark.parametrize("n_copies", [1, 3], ids=["tall", "wide"])
def test_every_copy_of_a_repeated_variance_is_found(n_copies, route):
    counts = np.r_[np.full(15, 9), np.arange(400) % 2 + 1]
    scales = np.r_[np.ones(15), np.linspace(0.5, 2, 400)]
    X = np.tile(np.diag(scales).repeat(counts, axis=0), n_copies)
    expected = np.linalg.eigvalsh(np.cov(X[:, :415].T))[::-1][:20] * n_copies
    model = PCA(20).fit(sparse.csr_array(X))
    assert_allclose(model.explained_variance_, expected, 1e-10)
    assert_allclose(np.cov(model.transform(X).T), np.diag(expected), atol=1e-10)


def test_forms_and_single_rows_change_no_bit():
    X = table(60, 90)
    model = PCA(5).fit(rows := sparse.csr_array(X))
    for form in sparse_forms(X).values():
        assert_array_equal(PCA(5).fit_transform(form), model.transform(rows))
    for row in 2, 3:
        assert_array_equal(model.transform(rows[[row]]), model.transform(rows)[[row]])
    positions = model.transform(X)
    assert_allclose(
        model.inverse_transform(sparse.csr_array(positions)), model.inverse_transform(positions)
    )


def test_a_table_of_zeros_has_no_variance():
    assert not assert_same(np.zeros((9, 30)), 3).explained_variance_.any()


def test_tiny_noise_is_not_lost_in_the_density():
    X = table(80, 40)
    X[:, 10:] *= 1e-7
    model = PCA(8).fit(X)
    assert_allclose(model.score_samples(sparse.csr_array(X)), model.score_samples(X), 1e-8)


def test_memory_follows_the_entries_and_a_huge_result_is_refused():
    rows = sparse.random_array((1000, 100_000), density=1e-4, rng=0, format="csr")
    tracemalloc.start()
    PCA(2).fit(rows).score_samples(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    with pytest.raises(MemoryError, match="n_components"):
        PCA().fit(sparse.eye_array(2_000_000, format="csr"))


@pytest.mark.parametrize("shape", [(9001, 3003), (3003, 9001)], ids=["tall", "wide"])
def test_threads_change_no_bit_of_a_long_iteration(shape):
    rows = sparse.random_array(shape, density=0.004, rng=0, format="csr")
    rows.data /= np.sqrt(1 + rows.indices % 500)
    alone, shared = (PCA(12, n_jobs=threads).fit(rows) for threads in (1, 3))
    assert_array_equal(alone.components_, shared.components_)
    axes, positions = alone.components_, alone.transform(rows)
    images = (rows.T @ positions).T / (shape[0] - 1)
    assert_allclose(images / alone.explained_variance_[:, None], axes, atol=1e-10)


@pytest.mark.parametrize("width", [1, 2, 3, 7])
def test_the_native_steps_match_plain_products(width, simd_level):
    rng = np.random.default_rng(0)
    rows = sparse.random_array((400, 1031), density=0.002, rng=0, format="csr", dtype=np.float32)
    block, basis = rng.normal(size=(width, 1031)), rng.normal(size=(29, 1031))
    assert_allclose(_core.ImplicitGram(rows).multiply(block, 2), block @ rows.T @ rows, atol=1e-12)
    remainder, overlaps = _core.without_overlaps(block, basis, 2)
    assert_allclose(overlaps, basis @ block.T, atol=1e-11)
    assert_allclose(remainder, block - overlaps.T @ basis, atol=1e-10)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_huge_column_does_not_drown_the_noise_variance(shape, count, kind):
    X = table(*SHAPES[shape])
    X[:, 0] = 1.7e9 * (np.arange(len(X)) % 3 == 0)
    variances = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / (len(X) - 1)
    model = PCA(count).fit(kind(X))
    assert model.noise_variance_ == pytest.approx(variances[count:].mean(), rel=1e-5)
