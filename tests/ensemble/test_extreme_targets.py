"""Targets times a power of two give the same model, out to the ends of float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn.base import clone
from brisklearn.ensemble import BaggingRegressor, RandomForestRegressor, VotingRegressor
from brisklearn.tree import DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).uniform(size=(100, 2))
Y = 1 + X[:, 0] * X[:, 1] / 2
STUMP = DecisionTreeRegressor(max_depth=1)


@pytest.mark.parametrize("unit", [2.0**1023, 2.0**-1000])
@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(30, oob_score=True, random_state=0),
        BaggingRegressor(n_estimators=30, oob_score=True, random_state=0),
        VotingRegressor([("a", STUMP), ("b", STUMP)], weights=[1e-200, 3e-200]),
        VotingRegressor([("a", STUMP), ("b", STUMP)], weights=[1e200, 3e200]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_means_neither_overflow_nor_vanish(model, unit):
    plain, scaled = clone(model).fit(X, Y), clone(model).fit(X, Y * unit)
    assert_allclose(scaled.predict(X) / unit, plain.predict(X), rtol=1e-14)
    if hasattr(plain, "oob_score_"):
        assert scaled.oob_score_ == pytest.approx(plain.oob_score_)
    if hasattr(plain, "predict_interval"):
        assert_allclose(np.divide(scaled.predict_interval(X), unit), plain.predict_interval(X))


def test_pruning_is_the_same_where_the_variance_overflows():
    plain = DecisionTreeRegressor(ccp_alpha=2.0**-14, random_state=0).fit(X, Y)
    scaled = DecisionTreeRegressor(ccp_alpha=2.0**1022, random_state=0).fit(X, Y * 2.0**518)
    assert np.isinf(scaled.tree_.impurity[0])
    assert 3 < plain.get_n_leaves() < 50
    assert_array_equal(scaled.tree_.threshold, plain.tree_.threshold)
