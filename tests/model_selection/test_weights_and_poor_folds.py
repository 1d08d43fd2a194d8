"""Weights reach the scores or are pointed out, and one poor fold does not end a run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from brisklearn import metrics
from brisklearn.dummy import DummyRegressor
from brisklearn.ensemble import RandomForestClassifier
from brisklearn.exceptions import DataWarning, FitFailedWarning
from brisklearn.inspection import permutation_importance
from brisklearn.linear_model import LogisticRegression
from brisklearn.model_selection import (
    GridSearchCV,
    KFold,
    ParameterSampler,
    TunedThresholdClassifierCV,
    bias_variance_decomposition,
    cross_val_predict,
    cross_val_score,
    learning_curve,
)
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
TARGET = X[:, 0] + rng.normal(size=60)
LABELS = TARGET > 0
WEIGHTS = rng.uniform(0.1, 5, 60)
MAE = "neg_mean_absolute_error"
ZERO = make_pipeline(StandardScaler(), DummyRegressor(strategy="constant", constant=0))


def errors_of_zero(weights):
    folds = zip(np.split(abs(TARGET), 3), np.split(weights, 3), strict=True)
    return [-np.average(errors, weights=own) for errors, own in folds if own.any()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("key", ["sample_weight", "dummyregressor__sample_weight"])
def test_the_weights_of_the_last_step_weight_a_searchs_scores(key):
    search = GridSearchCV(ZERO, {}, scoring=MAE, cv=3).fit(X, TARGET, **{key: WEIGHTS})
    assert search.best_score_ == pytest.approx(np.mean(errors_of_zero(WEIGHTS)))


def test_the_weights_of_an_earlier_step_are_pointed_out():
    with pytest.warns(UserWarning, match="standardscaler__sample_weight weights the fits"):
        GridSearchCV(ZERO, {}).fit(X, TARGET, standardscaler__sample_weight=WEIGHTS)


@pytest.mark.filterwarnings("error")
def test_cross_validation_says_how_to_weight_its_scores():
    options = {"cv": 3, "params": {"sample_weight": WEIGHTS}}
    with pytest.warns(UserWarning, match="set_score_request"):
        cross_val_score(ZERO, X, TARGET, scoring=MAE, **options)
    for request, weights in ((True, WEIGHTS), (False, np.ones(60))):
        scorer = metrics.get_scorer(MAE).set_score_request(sample_weight=request)
        scores = cross_val_score(ZERO, X, TARGET, scoring=scorer, **options)
        assert_allclose(scores, errors_of_zero(weights))


@pytest.mark.parametrize("error_score", [np.nan, 0, "raise"])
def test_a_search_leaves_out_a_fold_without_weight(error_score):
    weights = WEIGHTS * (np.arange(60) >= 20)
    search = GridSearchCV(ZERO, {}, scoring=MAE, cv=3, error_score=error_score)
    with pytest.warns(FitFailedWarning) as caught:
        search.fit(X, TARGET, sample_weight=weights)
    assert "leaves out 1 of the 3 splits" in str(caught[-1].message)
    assert search.best_score_ == pytest.approx(np.mean(errors_of_zero(weights)))


@pytest.mark.filterwarnings("ignore")
def test_a_search_leaves_out_a_fold_without_a_class():
    labels = LABELS & (np.arange(60) >= 20)
    options = {"scoring": "roc_auc", "cv": KFold(3)}
    search = GridSearchCV(LogisticRegression(), {}, **options).fit(X, labels)
    scores = cross_val_score(LogisticRegression(), X, labels, **options)
    assert search.best_score_ == pytest.approx(scores[1:].mean())


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")
@pytest.mark.parametrize(
    ("labels", "weights"), [(LABELS, np.arange(60) >= 20), (LABELS & (np.arange(60) < 20), None)]
)
def test_the_tuner_leaves_out_a_fold_without_weight_or_class(labels, weights):
    def tune(cv):
        tuner = TunedThresholdClassifierCV(LogisticRegression(), cv=cv, thresholds=5)
        return tuner.fit(X, labels, sample_weight=weights).best_score_

    with pytest.warns(FitFailedWarning, match="leaves out 1 of the 3"):
        assert tune(KFold(3)) == tune(list(KFold(3).split(X))[1:])


def test_the_threshold_is_that_of_the_model_that_is_kept():
    split = [(np.arange(30), np.arange(30, 60))]
    unseeded = RandomForestClassifier(3)
    for _ in range(5):
        tuned = TunedThresholdClassifierCV(unseeded, cv=split, refit=False, thresholds=9)
        predicted = tuned.fit(X, LABELS).predict(X[30:])
        assert metrics.balanced_accuracy_score(LABELS[30:], predicted) == tuned.best_score_


def test_a_later_fit_of_a_prefit_model_leaves_the_tuned_one_alone():
    model = LogisticRegression().fit(X, LABELS)
    tuned = TunedThresholdClassifierCV(model, cv="prefit", refit=False).fit(X, LABELS)
    before = tuned.predict(X)
    model.fit(X, ~LABELS)
    assert (tuned.predict(X) == before).all()


def test_a_bootstrap_sample_always_has_two_classes():
    rare = np.arange(60) == 0
    parts = bias_variance_decomposition(LogisticRegression(), X, rare, X, rare, n_rounds=10)
    assert parts.loss == pytest.approx(1 / 60)


def test_a_learning_curve_of_sorted_classes_takes_them_in_proportion():
    labels = np.repeat([0, 1], [120, 60])
    options = {"cv": 2, "train_sizes": [30, 60], "scoring": lambda model, X, y: np.mean(y)}
    with pytest.warns(DataWarning, match="sorted by class"):
        shares = learning_curve(LogisticRegression(), np.tile(X, (3, 1)), labels, **options)[1]
    assert_allclose(shares, 1 / 3)


def test_a_sample_of_rows_for_importances_has_weight():
    weights = np.arange(60) < 4
    model = LogisticRegression().fit(X, LABELS)
    few = permutation_importance(model, X, LABELS, sample_weight=weights, max_samples=4)
    assert np.isfinite(few.importances).all()


@pytest.mark.parametrize("n_names", [4, 9])
def test_a_vast_grid_is_refused_at_once_and_can_be_sampled(n_names):
    grid = {f"p{number}": range(1000) for number in range(n_names)}
    with pytest.raises(MemoryError, match=r"candidates would take.*RandomizedSearchCV"):
        GridSearchCV(ZERO, grid).fit(X, TARGET)
    assert len({str(setting) for setting in ParameterSampler(grid, 5, random_state=0)}) == 5


def test_a_search_for_the_highest_loss_is_pointed_out():
    scorer = metrics.make_scorer(metrics.mean_absolute_error)
    with pytest.warns(UserWarning, match="is a loss.*greater_is_better=False"):
        GridSearchCV(ZERO, {}, scoring=scorer).fit(X, TARGET)


@pytest.mark.filterwarnings("ignore:A training fold has no row")
def test_cross_val_predict_gets_past_a_training_fold_of_one_class():
    rows, labels = np.arange(9.0)[:, None], ["no"] * 7 + ["yes"] * 2
    with pytest.warns(FitFailedWarning, match="all 'no'"):
        shares = cross_val_predict(
            LogisticRegression(), rows, labels, cv=KFold(3), method="predict_proba"
        )
    assert shares[6:].tolist() == [[1, 0]] * 3
    first = LogisticRegression().fit(rows[3:], labels[3:])
    assert_allclose(shares[:3], first.predict_proba(rows[:3]))
