"""A fit that fails never leaves old and new steps that predict together."""

import numpy as np
import pytest
import sklearn.preprocessing

from brisklearn.exceptions import NotFittedError
from brisklearn.linear_model import LinearRegression
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import MinMaxScaler, StandardScaler

X = np.arange(10.0)[:, None]
y = 3 * X[:, 0]
GAPPED = np.where(y == 3, np.nan, y)


def test_nested_steps_get_their_earlier_fits_back():
    scalers = make_pipeline(MinMaxScaler(), StandardScaler())
    model = make_pipeline(scalers, LinearRegression()).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(100 * X**2, GAPPED)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)
    assert model[0] is scalers


def test_a_first_fit_that_fails_leaves_no_step_fitted():
    model = make_pipeline(StandardScaler(), LinearRegression())
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, GAPPED)
    with pytest.raises(NotFittedError):
        model[0].transform(X)


def test_with_a_foreign_step_the_pipeline_is_unfitted_until_the_next_fit():
    model = make_pipeline(sklearn.preprocessing.StandardScaler(), LinearRegression()).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(100 * X, GAPPED)
    with pytest.raises(NotFittedError, match="last fit failed"):
        model.predict(X)
    np.testing.assert_allclose(model.fit(X, y).predict(X), y, atol=1e-12)


def test_a_failure_before_the_foreign_step_loses_nothing():
    foreign = sklearn.preprocessing.StandardScaler()
    model = make_pipeline(MinMaxScaler(), foreign, LinearRegression()).fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(X + np.inf, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)


def test_a_nested_pipeline_and_a_slice_do_not_predict_with_mixed_steps():
    inner = make_pipeline(sklearn.preprocessing.StandardScaler(), LinearRegression())
    model = make_pipeline(MinMaxScaler(), StandardScaler(), inner).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X**2, GAPPED)
    for part in (inner, inner[:], model[1:]):
        with pytest.raises(NotFittedError, match="last fit failed"):
            part.predict(X)
