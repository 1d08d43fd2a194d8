"""TransformedTargetRegressor against scikit-learn's, and its intervals against direct formulas."""

import numpy as np
import pandas as pd
import pytest
from sklearn import compose, linear_model, preprocessing

import brisklearn
from brisklearn.compose import TransformedTargetRegressor
from brisklearn.decomposition import PCA
from brisklearn.export import to_sklearn
from brisklearn.linear_model import LinearRegression, Ridge, RidgeCV
from brisklearn.model_selection import ConformalRegressor, GroupKFold, cross_val_score
from brisklearn.preprocessing import StandardScaler

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
Y = np.exp(X[:, 0] + 0.5 * RNG.normal(size=120))
FAR = np.column_stack([np.linspace(-8, 8, 50), np.zeros(50)])
LOG = {"func": np.log, "inverse_func": np.exp}


def inner_bounds(transformed):
    return np.array(LinearRegression().fit(X, transformed).predict_interval(FAR))


def bounds(y=Y, **parameters):
    return TransformedTargetRegressor(**parameters).fit(X, y).predict_interval(FAR)


@pytest.mark.parametrize(
    "y", [Y, Y[:, None], np.column_stack([Y, 1 / Y])], ids=["flat", "column", "two"]
)
@pytest.mark.parametrize(
    "how", [{}, LOG, {"transformer": StandardScaler()}], ids=["same", "log", "scaler"]
)
def test_predictions_are_scikit_learns(how, y):
    weights = np.arange(120.0)
    model = TransformedTargetRegressor(Ridge(), **how).fit(X, y, sample_weight=weights)
    peer = compose.TransformedTargetRegressor(linear_model.Ridge(), **how)
    expected = peer.fit(X, y, sample_weight=weights).predict(X)
    np.testing.assert_allclose(model.predict(X), expected, strict=True)
    np.testing.assert_allclose(to_sklearn(model).predict(X), expected, strict=True)


def test_bounds_are_transformed_back():
    np.testing.assert_allclose(bounds(**LOG), np.exp(inner_bounds(np.log(Y))))


def test_a_falling_transform_swaps_the_bounds_of_its_own_target():
    y, signs = np.column_stack([Y, Y**2]), np.array([1, -1])
    found = bounds(y, func=lambda y: signs * np.log(y), inverse_func=lambda z: np.exp(signs * z))
    np.testing.assert_allclose(found, np.exp(inner_bounds(np.log(y))))


def test_a_square_does_not_turn_back_below_zero():
    roots = inner_bounds(np.sqrt(Y))
    assert roots.min() < 0
    found = bounds(func=np.sqrt, inverse_func=np.square)
    np.testing.assert_allclose(found, roots.clip(0) ** 2, atol=1e-20)


def test_a_reciprocal_has_no_upper_bound_beyond_its_pole():
    low, high = inner_bounds(1 / Y)
    lower, upper = bounds(func=np.reciprocal, inverse_func=np.reciprocal)
    np.testing.assert_allclose(lower[high > 0], 1 / high[high > 0])
    np.testing.assert_allclose(upper[low > 0], 1 / low[low > 0])
    assert upper[low < 0].min() > 1e10


@pytest.mark.parametrize("power", [0.5, -0.5])
def test_box_cox_gives_no_nan(power):
    y = (1 + Y.clip(max=5)) ** (1 / power) if power > 0 else 1 / (0.1 + X[:, 0].clip(-3) + 3) ** 2
    lower, upper = bounds(y, transformer=preprocessing.PowerTransformer("box-cox"))
    assert (lower >= 0).all()
    assert (upper >= lower).all()


def test_a_transform_that_mixes_targets_has_no_intervals():
    with pytest.raises(ValueError, match="keeps or reverses the order"):
        bounds(X + Y[:, None], transformer=PCA())


def test_conformal_intervals_pass_through_and_are_saved(tmp_path):
    table = pd.DataFrame(X, columns=["a", "b"])
    model = TransformedTargetRegressor(ConformalRegressor(Ridge()), **LOG).fit(table, Y)
    expected = np.exp(ConformalRegressor(Ridge()).fit(X, np.log(Y)).predict_interval(X, level=0.8))
    np.testing.assert_allclose(model.predict_interval(table, level=0.8), expected)
    brisklearn.save(model, tmp_path / "model")
    found = brisklearn.load(tmp_path / "model").predict_interval(table.iloc[0].to_dict(), level=0.8)
    np.testing.assert_allclose(found, expected[:, :1])
    assert not hasattr(TransformedTargetRegressor(Ridge()), "predict_interval")


def test_groups_reach_the_regressor():
    model = TransformedTargetRegressor(RidgeCV(cv=GroupKFold(2)), **LOG)
    assert np.isfinite(cross_val_score(model, X, Y, groups=np.arange(120) // 10, cv=2)).all()


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"y = 0\.0 \(at row 0\).*log1p"):
        TransformedTargetRegressor(**LOG).fit(X, np.arange(120))
    with pytest.raises(ValueError, match="set both"):
        TransformedTargetRegressor(func=np.log).fit(X, Y)
    with pytest.raises(ValueError, match="not both"):
        TransformedTargetRegressor(transformer=StandardScaler(), **LOG).fit(X, Y)
    with pytest.warns(UserWarning, match="does not undo"):
        TransformedTargetRegressor(func=np.log, inverse_func=np.expm1).fit(X, Y)
