import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import model_selection as theirs
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from brisklearn import metrics
from brisklearn import model_selection as ours
from brisklearn.exceptions import DataWarning, FitFailedWarning, NotFittedError
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler

X, y = make_classification(120, 5, weights=[0.75], flip_y=0.1, random_state=0)
words = np.array(["well", "ill"])[y]
target = X @ np.arange(5) + y
weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
SMOOTHING = {"var_smoothing": [1e-9, 1e-9, 0.3, 10.0]}


@given(st.integers(0, 2**32 - 1), st.integers(1, 40), st.sampled_from([3, 10, 2000]), st.booleans())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_candidates_are_those_of_scikit_learn(seed, n_iter, size, continuous):
    space = [{"b": range(size), "a": ["x", None]}, {}, {"c": np.array([0.5, 2])}]
    if size < 100:
        assert list(ours.ParameterGrid(space)) == list(theirs.ParameterGrid(space))
    if continuous:
        space[0]["d"] = scipy.stats.uniform()
    actual, expected = (
        m.ParameterSampler(space, n_iter, random_state=seed) for m in (ours, theirs)
    )
    assert list(actual) == list(expected)
    assert len(actual) == len(expected)


def test_a_nearly_exhausted_grid_is_sampled_like_scikit_learn():
    draws = (m.ParameterSampler({"a": range(300)}, 298, random_state=0) for m in (ours, theirs))
    assert list(next(draws)) == list(next(draws))


@pytest.mark.parametrize(
    ("name", "options", "params"),
    [
        ("GridSearchCV", {"return_train_score": True}, {}),
        ("GridSearchCV", {"scoring": ["f1", "roc_auc"], "refit": "f1"}, {"sample_weight": weights}),
        ("RandomizedSearchCV", {"n_iter": 3, "random_state": 1}, {}),
    ],
)
def test_results_match_scikit_learn(name, options, params):
    grid = [SMOOTHING, {"priors": [(0.5, 0.5)]}]
    actual, expected = (
        getattr(m, name)(GaussianNB(), grid, cv=3, **options).fit(X, y, **params)
        for m in (ours, theirs)
    )
    assert set(actual.cv_results_) == set(expected.cv_results_)
    tables = (pd.DataFrame(s.cv_results_).filter(regex="^(?!.*time)") for s in (actual, expected))
    pd.testing.assert_frame_equal(*tables, check_like=True, rtol=1e-12)
    assert actual.best_params_ == expected.best_params_
    assert actual.best_score_ == pytest.approx(expected.best_score_, rel=1e-12)
    assert actual.score(X, y) == pytest.approx(expected.score(X, y), rel=1e-12)
    assert_array_equal(actual.predict_proba(X), expected.predict_proba(X))


def test_refit_may_be_a_function_or_false():
    search = ours.GridSearchCV(GaussianNB(), SMOOTHING, cv=2, refit=lambda results: 3)
    with pytest.raises(NotFittedError):
        search.predict(X)
    assert search.fit(X, y).best_estimator_.var_smoothing == 10
    assert "var_smoothing" in search.set_params(refit=False).fit(X, y).best_params_
    with pytest.raises(AttributeError, match="refit=False"):
        search.predict(X)


@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_a_candidate_that_raises_ranks_last(error_score):
    options = {"scoring": "neg_mean_squared_error", "error_score": error_score}
    with pytest.warns(FitFailedWarning, match=r"first with \{'alpha': -1\}.*alpha"):
        search = ours.GridSearchCV(Ridge(), {"alpha": [-1, 1e3, 1]}, **options).fit(X, target)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]
    assert search.best_params_ == {"alpha": 1}


def test_a_candidate_that_scores_nan_ranks_last():
    def scoring(model, X, y):
        return {1: np.nan, 2: -np.inf, 3: -5}[model.alpha]

    search = ours.GridSearchCV(Ridge(), {"alpha": [1, 2, 3]}, scoring=scoring, cv=2)
    with pytest.warns(FitFailedWarning, match=r"NaN.*\{'alpha': 1\}.*rank last"):
        assert search.fit(X, target).cv_results_["rank_test_score"].tolist() == [3, 2, 1]
    with pytest.raises(ValueError, match="No candidate"):
        search.set_params(param_grid={"alpha": [1]}).fit(X, target)
    assert search.best_params_ == {"alpha": 3}


def test_weights_reach_a_pipeline_inside_a_search_or_are_refused():
    model = make_pipeline(StandardScaler(), Ridge(50))
    train, test = np.arange(80), np.arange(80, 120)
    search = ours.GridSearchCV(model, {}, cv=[(train, test)]).fit(X, target, sample_weight=weights)
    model.fit(X[train], target[train], sample_weight=weights[train])
    assert search.best_score_ == model.score(X[test], target[test], weights[test])
    assert_array_equal(search.predict(X), model.fit(X, target, sample_weight=weights).predict(X))

    with pytest.warns(UserWarning, match="fits are weighted, its scores not"):
        search.set_params(scoring=lambda model, X, y: 0).fit(X, target, sample_weight=weights)
    search = ours.GridSearchCV(make_pipeline(StandardScaler(), KNeighborsClassifier()), {})
    with pytest.raises(ValueError, match="sample_weight cannot be applied: KNeighborsClassifier"):
        search.fit(X, y, sample_weight=weights)


def test_estimators_in_the_grid_stay_unfitted():
    ridge = Ridge()
    grid = {"ridge": [ridge], "ridge__alpha": [7]}
    search = ours.GridSearchCV(make_pipeline(Ridge()), grid, cv=2).fit(X, target)
    assert (search.best_estimator_[0].alpha, ridge.alpha) == (7, 1)
    assert not hasattr(ridge, "coef_")


def test_a_nested_search_cuts_precomputed_distances():
    scores = [
        ours.cross_val_score(ours.GridSearchCV(model, {"n_neighbors": [1, 9]}, cv=2), data, y, cv=2)
        for model, data in [
            (KNeighborsClassifier(), X),
            (KNeighborsClassifier(metric="precomputed"), cdist(X, X)),
        ]
    ]
    assert_array_equal(*scores)


def test_a_nested_search_shows_one_bar(capsys):
    search = ours.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2, verbose=True)
    ours.cross_val_score(search, X, target, cv=3, verbose=True)
    shown = capsys.readouterr().err
    assert "3/3" in shown
    assert "GridSearchCV" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": {"alpha": 1}}, "Put a single value in a list"),
        ({"param_grid": {"alpha": []}}, "one or more values"),
        ({"param_grid": {"alhpa": [1]}}, "alhpa"),
        ({"param_grid": {}, "scoring": ["r2"]}, "refit must name"),
        ({"param_grid": {}, "error_score": "zero"}, "error_score"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ours.GridSearchCV(Ridge(), **options).fit(X, target)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("learning_curve", {}),
        ("learning_curve", {"train_sizes": [60, 20], "shuffle": True, "random_state": 2}),
        ("validation_curve", {"param_name": "alpha", "param_range": [1, 100]}),
    ],
)
def test_curves_match_scikit_learn(name, options):
    actual, expected = (
        getattr(m, name)(Ridge(), X, target, cv=3, **options) for m in (ours, theirs)
    )
    for one, other in zip(actual, expected, strict=True):
        assert_allclose(one, other, rtol=1e-12)


def test_a_learning_curve_of_sorted_labels_warns():
    options = {"cv": 3, "train_sizes": [50, 80]}
    with pytest.warns(DataWarning, match="first 50 training rows hold no 1.*shuffle=True"):
        ours.learning_curve(GaussianNB(), X, np.sort(y), **options)
    ours.learning_curve(GaussianNB(), X, np.sort(y), shuffle=True, random_state=0, **options)
    ours.learning_curve(GaussianNB(), X, y, **options)


def test_a_parameter_without_its_step_is_spelled_out():
    with pytest.raises(ValueError, match="may be 'ridge__alpha'"):
        ours.GridSearchCV(make_pipeline(Ridge()), {"alpha": [1]}).fit(X, target)


def test_a_scorer_that_cannot_be_served_names_the_model():
    with pytest.raises(AttributeError, match="RidgeClassifier lacks"):
        ours.cross_validate(
            RidgeClassifier(), X, y, scoring=["f1", "neg_log_loss"], error_score="raise"
        )


def test_a_training_size_beyond_the_fold_is_refused():
    with pytest.raises(ValueError, match="from 1 to the 96 rows"):
        ours.learning_curve(Ridge(), X, target, train_sizes=[97])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (GaussianNB(), {"cv": 3}),
        (RidgeClassifier(), {"cv": 0.4, "refit": False, "random_state": 0}),
        (GaussianNB().fit(X[:60], words[:60]), {"cv": "prefit", "refit": False}),
        (GaussianNB(), {"cv": 2, "thresholds": [0.1, 0.3, 0.8]}),
    ],
)
def test_tuned_threshold_matches_scikit_learn(model, options):
    options = {"thresholds": 9, "store_cv_results": True, **options}
    actual, expected = (
        selection.TunedThresholdClassifierCV(
            model, scoring=scores.make_scorer(scores.f1_score, pos_label="ill"), **options
        ).fit(X, words)
        for selection, scores in ((ours, metrics), (theirs, sklearn.metrics))
    )
    for key, values in expected.cv_results_.items():
        assert_allclose(actual.cv_results_[key], values, rtol=1e-12)
    assert actual.best_threshold_ == pytest.approx(expected.best_threshold_, rel=1e-12)
    assert_array_equal(actual.predict(X), expected.predict(X))


def test_a_chosen_threshold_is_carried_into_predict():
    model = ours.TunedThresholdClassifierCV(GaussianNB(), scoring="f1", thresholds=[0.05])
    predicted = model.fit(X, 2 - y).predict(X)
    assert_array_equal(predicted == 1, model.predict_proba(X)[:, 0] >= 0.05)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, y * 0, "only one class"),
        ({}, np.arange(120) % 3, "3 classes"),
        ({"scoring": "roc_auc"}, y, "does not depend on the threshold"),
        ({"refit": False}, y, "one split"),
        ({"cv": "prefit"}, y, "refit=False"),
    ],
)
def test_threshold_mistakes_are_named(options, labels, message):
    with pytest.raises(ValueError, match=message):
        ours.TunedThresholdClassifierCV(GaussianNB(), **options).fit(X, labels)


def test_a_grid_too_large_for_32_bits_gives_scikit_learns_draws_on_linux():
    grid = {"a": range(10**6), "b": range(10**6)}
    drawn = list(ours.ParameterSampler(grid, 2, random_state=0))
    assert drawn == [{"a": 741280, "b": 623151}, {"a": 506137, "b": 267392}]
