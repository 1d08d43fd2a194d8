"""Linear models on blocks beside their namesakes on one machine."""

import warnings

import numpy as np
import pandas as pd
import pytest

from brisklearn import dask, linear_model
from brisklearn.exceptions import ConvergenceWarning, DataWarning
from brisklearn.linear_model._logistic_solver import LogisticProblem
from brisklearn.linear_model._spread_newton import SpreadColumns, SpreadNewton
from on_dask.layouts import by_columns, da, uneven, unknown

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 4))
NOISE = RNG.normal(size=(240, 3))
Y = X @ [1, -2, 0, 0.5] + NOISE[:, 0]
WEIGHTS = np.r_[np.zeros(40), RNG.integers(4, size=200)]
# In this order, most blocks lack a class.
WORDS = np.array(["no", "perhaps", "yes"])[np.digitize(Y, [-1, 1])]
TABLES = {
    "plain": X,
    "offset": X + 1.7e9,
    "units": X * [1e-9, 1, 1e100, 1e3],
    "float32": (X + 100).astype(np.float32),
    "constant": np.c_[X, np.full(240, 0.1), np.zeros(240), 1 + 2e-16 * (Y > 0)],
    "collinear": np.c_[X, X[:, 0] - 3 * X[:, 1], X[:, 2]],
    "collinear in float32": np.c_[X, X[:, 0] / 3 - X[:, 1]].astype(np.float32),
    "one-hot": np.c_[X, np.eye(3)[np.arange(240) // 80]],
    "powers": np.vander(2 + X[:, 0] / 3, 7)[:, :-1],
    "outlier": np.r_[X[:-1], [[1e9, 0, 0, 0]]],
}
STATISTICS = ("coef_stderr_", "intercept_stderr_", "residual_std_", "rank_", "singular_")


def in_thirds(values):
    return da.from_array(values, chunks=(len(values) // 3 + 1, *values.shape[1:]))


def both(name, table, y, weights=None, layout=in_thirds, **params):
    """The model on Dask and on one machine, which must also give the same warnings."""
    spread = layout(table), in_thirds(y), weights
    fits, said = [], []
    for family, data in ((dask, spread), (linear_model, (table, y, weights))):
        with warnings.catch_warnings(record=True, action="always") as caught:
            fits.append(getattr(family, name)(**params).fit(*data))
        said.append({str(each.message) for each in caught})
    assert said[0] == said[1]
    return fits


def assert_same_fit(model, expected, table, within=1e-11):
    """Each coefficient is measured by what it adds to the scores."""
    assert np.shape(model.coef_) == np.shape(expected.coef_)
    assert np.shape(model.intercept_) == np.shape(expected.intercept_)
    spreads, sizes = table.std(axis=0, dtype=float), np.abs(table).max(axis=0)
    margin = within * np.abs(expected.coef_ * spreads).max()
    assert np.abs((model.coef_ - expected.coef_) * spreads).max() <= margin
    margin = within * (1 + np.abs(expected.coef_ * sizes).max())
    assert np.abs(model.intercept_ - expected.intercept_).max() <= margin


@pytest.mark.parametrize("kind", TABLES)
def test_least_squares_on_hard_tables(kind):
    table, within = TABLES[kind], 1e-6 if kind == "collinear in float32" else 1e-10
    assert_same_fit(*both("Ridge", table, Y, alpha=1e-3), table, within)
    model, expected = both("LinearRegression", table, Y, WEIGHTS)
    assert_same_fit(model, expected, table, within)
    for name in STATISTICS[: 4 if kind == "units" else 5]:
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), 1e-6, 1e-12)


@pytest.mark.parametrize("kind", ["offset", "collinear"])
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
@pytest.mark.parametrize("params", [{"positive": True}, {"fit_intercept": False}], ids=str)
def test_settings_of_least_squares(kind, name, params):
    table = TABLES[kind]
    assert_same_fit(*both(name, table, Y[:, None] + NOISE, WEIGHTS, **params), table, 1e-5)


@pytest.mark.parametrize("layout", [by_columns, unknown])
def test_layouts_and_lazy_answers(layout):
    targets = Y[:, None] + NOISE
    model, expected = both("Ridge", X, targets, WEIGHTS, layout, alpha=[0, 1, 100])
    assert_same_fit(model, expected, X)
    np.testing.assert_allclose(model.predict(layout(X)).compute(), expected.predict(X), 0, 1e-12)
    score = model.score(layout(X), unknown(targets), WEIGHTS)
    assert score == pytest.approx(expected.score(X, targets, WEIGHTS), 1e-12)

    order = np.argsort(WORDS, kind="stable")
    model, expected = both("LogisticRegression", X[order], WORDS[order], WEIGHTS, layout)
    assert_same_fit(model, expected, X)
    np.testing.assert_array_equal(
        model.predict(layout(X)).compute(), expected.predict(X), strict=True
    )
    for method in ("predict_proba", "predict_log_proba", "decision_function"):
        found = getattr(model, method)(layout(X)).compute()
        np.testing.assert_allclose(found, getattr(expected, method)(X), 1e-9, 1e-12)
    assert model.score(layout(X), WORDS, WEIGHTS) == pytest.approx(
        expected.score(X, WORDS, WEIGHTS)
    )


def test_intervals_allow_for_heavy_rows():
    model, expected = both("LinearRegression", X, Y, np.exp(4 * NOISE[:, 1]), uneven)
    assert expected._heavy_rows is not None
    found = da.compute(*model.predict_interval(uneven(X), level=0.8))
    np.testing.assert_allclose(found, expected.predict_interval(X, level=0.8), 1e-9)


@pytest.mark.parametrize("n_rows", [1, 4, 5, 6])
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_few_rows(name, n_rows):
    assert_same_fit(*both(name, X[:n_rows], Y[:n_rows, None], 5 + Y[:n_rows] ** 2), X)


@pytest.mark.parametrize("n_indicators", [0, 4])
def test_short_cuts_for_large_tables(n_indicators):
    indicators = np.eye(4)[np.arange(30_000) // 7500, :n_indicators]
    table = np.c_[np.random.default_rng(1).normal(size=(30_000, 8)) + 1e3, indicators]
    y = table @ np.arange(8.0 + n_indicators) + np.resize(Y, len(table))
    model, expected = both("LinearRegression", table, y)
    assert_same_fit(model, expected, table)
    assert model.residual_std_ == pytest.approx(expected.residual_std_, 1e-9)


@pytest.mark.parametrize("kind", TABLES)
def test_logistic_regression_takes_the_same_steps(kind):
    y = WORDS if list(TABLES).index(kind) % 2 else Y > 0
    model, expected = both("LogisticRegression", TABLES[kind], y)
    assert_same_fit(model, expected, TABLES[kind], 1e-5 if kind == "offset" else 1e-7)
    assert model.n_iter_ == expected.n_iter_
    np.testing.assert_array_equal(model.classes_, expected.classes_, strict=True)


@pytest.mark.parametrize(
    "params",
    [
        {"class_weight": "balanced"},
        {"class_weight": {False: 1e-3, True: 5}},
        {"solver": "liblinear", "intercept_scaling": 3},
        {"fit_intercept": False},
        {"l1_ratio": 1, "C": 0.05, "tol": 1e-9},
        {"l1_ratio": 0.5, "C": 0.05, "tol": 1e-9},
        {"C": np.inf},
        {"max_iter": 2},
    ],
    ids=str,
)
def test_settings_of_logistic_regression(params):
    model, expected = both("LogisticRegression", X, Y > 0, 1e-3 + WEIGHTS, **params)
    assert_same_fit(model, expected, X, 1e-8)
    np.testing.assert_array_equal(model.coef_ == 0, expected.coef_ == 0)


@pytest.mark.parametrize(
    ("kind", "params", "owner", "method"),
    [
        ("collinear", {"C": np.inf}, SpreadColumns, "_projected"),
        ("collinear", {"C": 1e9, "l1_ratio": 0.5, "tol": 1e-8}, SpreadColumns, "_cleaned"),
        ("outlier", {}, SpreadNewton, "_searched"),
    ],
)
def test_newtons_method_on_blocks(kind, params, owner, method, monkeypatch):
    calls, original = [], getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *given: calls.append(1) or original(*given))
    model, expected = both("LogisticRegression", TABLES[kind], WORDS, 1 + WEIGHTS, **params)
    assert calls
    rows = TABLES[kind][:-1]
    np.testing.assert_allclose(model.predict_proba(rows), expected.predict_proba(rows), 0, 1e-8)


def test_newtons_method_without_a_matrix(monkeypatch):
    monkeypatch.setattr(LogisticProblem, "_affords_hessian", lambda *_: False)
    assert_same_fit(*both("LogisticRegression", TABLES["outlier"], Y > 0), X, 1e-6)


def test_a_class_without_weight_and_a_warm_start():
    model, expected = both("LogisticRegression", X, WORDS, class_weight={"no": 0}, warm_start=True)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), 0, 1e-8)
    for each, table in ((model, uneven(X)), (expected, X)):
        with pytest.warns(ConvergenceWarning):
            each.set_params(class_weight=None, max_iter=2).fit(table, WORDS)
    assert_same_fit(model, expected, X, 1e-6)


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize(
    ("name", "target"),
    [("Ridge", "y"), ("LinearRegression", ["y", "w"]), ("LogisticRegression", "word")],
    ids=str,
)
def test_dataframes(name, target):
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=Y, word=WORDS, w=WEIGHTS, at=range(240))
    spread, frame = dd.from_pandas(frame, npartitions=3).query("at > 90"), frame.query("at > 90")
    model, expected = (
        getattr(family, name)().fit(rows[list("abcd")], rows[target], rows["w"])
        for family, rows in ((dask, spread), (linear_model, frame))
    )
    assert_same_fit(model, expected, X)
    assert model.feature_names_in_.tolist() == list("abcd")
    score = model.score(spread[list("dcba")], spread[target])
    assert score == pytest.approx(expected.score(frame[list("abcd")], frame[target]))


def test_doubtful_labels_are_pointed_out():
    with pytest.warns(DataWarning, match="differ only in case"):
        dask.LogisticRegression().fit(in_thirds(X), in_thirds(np.repeat(["a", "b", "A"], 80)))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (dask.Ridge(), None, "requires y"),
        (dask.Ridge(), Y[1:], "y has 239 rows, not 240"),
        (dask.Ridge(), unknown(Y[1:]), "y has 239 rows, not 240"),
        (dask.Ridge(), uneven(np.r_[Y[1:], np.nan]), r"y\[162:240\] contains NaN"),
        (dask.Ridge(), uneven(WORDS), "Labels are for a classifier"),
        (dask.Ridge([1, 2]), Y, "alpha must be one number"),
        (dask.LinearRegression(), uneven(Y * 1e200), "Column 0 of y holds values beyond"),
        (dask.LinearRegression(), uneven(Y * 1e-200), "Column 0 of y varies by less"),
        (dask.LogisticRegression(), uneven(Y), "continuous"),
        (dask.LogisticRegression(), uneven(NOISE > 0), "one value per sample"),
        (dask.LogisticRegression(), uneven(np.ones(240)), "only one class"),
        (dask.LogisticRegression(), uneven(np.array([1] * 162 + ["a"] * 78, object)), "only text"),
        (dask.LogisticRegression(solver="liblinear"), WORDS, "takes two classes"),
        (dask.LogisticRegression(class_weight={"?": 2}), WORDS, "class_weight names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(in_thirds(X), y)
    assert not hasattr(model, "n_features_in_")


def test_indicators_at_an_offset_give_the_fit_without_it():
    rng = np.random.default_rng(0)
    table = np.c_[np.eye(40)[rng.integers(40, size=2500)], np.isin(np.arange(2500), [1, 7])]
    y = table @ rng.normal(size=41) + rng.normal(size=2500)
    expected = np.linalg.lstsq(table - table.mean(axis=0), y - y.mean(), rcond=1e-9)[0]
    for offset in (1e6, 1.7e9):
        model = dask.LinearRegression().fit(in_thirds(table + offset), y)
        np.testing.assert_allclose(model.coef_, expected, atol=1e-9)
