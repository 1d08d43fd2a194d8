"""LinearRegression, Ridge and RidgeCV."""

import re
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model

from brisklearn.linear_model import LinearRegression, Ridge, RidgeCV
from reference_data import reference_file


def problem(n_rows=40, n_columns=5, n_targets=None):
    rng = np.random.default_rng([n_rows, n_columns])
    X = 2 + rng.normal(size=(n_rows, n_columns)) * rng.uniform(0.5, 3, n_columns)
    outputs = () if n_targets is None else (n_targets,)
    y = 5 + X @ rng.normal(size=(n_columns, *outputs)) + rng.normal(size=(n_rows, *outputs))
    return X, y, rng.uniform(0.2, 3, n_rows)


def exact_ridge(X, y, alpha):
    """The intercept and coefficients, by Gaussian elimination on fractions."""
    rows = np.vectorize(Fraction, otypes=[object])(np.column_stack([np.ones(len(X)), X, y]))
    system = rows[:, :-1].T @ rows
    for index in range(1, len(system)):
        system[index, index] += Fraction(alpha)
    for index in range(len(system)):
        pivot = system[index] / system[index, index]
        system -= np.outer(system[:, index], pivot)
        system[index] = pivot
    return system[:, -1].astype(float)


def assert_same_model(ours, theirs, tolerance=1e-9):
    assert ours.coef_.shape == theirs.coef_.shape
    assert_allclose(ours.coef_, theirs.coef_, tolerance, tolerance)
    assert_allclose(ours.intercept_, theirs.intercept_, tolerance, tolerance)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("shape", [(40, 5), (40, 5, 1), (40, 5, 3), (12, 30, 2), (30_000, 8)])
def test_against_sklearn(shape, positive, fit_intercept):
    data, options = problem(*shape), {"fit_intercept": fit_intercept, "positive": positive}
    ridge = linear_model.Ridge(3, tol=1e-14, **options).fit(*data)
    assert_same_model(Ridge(3, **options).fit(*data), ridge, 1e-3 if positive else 1e-9)
    ours, theirs = (
        cls(**options).fit(*data) for cls in (LinearRegression, linear_model.LinearRegression)
    )
    assert_allclose(ours.predict(data[0]), theirs.predict(data[0]), 0, 1e-8)
    if not positive:
        assert_same_model(ours, theirs)
        assert ours.rank_ == theirs.rank_
        assert_allclose(ours.singular_, theirs.singular_[: ours.rank_])


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_rows", [9, 50_000])
def test_errors_and_intervals_agree_with_statsmodels(n_rows, is_weighted, fit_intercept):
    X, y, weights = problem(n_rows, 5, 2)
    weights = weights if is_weighted else np.ones(n_rows)
    model = LinearRegression(fit_intercept=fit_intercept).fit(X, y, weights)
    design = sm.add_constant(X, prepend=False) if fit_intercept else X
    bounds = np.array(model.predict_interval(X[:7], level=0.9))
    for target in range(2):
        expected = sm.WLS(y[:, target], design, weights / weights.mean()).fit()
        errors = [*model.coef_stderr_[target], model.intercept_stderr_[target]]
        assert_allclose(errors, [*expected.bse, 0][:6], 1e-9)
        assert model.residual_std_[target] == pytest.approx(expected.scale**0.5, 1e-9)
        ranges = expected.get_prediction(design[:7], weights=1).conf_int(obs=True, alpha=0.1)
        assert_allclose(bounds[:, :, target].T, ranges, 1e-9)


def test_rows_without_weight_do_not_count():
    X, y, _ = problem()
    padded, kept = LinearRegression().fit(X, y, np.arange(40) < 20), LinearRegression()
    assert_allclose(padded.predict_interval(X), kept.fit(X[:20], y[:20]).predict_interval(X))


def test_no_intervals_without_spare_rows_or_with_constraints():
    X, y, _ = problem(6, 5)
    model = LinearRegression().fit(X, y)
    assert np.isnan(model.coef_stderr_).all()
    with pytest.raises(ValueError, match="noise is unknown"):
        model.predict_interval(X)
    model.set_params(positive=True).fit(X, y)
    assert not hasattr(model, "predict_interval")
    assert not hasattr(model, "coef_stderr_")


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(1e-9), RidgeCV([1e-9, 1e3])])
def test_mixed_scales(model):
    X = np.random.default_rng(0).normal(size=(200, 2)) * [1e7, 1]
    y = X @ [1e-7, 1]
    assert model.fit(X, y).score(X, y) == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize("alpha", [0, 1e-8, 1])
@pytest.mark.parametrize("kind", ["powers", "offsets", "units", "wide units"])
def test_hard_designs_against_exact_arithmetic(kind, alpha):
    X, y, _ = problem(30, 8)
    X = {
        "powers": np.linspace(3, 9, 30)[:, None] ** np.arange(1, 10),
        "offsets": X + 1.7e12,
        "units": X * np.logspace(-30, 30, 8),
        "wide units": X[: 6 if alpha else 9] * np.logspace(-2, 9, 8),
    }[kind]
    model = (Ridge(alpha) if alpha else LinearRegression()).fit(X, y[: len(X)])
    assert_allclose([model.intercept_, *model.coef_], exact_ridge(X, y[: len(X)], alpha), 1e-10)


@pytest.mark.parametrize("unit", [1, 1e-12, 1e12])
def test_redundant_columns_share_their_coefficient(unit):
    X, y, _ = problem(60, 3)
    X[:, 2] *= unit
    base = LinearRegression().fit(X, y)
    # The last column is constant but for rounding.
    extra = [2 * X[:, 0], np.full(60, 14.62), np.resize([0.3, 0.1 + 0.2], 60)]
    model = LinearRegression().fit(wider := np.column_stack([X, *extra]), y)
    first, second, third = base.coef_
    assert model.rank_ == 3
    assert_allclose(model.coef_[:4], [first / 5, second, third, first * 2 / 5], 1e-10)
    assert_allclose(model.coef_[4:], 0, 0, 1e-12)
    assert_allclose(model.predict_interval(wider), base.predict_interval(X), 1e-9)


def test_a_full_set_of_indicators_and_a_rounded_sum_are_redundant():
    X, y, _ = problem(20_000, 2)
    X += 1e6
    design = np.column_stack([X, X.sum(axis=1), np.eye(7)[np.arange(len(X)) % 7]])
    model = LinearRegression().fit(design, y)
    assert model.rank_ == 8
    assert_allclose(model.coef_, linear_model.LinearRegression().fit(design, y).coef_, 1e-6)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), RidgeCV()])
def test_constant_columns_alone_give_the_mean(model):
    assert model.fit(np.ones((4, 2)), [1, 2, 3, 6]).predict([[5, 5]]).tolist() == [3]


def test_a_penalty_for_each_target():
    data, alphas = problem(40, 5, 3), np.array([30, 0.1, 30])
    assert_same_model(Ridge(alphas).fit(*data), linear_model.Ridge(alphas).fit(*data))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(15, 4), (15, 14), (10, 25)])
@pytest.mark.parametrize("unit", [1, 1e7, 1e9])
def test_leave_one_out_equals_refitting(shape, unit, fit_intercept):
    X, y, weights = problem(*shape)
    X[:, 0] *= unit
    X[:, 1] = np.arange(len(X)) == 3
    weights[5] = 0 if unit > 1 else 1
    alphas, options = [1e-9, 0.5, 300], {"fit_intercept": fit_intercept}
    model = RidgeCV(alphas, store_cv_results=True, **options).fit(X, y, weights)
    expected = np.empty((len(X), 3))
    for row, column in np.ndindex(expected.shape):
        rest = np.arange(len(X)) != row
        refit = Ridge(alphas[column], **options).fit(X[rest], y[rest], weights[rest])
        expected[row, column] = weights[row] * (y[row] - refit.predict(X[[row]])[0]) ** 2
    assert_allclose(model.cv_results_, expected, max(1e-4, 1e-12 * unit))
    assert model.alpha_ == alphas[expected.mean(axis=0).argmin()]


@pytest.mark.parametrize("n_targets", [None, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"store_cv_results": True},
        {"alpha_per_target": True},
        {"scoring": "neg_mean_absolute_error", "alpha_per_target": True},
        {"scoring": "r2", "store_cv_results": True},
        {"cv": 4},
        {"cv": 3, "scoring": "neg_mean_absolute_error"},
    ],
)
def test_ridge_cv_against_sklearn(options, n_targets):
    X, y, weights = problem(40, 12, n_targets or (2 if "alpha_per_target" in options else None))
    data = (X, y, weights) if "cv" in options or "scoring" not in options else (X, y)
    alphas = np.logspace(-2, 2, 9)
    ours, theirs = (cls(alphas, **options).fit(*data) for cls in (RidgeCV, linear_model.RidgeCV))
    assert_same_model(ours, theirs)
    for name in ("alpha_", "best_score_", "cv_results_"):
        assert_allclose(getattr(ours, name, 0), getattr(theirs, name, 0), strict=True)


@pytest.mark.parametrize(
    ("model", "factor", "message"),
    [
        (LinearRegression(), 1e200, "Column 0 of X .* Rescale"),
        (LinearRegression(), 1e-200, "Column 0 of X .* Rescale"),
        (Ridge(-1), 1, "alpha must be"),
        (Ridge([1, 2]), 1, "each of the 1 targets"),
        (RidgeCV([]), 1, "alphas must be"),
        (RidgeCV([0, 1]), 1, "positive"),
        (RidgeCV(cv=3, alpha_per_target=True), 1, "needs cv=None"),
    ],
)
def test_refusals(model, factor, message):
    X, y, _ = problem()
    with pytest.raises(ValueError, match=message):
        model.fit(X * factor, y)


def read_nist(name):
    """The columns, the target, and the certified estimates and standard errors by parameter."""
    text = reference_file(f"nist/{name}.dat").read_text("utf-8")
    first, last = map(int, re.search(r"Data +\(lines (\d+) to (\d+)", text).groups())
    data = np.loadtxt(text.splitlines()[first - 1 : last])
    certified = np.array(re.findall(r"^ +B(\d+) +(\S+) +(\S+)", text, re.MULTILINE), float)
    X = data[:, 1:] if data.shape[1] > 2 else data[:, 1:] ** np.arange(1, certified[-1, 0] + 1)
    return X, data[:, 0], certified[:, 1], certified[:, 2]


def correct_digits(found, certified):
    return -np.log10(np.abs(found / certified - 1).max() + 1e-15)


@pytest.mark.reference
@pytest.mark.parametrize(
    "name",
    [
        "Filip",
        "Longley",
        "NoInt1",
        "NoInt2",
        "Norris",
        "Pontius",
        *(f"Wampler{n}" for n in "12345"),
    ],
)
def test_nist(name):
    X, y, estimates, errors = read_nist(name)
    model = LinearRegression(fit_intercept=len(estimates) > X.shape[1]).fit(X, y)
    found = np.array([model.intercept_, *model.coef_])[-len(estimates) :]
    found_errors = np.array([model.intercept_stderr_, *model.coef_stderr_])[-len(errors) :]
    digits = correct_digits(found, estimates)
    of_errors = correct_digits(found_errors, errors) if errors.any() else found_errors.max()
    print(f"{name}: {digits:.1f} digits; standard errors {of_errors:.3g}")
    assert digits >= {"Filip": 7, "Wampler5": 8}.get(name, 10)
    assert of_errors >= 6 if errors.any() else of_errors < 1e-8
