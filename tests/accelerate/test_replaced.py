"""Mocks and wrappers of an estimator's methods act as they do without the accelerator."""

import functools
from importlib import import_module
from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.ensemble._forest import BaseForest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._base import LinearClassifierMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neighbors._base import KNeighborsMixin
from sklearn.preprocessing import RobustScaler

import brisklearn
from brisklearn._accelerate.coverage import all_targets
from brisklearn._accelerate.replaced import has_replaced_method

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] > 0
FOREST = RandomForestClassifier(3, random_state=0)
REPLACED = "the program has replaced one of its methods"


def use(model):
    model = clone(model).fit(X, Y)
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


def reasons(acceleration):
    return {each.reason for each in acceleration.report().fallbacks}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "holder", "name"),
    [
        (FOREST, RandomForestClassifier, "fit"),
        (FOREST, BaseForest, "fit"),
        (FOREST, BaseForest, "_validate_X_predict"),
        (AdaBoostClassifier(n_estimators=2), AdaBoostClassifier, "fit"),
        (SimpleImputer(), SimpleImputer, "fit"),
        (RobustScaler(), RobustScaler, "fit"),
        (LogisticRegression(), LogisticRegression, "decision_function"),
        (LogisticRegression(), LinearClassifierMixin, "decision_function"),
        (KNeighborsClassifier(), KNeighborsMixin, "kneighbors"),
    ],
)
def test_a_spy_sees_its_one_call_and_the_speed_returns_after_it(model, holder, name):
    expected = use(model)
    with brisklearn.accelerate(force_native=True) as during:
        use(model)
        real = getattr(holder, name)
        with mock.patch.object(holder, name, autospec=True, side_effect=real) as spy:
            np.testing.assert_array_equal(use(model), expected)
        assert spy.call_count == 1
        assert REPLACED in reasons(during)
        with brisklearn.accelerate() as after:
            use(model)
        assert after.report().native
        assert not reasons(after)


def test_a_mock_on_one_model_decides_its_predictions():
    with brisklearn.accelerate(force_native=True):
        model = LogisticRegression().fit(X, Y)
        with mock.patch.object(model, "decision_function", return_value=np.ones(len(X))):
            assert model.predict(X).all()


def test_a_logger_and_a_new_method_cost_no_speed():
    with brisklearn.accelerate(force_native=True) as acceleration:
        fit = RandomForestClassifier.fit
        logged = functools.wraps(fit)(lambda *args: fit(*args))
        with mock.patch.multiple(RandomForestClassifier, fit=logged, draw=print, create=True):
            use(FOREST)
    assert "RandomForestClassifier.fit" in {each.name for each in acceleration.report().native}
    assert not reasons(acceleration)


def test_no_class_counts_as_changed_by_scikit_learn_or_by_us():
    with brisklearn.accelerate():
        owners = {getattr(import_module(t.module), t.owner) for t in all_targets() if t.owner}
        assert [owner for owner in owners if has_replaced_method(owner, {})] == []
