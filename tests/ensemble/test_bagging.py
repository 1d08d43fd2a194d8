import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB

from brisklearn.base import clone
from brisklearn.dummy import DummyRegressor
from brisklearn.ensemble import BaggingClassifier, BaggingRegressor
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from facilities import pl

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 5))
Y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=120) / 3
LABELS = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]


def draws_of(model):
    parts = model.estimators_, model.estimators_samples_, model.estimators_features_
    return zip(*parts, strict=True)


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ({}, (120, 5)),
        ({"max_samples": 0.5, "max_features": 2}, (60, 2)),
        ({"max_samples": 70, "bootstrap": False, "bootstrap_features": True}, (70, 5)),
    ],
)
@pytest.mark.parametrize(
    "member", [DecisionTreeRegressor(max_depth=3), Ridge(), KNeighborsRegressor(3)], ids=repr
)
def test_it_is_the_mean_of_fits_on_the_reported_draws(member, settings, shape):
    model = BaggingRegressor(member, 4, random_state=0, **settings).fit(X, Y)
    each = []
    for fitted, rows, columns in draws_of(model):
        assert (len(rows), len(columns)) == shape
        assert (len(set(rows)) < len(rows)) == model.bootstrap
        each.append(clone(fitted).fit(X[rows][:, columns], Y[rows]).predict(X[:, columns]))
    assert len({prediction.tobytes() for prediction in each}) == 4
    assert_allclose(model.predict(X), np.mean(each, axis=0))


@pytest.mark.parametrize("member", [None, LogisticRegression(), RidgeClassifier()], ids=repr)
def test_members_that_drew_only_some_classes(member):
    model = BaggingClassifier(member, 30, max_samples=3, random_state=0).fit(X, LABELS)
    assert {len(one.classes_) for one in model.estimators_} == {1, 2, 3}
    expected = pd.DataFrame(0.0, range(len(X)), model.classes_)
    for one in model.estimators_:
        votes = one.predict(X)[:, None] == one.classes_
        expected[one.classes_] += one.predict_proba(X) if hasattr(one, "predict_proba") else votes
    assert_allclose(model.predict_proba(X), expected / 30)
    if member is not None:
        with pytest.raises(ValueError, match="every estimator to know every class"):
            model.decision_function(X)


def test_out_of_bag_scores_by_a_plain_loop():
    settings = {"n_estimators": 25, "max_features": 3, "oob_score": True, "random_state": 0}

    def out_of_bag(model, ask):
        draws = list(draws_of(model))
        return [
            np.mean([ask(one, X[[i]][:, c])[0] for one, r, c in draws if i not in r], axis=0)
            for i in range(len(X))
        ]

    model = BaggingRegressor(**settings).fit(X, Y)
    means = out_of_bag(model, DecisionTreeRegressor.predict)
    assert_allclose(model.oob_prediction_, means)
    assert model.oob_score_ == pytest.approx(1 - np.mean((Y - means) ** 2) / Y.var())
    model = BaggingClassifier(**settings).fit(X, LABELS)
    shares = out_of_bag(model, DecisionTreeClassifier.predict_proba)
    assert_allclose(model.oob_decision_function_, shares)
    assert model.oob_score_ == np.mean(model.classes_[np.argmax(shares, axis=1)] == LABELS)
    with pytest.warns(UserWarning, match="drawn by every estimator"):
        BaggingRegressor(n_estimators=2, oob_score=True).fit(X, Y)


@pytest.mark.parametrize(
    ("last", "bootstrap"),
    [(DummyRegressor(), True), (DummyRegressor(), False), (KNeighborsRegressor(120), True)],
)
def test_weights_are_applied_around_a_pipeline(last, bootstrap):
    weights = np.where(Y > 0, 20.0, 1)
    model = BaggingRegressor(make_pipeline("passthrough", last), 40, bootstrap=bootstrap)
    found = model.set_params(random_state=0).fit(X, Y, weights).predict(X[:1])
    assert found == pytest.approx(np.average(Y, weights=weights), abs=0.05)
    assert found > Y.mean() + 0.5


def test_weights_that_cannot_be_applied_are_refused():
    model = BaggingRegressor(make_pipeline("passthrough", KNeighborsRegressor()), bootstrap=False)
    with pytest.raises(ValueError, match="sample_weight cannot be applied: KNeighborsRegressor"):
        model.fit(X, Y, np.arange(120.0))


def test_a_warm_start_and_parallel_fits_equal_one_plain_fit():
    settings = {"max_features": 3, "random_state": 0}
    whole = BaggingRegressor(n_estimators=6, **settings).fit(X, Y)
    warm = BaggingRegressor(n_estimators=2, warm_start=True, **settings).fit(X, Y)
    first = warm.estimators_[0]
    with joblib.parallel_config("threading"):
        warm.set_params(n_estimators=6, n_jobs=2).fit(X, Y)
    assert warm.estimators_[0] is first
    assert_array_equal(warm.predict(X), whole.predict(X))


@pytest.mark.parametrize("settings", [{}, {"bootstrap_features": True}])
def test_raw_tables_of_any_library_give_the_same_model(settings):
    columns = {"word": [["p", "q", None][i % 3] for i in range(120)], "a": X[:, 2], "b": X[:, 0]}
    model = BaggingClassifier(random_state=0, **settings)
    cells = pd.DataFrame(columns).to_numpy()
    expected = model.fit(cells, LABELS).predict_proba(cells)
    for table in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert_array_equal(
            model.fit(table, LABELS).predict_proba(table[["b", "word", "a"]]), expected
        )


def test_members_get_texts_and_sparse_rows_as_they_are():
    texts, moods = ["good fine", "bad awful", "fine day", "awful day"] * 5, ["+", "-"] * 10
    model = BaggingClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), random_state=0)
    assert model.fit(texts, moods).predict(["good", "bad"]).tolist() == ["+", "-"]
    model = BaggingRegressor(Ridge(solver="lsqr", tol=1e-12), max_features=3, random_state=0)
    sparse = scipy.sparse.coo_array(X)
    assert_allclose(model.fit(sparse, Y).predict(sparse), model.fit(X, Y).predict(X), atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": Ridge()}, "must be a classifier"),
        ({"estimator": KNeighborsClassifier(metric="precomputed")}, "precomputed"),
        ({"max_samples": 121, "bootstrap": False}, "only 120 can be drawn"),
        ({"max_features": 6}, "max_features"),
        ({"oob_score": True, "bootstrap": False}, "oob_score needs bootstrap"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        BaggingClassifier(**settings).fit(X, LABELS)
