"""MiniBatchKMeans against a plain loop, KMeans and scikit-learn."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import cluster as theirs

from brisklearn.cluster import KMeans, MiniBatchKMeans
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.export import to_sklearn
from linkage_oracle import blobs


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_each_centre_is_the_mean_of_all_rows_it_was_given(form, unit):
    X, weights = blobs(600, 4), np.random.default_rng(0).integers(4, size=600).astype(float)
    model = MiniBatchKMeans(4, init=X[:4], reassignment_ratio=0)
    centres, given = X[:4].copy(), np.full(600, -1)
    for batch in np.split(np.arange(600), 6):
        given[batch] = ((X[batch, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.array([np.average(X, 0, weights * (given == c)) for c in range(4)])
        model.partial_fit(form(X[batch]), sample_weight=weights[batch] * unit)
        np.testing.assert_allclose(model.cluster_centers_, centres, rtol=1e-11)
    squares = ((X[batch, None] - centres) ** 2).sum(axis=2)
    np.testing.assert_array_equal(model.labels_, squares.argmin(axis=1))
    assert model.inertia_ / unit == pytest.approx(weights[batch] @ squares.min(axis=1))
    assert model.n_steps_ == 6


def test_the_inertia_is_near_that_of_kmeans():
    X = blobs(8000, 6)
    model = MiniBatchKMeans(5, n_init=5, random_state=0).fit(X)
    assert model.inertia_ < 1.01 * KMeans(5, n_init=5, random_state=0).fit(X).inertia_
    assert model.inertia_ == -model.score(X)
    assert model.n_iter_ == np.ceil(model.n_steps_ * 1024 / 8000) < 30
    rough = MiniBatchKMeans(5, n_init=5, random_state=0, compute_labels=False).fit(X)
    assert rough.inertia_ == pytest.approx(model.inertia_, rel=0.1)
    assert not hasattr(rough, "labels_")


@pytest.mark.parametrize("change", [csr_array, lambda X: X + 1.7e9, lambda X: X * 2.0**400])
def test_the_form_of_the_rows_changes_no_label(change):
    X = (blobs(1500, 4) * 64).round() / 64
    model = MiniBatchKMeans(5, batch_size=200, random_state=0)
    np.testing.assert_array_equal(model.fit_predict(change(X)), model.fit_predict(X))


def test_rows_without_weight_draw_no_centre():
    X = np.vstack([blobs(10, 2), blobs(3000, 2) + 100])
    weights = np.arange(len(X)) < 10
    model = MiniBatchKMeans(4, batch_size=32, reassignment_ratio=0.9, random_state=0)
    assert model.fit(X, sample_weight=weights).cluster_centers_.max() < 50
    assert model.partial_fit(X, sample_weight=weights).cluster_centers_.max() < 50
    before = model.set_params(reassignment_ratio=0.5).cluster_centers_
    model.partial_fit(X, sample_weight=np.zeros(len(X)))
    np.testing.assert_array_equal(model.cluster_centers_, before)


def test_a_centre_without_rows_is_moved():
    X, start = blobs(2000, 2), [[0, 0], [1, 1], [500, 500]]
    assert MiniBatchKMeans(3, init=start, random_state=0).fit(X).cluster_centers_.max() < 50
    assert MiniBatchKMeans(3, init=start, reassignment_ratio=0).fit(X).cluster_centers_.max() == 500


def test_stopping_rules():
    def steps(**options):
        model = MiniBatchKMeans(5, batch_size=50, max_iter=20, random_state=0, **options)
        return model.fit(blobs(500, 3)).n_steps_

    assert steps(max_no_improvement=None) == 200
    assert 2 < steps(max_no_improvement=None, tol=0.003) < 200
    assert 2 == steps(max_no_improvement=0) < steps(max_no_improvement=2) < steps() < 200


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(ConvergenceWarning, match="2 distinct clusters"):
        model = MiniBatchKMeans(4, random_state=0).fit(np.repeat([[0.1], [0.7]], 5, axis=0))
    assert set(model.cluster_centers_.ravel()) == {0.1, 0.7}


def test_a_stream_goes_on_alike_after_storing_and_converting():
    first, second = np.split(blobs(400, 3), 2)
    model = MiniBatchKMeans(4, random_state=0).partial_fit(first)
    kept, stored, twin = (
        model.cluster_centers_,
        pickle.loads(pickle.dumps(model)),
        to_sklearn(model),
    )
    assert type(twin) is theirs.MiniBatchKMeans
    model.partial_fit(second)
    np.testing.assert_array_equal(kept, stored.cluster_centers_)
    np.testing.assert_array_equal(
        stored.partial_fit(second).cluster_centers_, model.cluster_centers_
    )
    np.testing.assert_allclose(twin.partial_fit(second).cluster_centers_, model.cluster_centers_)


def test_bad_input():
    with pytest.raises(ValueError, match="more than the rows"):
        MiniBatchKMeans(4).partial_fit(np.eye(3))
    with pytest.raises(ValueError, match="Rescale"):
        MiniBatchKMeans(4).fit(np.column_stack([np.ones(50), blobs(50, 1) * 1e-170]))
    model = MiniBatchKMeans(2).partial_fit(np.eye(3))
    model.cluster_centers_ = np.eye(3)
    with pytest.raises(ValueError, match="a count for each centre"):
        model.partial_fit(np.eye(3))
