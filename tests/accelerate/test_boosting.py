"""Histogram boosting under the accelerator grows scikit-learn's own trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier as Classifier
from sklearn.ensemble import HistGradientBoostingRegressor as Regressor
from sklearn.inspection import partial_dependence
from threadpoolctl import threadpool_limits

import brisklearn
from accelerate.comparing import falling_back, natively
from brisklearn import _core
from facilities import HAS_GLIBC

RNG = np.random.default_rng(0)
N = 900
X = np.c_[
    RNG.normal(size=(N, 2)), RNG.integers(0, 5, N), RNG.integers(0, 40, N), RNG.exponential(size=N)
]
Y = X[:, 0] * X[:, 1] + X[:, 2] + np.sin(X[:, 3]) + RNG.normal(size=N)
GAPPY = np.where(RNG.random(X.shape) < [0.1, 0, 0.1, 0.05, 0], np.nan, X)
WEIGHTS = RNG.integers(0, 4, N) / 10
TWO, FOUR = Y > 2, np.array(list("abcd"))[np.digitize(Y, [0.5, 2, 3.5])]


def untied(model, weights, n_rows=N):
    """Weights under which no two categories tie, where qsort would order them unlike glibc's."""
    if HAS_GLIBC or not isinstance(model.categorical_features, list):
        return weights
    return np.random.default_rng(1).uniform(1, 2, n_rows) * (1 if weights is None else weights)


def fit_both(model, *data, **more):
    plain = clone(model).fit(*data, **more)
    with natively(f"{type(model).__name__}.fit"):
        return plain, clone(model).fit(*data, **more)


def assert_same_model(plain, ours):
    assert {k: type(v) for k, v in vars(ours).items()} == {
        k: type(v) for k, v in vars(plain).items() if k != "_raw_predict"
    }
    assert b"brisklearn" not in pickle.dumps(ours)
    np.testing.assert_equal(vars(ours._bin_mapper), vars(plain._bin_mapper))
    assert ours.n_iter_ == plain.n_iter_
    for found, expected in zip(
        np.ravel(ours._predictors), np.ravel(plain._predictors), strict=True
    ):
        assert vars(found).keys() == vars(expected).keys()
        for name in ("binned_left_cat_bitsets", "raw_left_cat_bitsets"):
            np.testing.assert_array_equal(vars(found)[name], vars(expected)[name], strict=True)
        for name in expected.nodes.dtype.names:
            np.testing.assert_allclose(found.nodes[name], expected.nodes[name], 1e-12, err_msg=name)
    np.testing.assert_allclose(ours.train_score_, plain.train_score_, 1e-12)
    np.testing.assert_allclose(ours.validation_score_, plain.validation_score_, 1e-12)


@pytest.mark.parametrize(
    ("kind", "y"), [(Regressor, Y), (Classifier, FOUR)], ids=["regressor", "classifier"]
)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"categorical_features": [2, 3]},
        {"categorical_features": [3], "max_bins": 41, "min_samples_leaf": 3, "max_depth": 4},
        {"l2_regularization": 2.5, "learning_rate": 0.9, "max_leaf_nodes": 5, "max_bins": 6},
        {"max_features": 0.5},
        {"interaction_cst": [[0, 1], [1, 3]], "max_features": 0.7},
        {"early_stopping": True, "n_iter_no_change": 1, "tol": 0.08},
        {"early_stopping": True, "scoring": None, "validation_fraction": None},
    ],
    ids=lambda settings: "+".join(list(settings)[:2]) or "defaults",
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_the_trees_are_scikit_learns(kind, y, settings, weights):
    # scikit-learn takes long over weighted bins.
    few_bins = {} if weights is None else {"max_bins": 41}
    model = kind(max_iter=3, random_state=0, **few_bins | settings)
    assert_same_model(*fit_both(model, GAPPY, y, untied(model, weights)))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(loss="absolute_error"), Y),
        (Regressor(loss="quantile", quantile=0.8), Y),
        (Regressor(loss="poisson"), np.abs(Y).round()),
        (Regressor(loss="gamma"), np.abs(Y)),
        (Regressor(monotonic_cst=[1, -1, -1, 0, 1]), Y),
        (Regressor(max_leaf_nodes=None, min_samples_leaf=1, early_stopping=True), Y),
        (Classifier(monotonic_cst=[1, 0, 1, 0, 0], early_stopping=True), TWO),
        (Classifier(class_weight="balanced", early_stopping=True, scoring="roc_auc"), TWO),
        (Classifier(learning_rate=30), TWO),
    ],
    ids=[
        "median",
        "quantile",
        "poisson",
        "gamma",
        "monotonic",
        "unlimited",
        "rising",
        "balanced",
        "overshooting",
    ],
)
def test_losses_and_constraints(model, y):
    model.set_params(max_iter=3, random_state=0, max_bins=60)
    assert_same_model(*fit_both(model, GAPPY, y))


# Rare, common, repeated and opposite flags. The last two kinds tie with those that they follow.
FLAGS = np.c_[X[:, 3:4] == np.arange(40), X[:, :1] > [-1, 0, 0, 1], X[:, :1] <= 0]
FLAGGED = np.c_[FLAGS, GAPPY, np.where(np.isnan(GAPPY[:, 0]), np.nan, X[:, 1] > 0)]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"min_samples_leaf": 2, "l2_regularization": 0.3},
        {"max_features": 0.3},
        {"monotonic_cst": [1, -1, 0] * 17},
        {"interaction_cst": [[42, 33, 41, 44], [3, 46, 47]]},
    ],
    ids=lambda settings: next(iter(settings), "defaults"),
)
def test_columns_of_two_values(weights, settings):
    model = Regressor(max_iter=3, max_bins=12, random_state=0, **settings)
    assert_same_model(*fit_both(model, FLAGGED, Y, weights))


def test_sums_that_round_do_so_as_in_scikit_learn():
    weights = np.exp(X[:, 1] * 8)
    model = Regressor(max_iter=3, max_bins=12, min_samples_leaf=3, random_state=0)
    plain, ours = fit_both(model, FLAGGED, Y, weights)
    np.testing.assert_array_equal(ours.predict(FLAGGED), plain.predict(FLAGGED))


def test_a_late_fallback_starts_from_the_same_state():
    endless = np.c_[X, np.where(Y > 2, np.inf, -np.inf)]

    def fitted():
        model = Regressor(max_iter=2, warm_start=True, random_state=np.random.RandomState(0))
        return model.fit(endless, Y).set_params(max_iter=4).fit(endless, Y)

    with np.errstate(invalid="ignore"):
        plain = fitted()
        with falling_back("HistGradientBoostingRegressor.fit", "infinite"):
            ours = fitted()
    assert_same_model(plain, ours)
    assert ours._random_seed == plain._random_seed


def test_staged_predictions_raise_at_their_first_step():
    with natively():
        for model, error in [(Regressor(), "not fitted"), (Regressor(max_iter=1).fit(X, Y), "2 f")]:
            stages = model.staged_predict(X[:, :2])
            with pytest.raises(ValueError, match=error):
                next(stages)


def test_constant_and_infinite_columns():
    odd = np.c_[X, np.ones(N), np.where(TWO, 1, np.nan), np.where(Y > 4, np.inf, X[:, 2])]
    plain, ours = fit_both(Regressor(max_iter=3, random_state=0), odd, Y)
    assert_same_model(plain, ours)
    expected = plain.predict(odd)
    with natively("HistGradientBoostingRegressor.predict"):
        np.testing.assert_array_equal(plain.predict(odd), expected)


def test_one_category_is_told_from_gaps():
    column = np.where(TWO, 0, np.nan)[:, None]
    with natively("HistGradientBoostingClassifier.fit"):
        model = Classifier(max_iter=5, categorical_features=[0]).fit(column, TWO)
    assert model.score(column, TWO) == 1


def test_a_warm_start_goes_on_from_a_plain_fit():
    def fitted():
        model = Classifier(max_iter=2, warm_start=True, early_stopping=True, random_state=0)
        return model.set_params(categorical_features=[3]).fit(GAPPY, FOUR).set_params(max_iter=4)

    plain, ours = fitted().fit(GAPPY, FOUR), fitted()
    with natively("HistGradientBoostingClassifier.fit"):
        ours.fit(GAPPY, FOUR)
    assert_same_model(plain, ours)


def size_of_pickle(model, X, y):
    stored = pickle.dumps(model)
    assert b"brisklearn" not in stored
    return len(stored) // 1000


def test_a_scorer_sees_nothing_of_ours():
    model = Classifier(max_iter=2, early_stopping=True, scoring=size_of_pickle, random_state=0)
    assert fit_both(model, X, TWO, X_val=X[:50], y_val=TWO[:50])[1].n_iter_ == 2


def test_an_interrupted_fit_leaves_nothing_of_ours(monkeypatch):
    def stop_later(self, scores):
        if len(scores) > 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Classifier, "_should_stop", stop_later)
    model = Classifier(early_stopping=True)
    with natively(), pytest.raises(KeyboardInterrupt):
        model.fit(X, TWO)
    assert b"brisklearn" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("y", "copies"), [(TWO, (20, 4)), (TWO, (75, 1)), (FOUR, (8, 1))], ids=["wide", "long", "four"]
)
def test_threads_and_instruction_sets_change_nothing(y, copies):
    rows, labels, results = np.tile(FLAGGED, copies), np.tile(y, copies[0]), set()
    model = Classifier(max_iter=2, categorical_features=[48], early_stopping=False)
    weights, chosen = untied(model, None, len(rows)), _core.simd_level()
    try:
        for threads, level in enumerate(_core.simd_levels(), 1):
            _core.select_simd_level(level)
            with natively(), threadpool_limits(threads, "openmp"):
                results.add(model.fit(rows, labels, weights).decision_function(rows).tobytes())
    finally:
        _core.select_simd_level(chosen)
    assert results == {model.fit(rows, labels, weights).decision_function(rows).tobytes()}


def frame(rows):
    table = pd.DataFrame(rows, columns=list("abcde"))
    words = table["d"].map("w{:.0f}".format, na_action="ignore")
    return table.assign(d=words.astype("category"), c=table["c"].astype("category"))


@pytest.fixture(scope="module")
def fitted():
    return Classifier(max_iter=4, min_samples_leaf=5).fit(frame(GAPPY), FOUR)


@pytest.mark.parametrize("n_rows", [1, 15, 16, 256, 700])
def test_a_plain_model_predicts_the_same(fitted, n_rows):
    table = frame(GAPPY[:n_rows] + np.array([0.01, 0, 1, 7, 0]))  # Some categories are new.
    expected = fitted.predict_proba(table), list(fitted.staged_decision_function(table))
    name = "HistGradientBoostingClassifier"
    with natively(f"{name}.predict", f"{name}.staged_predict", force=False):
        found = fitted.predict_proba(table), list(fitted.staged_decision_function(table))
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("rows", [GAPPY, np.asfortranarray(GAPPY), GAPPY[::-2], X.astype("f4")])
def test_edits_of_the_trees_show_at_once(rows):
    model = pickle.loads(pickle.dumps(Regressor(max_iter=3).fit(X, Y)))
    with natively():
        before = model.predict(rows)
    model._predictors[0][0].nodes["num_threshold"] += 0.7
    model._predictors[1][0].nodes["value"] *= 2
    expected = model.predict(rows)
    with natively("HistGradientBoostingRegressor.predict"):
        np.testing.assert_array_equal(model.predict(rows), expected)
    assert (before != expected).any()


@pytest.mark.parametrize(
    ("name", "value"), [("left", 0), ("right", 10**6), ("feature_idx", 5), ("is_categorical", 1)]
)
@pytest.mark.parametrize("n_rows", [1, 100])
def test_damaged_trees_are_left_to_scikit_learn(monkeypatch, name, value, n_rows):
    model = Regressor(max_iter=2).fit(X, Y)
    tree = model._predictors[1][0]
    tree.nodes[name][0] = value
    monkeypatch.setattr(tree, "predict", lambda *_, **__: 0, raising=False)  # It would crash.
    with falling_back("HistGradientBoostingRegressor.predict", "irregular"):
        model.predict(X[:n_rows])


def test_partial_dependence_by_recursion():
    plain, ours = fit_both(Regressor(max_iter=3), X, Y)
    expected = partial_dependence(plain, X, [0], method="recursion")["average"]
    with natively():
        found = partial_dependence(ours, X, [0], method="recursion")["average"]
    np.testing.assert_allclose(found, expected)


def with_column(values, dtype="category"):
    return pd.DataFrame({"x": X[:, 0], "kind": pd.Series(values).astype(dtype), "n": np.arange(N)})


WORDS = np.where(np.isnan(GAPPY[:, 0]), None, FOUR)
COLUMNS = {
    "words": with_column(WORDS),
    "unused and unsorted": with_column(WORDS, pd.CategoricalDtype(list("zdbca"), ordered=True)),
    "objects": with_column(pd.Series(WORDS, dtype=object)),
    "nullable words": with_column(pd.array(FOUR, "string")),
    "integers": with_column(X[:, 2].astype(int) - 2),
    "floats": with_column(GAPPY[:, 2] / 2),
    "flags": with_column(TWO),
    "intervals": with_column(pd.cut(Y, 4)),
    "nullable numbers": with_column(FOUR).astype({"n": "Int64"}),
    "no categories": with_column(TWO, bool),
}


def outcome(call, *args):
    try:
        return call(*args)
    except (TypeError, ValueError) as error:
        return repr(error)


@pytest.mark.parametrize("name", COLUMNS)
def test_frames_are_read_as_scikit_learn_reads_them(name):
    model = Classifier(max_iter=2, max_leaf_nodes=8, random_state=0)
    plain, ours = fit_both(model, COLUMNS[name], pd.Series(FOUR, dtype=object))
    assert_same_model(plain, ours)
    if plain._preprocessor is not None:
        encoders = [each._preprocessor.named_transformers_["encoder"] for each in (plain, ours)]
        assert repr(vars(encoders[0])) == repr(vars(encoders[1]))
    tables = [table[:20] for table in COLUMNS.values()] + [COLUMNS[name].iloc[:, ::-1]]
    expected = [outcome(plain.decision_function, table) for table in tables]
    with brisklearn.accelerate():
        np.testing.assert_equal([outcome(ours.decision_function, t) for t in tables], expected)


@pytest.mark.parametrize("n_leaves", [5, 7, 11])
def test_of_leaves_with_equal_gains_the_same_ones_split(n_leaves):
    bits = np.tile(np.arange(32)[:, None] >> np.arange(5) & 1, (20, 1))
    model = Regressor(max_iter=1, max_leaf_nodes=n_leaves, random_state=0)
    assert_same_model(*fit_both(model, bits, bits @ 2.0 ** np.arange(5)))
