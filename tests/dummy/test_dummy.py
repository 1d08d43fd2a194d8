import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import dummy as theirs

from allocations import traced_memory
from brisklearn.dummy import DummyClassifier, DummyRegressor

SEEDS = st.integers(0, 2**32 - 1)


def weights_for(rng, n_rows):
    weights = rng.integers(0, 4, n_rows) + (np.arange(n_rows) == 0)
    return weights if rng.random() < 0.5 else None


@given(SEEDS, st.sampled_from(["prior", "most_frequent", "stratified", "uniform", "constant"]))
def test_classifier_agrees_with_sklearn(seed, strategy):
    rng = np.random.default_rng(seed)
    y = rng.choice(["ant", "bee", "cicada"], rng.integers(1, 20))
    X, weights = np.zeros((len(y), 1)), weights_for(rng, len(y))
    options = {"strategy": strategy, "random_state": seed, "constant": str(y[-1])}
    ours = DummyClassifier(**options).fit(X, y, weights)
    peer = theirs.DummyClassifier(**options).fit(X, y, weights)
    assert_array_equal(ours.predict(X), peer.predict(X))
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), rtol=1e-12)
    assert_allclose(np.exp(ours.predict_log_proba(X)), peer.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize("strategy", ["mean", "median", "quantile", "constant"])
@given(SEEDS, st.sampled_from([(), (1,), (3,)]), st.sampled_from([0, 0.25, 0.5, 0.9, 1]))
def test_regressor_agrees_with_sklearn(strategy, seed, outputs, quantile):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 30, (rng.integers(1, 12), *outputs))
    X, weights = np.zeros((len(y), 1)), weights_for(rng, len(y))
    options = {"strategy": strategy, "quantile": quantile, "constant": y[-1]}
    actual = DummyRegressor(**options).fit(X, y, weights).predict(X)
    expected = theirs.DummyRegressor(**options).fit(X, y, weights).predict(X)
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=1e-12)


@pytest.mark.parametrize(
    "X", [["a", "b", "c"], pd.DataFrame({"word": ["a", None, "c"]}), sparse.eye_array(3)]
)
def test_only_the_length_of_the_input_matters(X):
    assert DummyClassifier().fit(X, [1, 1, 0]).predict(X).tolist() == [1, 1, 1]
    assert DummyRegressor().fit(None, [1, 2, 6]).predict(X).tolist() == [3, 3, 3]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DummyClassifier(strategy="constant", constant="1"), "one of the classes, 0, 1"),
        (DummyClassifier(strategy="mean"), "strategy"),
        (DummyRegressor(strategy="constant"), "constant must hold 1"),
        (DummyRegressor(strategy="constant", constant=np.nan), "NaN"),
        (DummyRegressor(strategy="quantile"), "quantile must be a number"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_the_largest_targets_do_not_overflow(strategy):
    model = DummyRegressor(strategy=strategy)
    assert model.fit(None, [1.7e308, 1.5e308]).constant_ == pytest.approx(1.6e308)
    assert model.fit(None, [-1.7e308, 1.7e308]).constant_ == 0
    assert model.fit(None, [1e-200] * 2, [1e-200] * 2).constant_ == 1e-200


def test_stratified_draws_hold_no_table_of_rows_by_classes():
    model = DummyClassifier(strategy="stratified", random_state=0).fit(None, np.arange(3000) // 3)
    with traced_memory() as memory:
        drawn = model.predict(np.empty((10_000, 1)))
    assert memory.peak < 2e7
    whole = np.random.RandomState(0).multinomial(1, model.class_prior_, 3000)
    assert drawn[:3000].tolist() == whole.argmax(axis=1).tolist()
