"""Sparse rows give the centres and labels of dense rows, bit for bit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from brisklearn.cluster import KMeans
from brisklearn.exceptions import ConvergenceWarning
from sparse_forms import sparse_forms
from sparse_rows import KINDS, words

X, Q = words(1600), words(50, seed=1)
WEIGHTS = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) % 5 > 0)


def fitted_alike(rows, weights=None, **options):
    dense, sparse = (
        KMeans(**{"random_state": 0} | options).fit(each, sample_weight=weights)
        for each in (rows, csr_array(rows))
    )
    assert_array_equal(sparse.cluster_centers_, dense.cluster_centers_)
    assert_array_equal(sparse.labels_, dense.labels_)
    assert sparse.n_iter_ == dense.n_iter_
    assert_allclose(sparse.inertia_, dense.inertia_, rtol=1e-12)
    return sparse


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("k", [1, 6, 25])
@pytest.mark.parametrize("kind", KINDS)
def test_fits_and_answers_as_on_dense_rows(kind, k, weights):
    model = fitted_alike(KINDS[kind](X), weights, n_clusters=k)
    queries = KINDS[kind](Q)
    assert_array_equal(model.predict(csr_array(queries)), model.predict(queries))
    assert_allclose(model.transform(csr_array(queries)), model.transform(queries), rtol=1e-12)
    assert_allclose(model.score(csr_array(queries)), model.score(queries), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-140, 1e149])
def test_extreme_units(scale):
    fitted_alike(X[:300] * scale)


def test_random_starts_and_cosine():
    fitted_alike(X[10:400], init="random", n_init=3)
    model = fitted_alike(3 * X[10:400], metric="cosine")
    assert_allclose(model.transform(csr_array(Q[10:])), model.transform(Q[10:]), rtol=1e-12)
    with pytest.raises(ValueError, match="Row 9 of X is all zeros"):
        model.predict(csr_array(Q))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kind", KINDS)
def test_empty_clusters_take_the_same_rows(kind, weights):
    rows = KINDS[kind](X)
    fitted_alike(rows, weights, n_clusters=7, init=csr_array(rows[[1, 1, 1, 1, 2, 2, 2]]))


@pytest.mark.parametrize("rows", [np.tile(X[:3], (9, 1)), 0 * X[:9]], ids=["repeated", "zeros"])
def test_too_few_distinct_rows(rows):
    with pytest.warns(ConvergenceWarning):
        model = fitted_alike(rows, n_clusters=5)
    assert model.inertia_ == 0
    assert not model.transform(csr_array(rows)).min(axis=1).any()


def test_every_form_and_any_threads():
    expected = KMeans(random_state=0, n_jobs=1).fit(csr_array(X))
    for form in sparse_forms(X).values():
        model = KMeans(random_state=0, n_jobs=3).fit(form)
        assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
        assert model.inertia_ == expected.inertia_
