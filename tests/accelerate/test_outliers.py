"""Outlier detectors under the accelerator give scikit-learn's own results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

from accelerate.comparing import falling_back, natively

X = np.random.default_rng(0).normal(size=(2500, 5))
FOREST = ("IsolationForest.fit", "IsolationForest.score_samples")
TABLES = {
    "plain": X,
    "ties": X.round(),
    "gaps": np.where(X > 1, np.nan, X),
    "by columns": np.asfortranarray(X),
    "sparse": sparse.csr_matrix(X * (X > 0.5)),
    "one row": X[:1],
}
SETTINGS = [
    {},
    {"max_samples": 25, "max_features": 3, "contamination": 0.1},
    {"max_samples": 1.0, "bootstrap": True, "n_jobs": 2},
]


def assert_same_forest(ours, theirs, rows):
    assert vars(ours).keys() == vars(theirs).keys()
    assert ours.offset_ == theirs.offset_
    assert_array_equal(ours.estimators_features_, theirs.estimators_features_)
    for mine, other in zip(ours, theirs, strict=True):
        assert vars(mine).keys() == vars(other).keys()
        assert mine.get_params() == other.get_params()
        for name in ("feature", "threshold", "n_node_samples", "missing_go_to_left"):
            assert_array_equal(getattr(mine.tree_, name), getattr(other.tree_, name))
        assert_allclose(mine.tree_.value, other.tree_.value)
    with natively(FOREST[1]):
        found = ours.score_samples(rows)
    assert_array_equal(found, theirs.score_samples(rows))


@pytest.mark.filterwarnings("ignore:max_samples")
@pytest.mark.parametrize("settings", SETTINGS, ids=range(len(SETTINGS)))
@pytest.mark.parametrize("rows", TABLES.values(), ids=TABLES)
def test_the_forest_is_scikit_learns(rows, settings):
    model = IsolationForest(n_estimators=5, random_state=0, **settings)
    with natively(FOREST[0]):
        ours = clone(model).fit(rows)
    assert_same_forest(ours, model.fit(rows), rows)


def test_weights_and_a_warm_start_use_the_programs_stream():
    def fitted():
        model = IsolationForest(
            n_estimators=2, warm_start=True, random_state=np.random.RandomState(1)
        )
        model.fit(X, sample_weight=np.arange(len(X)) % 3)
        return model.set_params(n_estimators=4).fit(X)

    with natively(FOREST[0]):
        ours = fitted()
    theirs = fitted()
    assert_same_forest(ours, theirs, X)
    assert ours.random_state.rand() == theirs.random_state.rand()


def test_infinite_values_are_fitted_by_scikit_learn_and_scored_by_us():
    rows = np.where(X > 3.5, np.inf, X)
    model = IsolationForest(n_estimators=3, max_samples=20, random_state=0)
    with falling_back(FOREST[0], "infinite"):
        ours = clone(model).fit(rows)
    assert_same_forest(ours, model.fit(rows), rows)


def test_a_wide_table_is_fitted_by_scikit_learn():
    with falling_back(FOREST[0], "too many cells", force=False):
        IsolationForest(n_estimators=1).fit(np.tile(X[:300], 200))


def test_the_outlier_factor_keeps_scikit_learns_meaning_among_duplicates():
    rows = np.vstack([np.zeros((30, 5)), X])
    model = LocalOutlierFactor(novelty=True)
    with natively("LocalOutlierFactor.kneighbors"):
        ours = clone(model).fit(rows)
        found = ours.score_samples(X / 2)
    assert_allclose(ours.negative_outlier_factor_, model.fit(rows).negative_outlier_factor_)
    assert_allclose(found, model.score_samples(X / 2))
