import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from accelerate.comparing import falling_back, natively

X = np.random.default_rng(0).normal(size=(1500, 4)) * [1, 2, 3, 4] + 100
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(X)) * (1 + 9 * (X[:, 3] > 104))


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_clusters": 1},
        {"n_clusters": 25, "n_init": 3},
        {"init": "random", "n_init": 2},
        {"init": X[:8].tolist()},
        {"tol": 0},
        {"tol": 0.02},
        {"max_iter": 2},
        {"algorithm": "elkan", "copy_x": False},
    ],
)
def test_fit_finds_the_same_clusters_with_the_same_draws(options, weights):
    plain, model = (KMeans(**options, random_state=np.random.RandomState(3)) for _ in range(2))
    plain.fit(X.copy(), sample_weight=weights)
    with natively("KMeans.fit"):
        model.fit(X, sample_weight=weights)
    assert vars(model).keys() == vars(plain).keys()
    for name, value in vars(plain).items():
        assert type(vars(model)[name]) is type(value), name
    assert_array_equal(model.labels_, plain.labels_, strict=True)
    assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert_allclose([model.inertia_, model._tol], [plain.inertia_, plain._tol])
    assert model.n_iter_ == plain.n_iter_
    assert model.random_state.rand() == plain.random_state.rand()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, int])
def test_answers(dtype):
    frame = pd.DataFrame((X - 100).astype(dtype), columns=list("abcd"))
    with natively("KMeans.fit"):
        model = KMeans(random_state=0).fit(frame)

    def answers():
        return model.predict(frame), model.transform(frame), model.score(frame, None, WEIGHTS)

    expected = answers()
    with natively("KMeans.predict", "KMeans.transform", "KMeans.score"):
        found = answers()
        assert_array_equal(found[0], model.labels_)
        model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
        assert_array_equal(model.predict(frame), 7 - model.labels_)
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, strict=True)


def test_too_few_distinct_rows_warn_in_the_same_words():
    rows = np.repeat(X[:2], 5, axis=0)
    with pytest.warns(ConvergenceWarning) as expected:
        KMeans(3).fit(rows)
    with natively("KMeans.fit"), pytest.warns(ConvergenceWarning) as caught:
        assert KMeans(3).fit(rows).inertia_ == 0
    assert [(str(w.message), w.filename) for w in caught] == [
        (str(w.message), w.filename) for w in expected
    ]


def test_a_mixture_starts_from_the_same_clusters():
    plain = BayesianGaussianMixture(n_components=3, random_state=0).fit(X)
    with natively("KMeans.fit", force=False):
        assert_allclose(clone(plain).fit(X).means_, plain.means_)


@pytest.mark.parametrize(
    ("options", "rows", "reason"),
    [
        ({"algorithm": "elkan"}, csr_array(X), "sparse"),
        ({"verbose": 1}, X, "verbose"),
        ({"init": lambda X, k, random_state: X[:k]}, X, "function"),
        ({"init": X[:3] + np.array([[0], [500], [900]])}, X, "nearest to no row"),
        ({"init": [[99], [100], [101]]}, X[:, :1].round(1), "single column"),
        ({}, X * 1e-120, "tiny"),
    ],
)
def test_fallbacks(options, rows, reason):
    plain = KMeans(3, n_init=1, random_state=0, **options).fit(rows)
    with falling_back("KMeans.fit", reason):
        assert_array_equal(clone(plain).fit_predict(rows), plain.labels_)
