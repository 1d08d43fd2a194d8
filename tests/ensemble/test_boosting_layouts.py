"""However columns are stored, shared or searched, the model is the same."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_matrix, csr_array
from sklearn.ensemble import HistGradientBoostingRegressor as PeerRegressor

from brisklearn import _core, clone
from brisklearn._runtime.prepared import Preparations, sharing_work
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor


def mostly_zeros(n_rows=1500, n_columns=120):
    """Columns from full to empty, some with gaps, and one that is nearly all ones."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X *= rng.random(X.shape) < 1.5 / np.arange(1, n_columns + 1)
    X[:, 5], X[:, -1] = rng.random(n_rows) < 0.95, 0
    y = X[:, :40] @ np.sqrt(np.arange(40)) + 0.3 * rng.normal(size=n_rows)
    X[:, ::7][rng.random(X[:, ::7].shape) < 0.02] = np.nan
    return X, y


X, Y = mostly_zeros()
WEIGHTS = np.random.default_rng(1).uniform(0.1, 3, len(Y))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(max_bins=20, min_samples_leaf=5), Y),
        (Regressor("quantile", quantile=0.9, subsample=0.6, max_features=0.5), Y),
        (Classifier(early_stopping=True), np.digitize(Y, [3, 6])),
        (Classifier(early_stopping=True, scoring="roc_auc", categorical_features=[5]), Y > 2),
    ],
    ids=["squared", "drawn", "three_classes", "categories"],
)
def test_sparse_rows_give_the_dense_model(model, y, weights):
    dense = clone(model).set_params(max_iter=5, random_state=0).fit(X, y, weights)
    sparse = clone(dense).fit(csc_matrix(X), y, weights)
    method = "predict_proba" if hasattr(dense, "classes_") else "predict"
    assert_array_equal(getattr(sparse, method)(X), getattr(dense, method)(csr_array(X)))
    assert_array_equal(sparse.validation_score_, dense.validation_score_)


def test_columns_that_list_their_rows_match_scikit_learn(simd_level):
    rows, settings = X.round(1), {"max_iter": 4, "min_samples_leaf": 8}
    found, expected = (k(**settings).fit(rows, Y).predict(rows) for k in (Regressor, PeerRegressor))
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("l2", [0, 30])
@pytest.mark.parametrize("seed", range(4))
def test_no_column_is_passed_over_for_its_ceiling(seed, l2, simd_level):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, rng.integers(2, 60, 70), (200, 70)).astype(float)
    rows[rng.random(rows.shape) < 0.05] = np.nan
    y, weights = rng.standard_t(2, 200), np.exp(3 * seed * rng.normal(size=200))
    settings = {"max_iter": 1, "learning_rate": 1, "max_leaf_nodes": 2, "min_samples_leaf": 7}
    model = Regressor(l2_regularization=l2, **settings).fit(rows, y, weights)
    pulls = weights * (y - model._baseline)

    def gain(left):
        sides = left, ~left
        is_allowed = np.minimum(*(side.sum(axis=0) for side in sides)) >= 7
        return is_allowed * sum((pulls @ s) ** 2 / (weights @ s + l2 + 1e-300) for s in sides)

    cuts = [(rows <= t) | (np.isnan(rows) & gaps) for t in range(60) for gaps in (False, True)]
    predictions = model.predict(rows)
    found = gain(predictions == predictions[0])
    assert found == pytest.approx(max(gain(cut).max() for cut in cuts), rel=1e-6)


def test_a_table_too_wide_to_keep_histograms_has_its_leaves_means():
    rows = np.random.default_rng(0).normal(size=(260, 6200)).astype(np.float32)
    y = rows[:, 0] + 2.0 * (rows[:, -1] > 0)
    model = Regressor(max_iter=1, learning_rate=1, max_leaf_nodes=4).fit(rows, y)
    assert set(model._trees[0].feature) == {-2, 0, 6199}
    values, leaves = np.unique(model.predict(rows), return_inverse=True)
    assert_allclose(values, np.bincount(leaves, y) / np.bincount(leaves), atol=1e-6)


def test_candidates_share_bins_only_where_they_are_the_same(monkeypatch):
    rows, y, made = X[:, :6].copy(), Y > 2, []
    bins = _core.BoostingBins
    monkeypatch.setattr(_core, "BoostingBins", lambda *given: made.append(1) or bins(*given))
    stopping = {"early_stopping": True, "random_state": 0}
    changes = [
        ({}, 1),
        ({"min_samples_leaf": 100, "learning_rate": 1, "subsample": 0.5, "random_state": 3}, 0),
        ({"max_bins": 9}, 1),
        ({"categorical_features": [5]}, 1),
        ({"class_weight": {False: 9}}, 1),
        (stopping, 1),
        (stopping | {"max_depth": 2}, 0),
        (stopping | {"random_state": 1}, 1),
    ]
    shared = Preparations(rows)
    for change, n_made in changes:
        expected = Classifier(max_iter=2, **change).fit(rows, y).predict_proba(rows)
        made.clear()
        with sharing_work(shared):
            model = Classifier(max_iter=2, **change).fit(rows, y)
        assert len(made) == n_made, change
        assert_array_equal(model.predict_proba(rows), expected)
    with sharing_work(shared):
        Classifier(max_iter=1, early_stopping=True).fit(rows, y)
    assert len(shared.done) == 6
