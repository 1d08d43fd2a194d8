import numpy as np
import pytest

from brisklearn import decomposition
from brisklearn.dask import PCA
from on_dask.layouts import LAYOUTS, blobs, da, uneven

ATTRIBUTES = [
    "mean_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
    "components_",
]


def assert_matches(X, layout=uneven, **params):
    model, expected = PCA(**params).fit(layout(X)), decomposition.PCA(**params).fit(X)
    for name in ATTRIBUTES:
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), 1e-9, 1e-11, name)
    return model, expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("solver", ["auto", "full"])
@pytest.mark.parametrize("n_components", [None, 2, 0.9])
def test_same_as_one_machine(layout, solver, n_components):
    assert_matches(blobs(), layout, n_components=n_components, svd_solver=solver)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_methods_are_lazy_and_agree(layout):
    X = blobs()
    model, expected = assert_matches(X, layout, n_components=3, whiten=True)
    positions = model.set_output(transform="pandas").fit_transform(layout(X))
    assert isinstance(positions, da.Array)
    np.testing.assert_allclose(positions.compute(), expected.transform(X), atol=1e-10)
    restored = expected.inverse_transform(expected.transform(X))
    np.testing.assert_allclose(model.inverse_transform(positions).compute(), restored)
    np.testing.assert_allclose(model.score_samples(layout(X)).compute(), expected.score_samples(X))
    assert model.score(layout(X)) == pytest.approx(expected.score(X))


@pytest.mark.parametrize("solver", ["auto", "full"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1.7e9, np.float64)])
def test_offsets_cost_no_digits(solver, offset, dtype):
    X = (np.tile(np.eye(2), (20, 1)) + offset).astype(dtype)
    model = PCA(svd_solver=solver).fit(uneven(X))
    np.testing.assert_allclose(model.explained_variance_, [20 / 39, 0], rtol=1e-12)
    assert model.transform(uneven(X)).dtype == dtype


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_constant_and_repeated_columns_have_no_variance(solver):
    X = blobs(d=2)
    X = np.column_stack([X, np.full(len(X), 14.62), X[:, 0]])
    model = PCA(svd_solver=solver).fit(uneven(X))
    assert (model.explained_variance_ > 0).tolist() == [True, True, False, False]


def test_full_resolves_nearly_equal_columns():
    X = blobs(d=2) @ [[1, 1], [0, 1e-10]]
    sizes = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    np.testing.assert_allclose(PCA(svd_solver="full").fit(uneven(X)).singular_values_, sizes, 1e-4)


@pytest.mark.parametrize("n_columns", [11, 12, 30])
def test_about_as_many_columns_as_rows_or_more(n_columns):
    X = blobs(12, n_columns)
    assert_matches(X, n_components=11, svd_solver="full")
    found, expected = PCA().fit(uneven(X)), decomposition.PCA().fit(X)
    np.testing.assert_allclose(found.explained_variance_, expected.explained_variance_)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (blobs()[:1], "minimum of 2"),
        (blobs() * 1e145, "Column 0 of X holds values beyond"),
        (blobs() * 1e-170, "Column 0 of X varies by less"),
        (blobs(d=1), "n_components=2 is more"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(ValueError, match=message):
        PCA(2).fit(uneven(X))
