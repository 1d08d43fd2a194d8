"""A fitted model is saved without the functions that only fitting and scoring call."""

import functools
import pickle

import numpy as np
import pytest
from sklearn.metrics import get_scorer as their_scorer

from brisklearn import clone, load, save
from brisklearn.calibration import CalibratedClassifierCV
from brisklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from brisklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from brisklearn.metrics import f1_score, make_scorer
from brisklearn.model_selection import GridSearchCV, RandomizedSearchCV, TunedThresholdClassifierCV
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.neural_network import MLPClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import FunctionTransformer, StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal(size=(80, 3))
Y = (X[:, 0] + X[:, 1] ** 2 > 1).astype(int)


def profit(y_true, y_pred, price=3):
    return float(np.mean(price * y_true * y_pred - y_pred**2))


PROFIT = make_scorer(profit)


def search(**settings):
    return GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2, **settings)


def forest():
    return RandomForestClassifier(25, max_depth=2, oob_score=profit, random_state=0)


MODELS = {
    "GridSearchCV.scoring (profit)": search(scoring=PROFIT),
    "GridSearchCV.scoring (<lambda>)": search(scoring=lambda model, X, y: model.score(X, y)),
    "GridSearchCV.scoring (jaccard_score)": search(scoring=their_scorer("jaccard")),
    "GridSearchCV.scoring['money'] (profit)": search(
        scoring={"f1": "f1", "money": make_scorer(functools.partial(profit, price=2))}, refit="f1"
    ),
    "GridSearchCV.refit (<lambda>)": search(refit=lambda results: 0),
    "RidgeCV.scoring (profit)": RidgeCV(scoring=PROFIT),
    "LogisticRegressionCV.scoring (profit)": LogisticRegressionCV(Cs=2, cv=2, scoring=PROFIT),
    "TunedThresholdClassifierCV.scoring (profit)": TunedThresholdClassifierCV(
        LogisticRegression(), scoring=PROFIT, thresholds=5, cv=2
    ),
    "HistGradientBoostingClassifier.scoring (profit)": HistGradientBoostingClassifier(
        max_iter=3, early_stopping=True, scoring=PROFIT, random_state=0
    ),
    "RandomForestClassifier.oob_score (profit)": forest(),
    "MLPClassifier.callback (<lambda>)": MLPClassifier(3, callback=lambda model: True),
    "Pipeline.steps[1][1].scoring (profit)": make_pipeline(
        StandardScaler(), search(scoring=PROFIT)
    ),
    "VotingClassifier.estimators[0][1].oob_score (profit)": VotingClassifier([("trees", forest())]),
    "CalibratedClassifierCV.estimator.scoring (profit)": CalibratedClassifierCV(
        search(scoring=PROFIT), cv=2
    ),
    "RandomizedSearchCV.param_distributions['ridgecv__scoring'][0] (profit)": RandomizedSearchCV(
        make_pipeline(RidgeCV()), {"ridgecv__scoring": [PROFIT]}, n_iter=1, cv=2
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.brisk"


def reloaded(model, path):
    with pytest.warns(UserWarning, match="leaves out"):
        save(model.fit(X, Y), path)
    return load(path)


@pytest.mark.parametrize("place", MODELS)
def test_it_predicts_the_same_and_refuses_to_be_fitted(place, path):
    model = clone(MODELS[place]).fit(X, Y)
    before = repr(model)
    with pytest.warns(UserWarning, match="leaves out") as caught:
        save(model, path)
    (warning,) = caught
    assert place in str(warning.message)
    assert warning.filename == __file__
    assert repr(model) == before
    loaded = load(path)
    for each in (loaded, clone(loaded), pickle.loads(pickle.dumps(loaded))):
        with pytest.raises(ValueError, match="left out when this model was saved"):
            each.fit(X, Y)
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize(
    "model",
    [search(scoring=PROFIT), LogisticRegressionCV(Cs=2, cv=2, scoring=PROFIT)],
    ids=["search", "logistic"],
)
def test_it_scores_only_once_the_function_is_back(model, path):
    loaded = reloaded(model, path)
    assert "scoring=<profit, left out of the model file>" in repr(loaded)
    with pytest.raises(ValueError, match=r"\(profit\) was left out.*set_params"):
        loaded.score(X, Y)
    assert loaded.set_params(scoring=PROFIT).score(X, Y) == model.score(X, Y)
    assert loaded.fit(X, Y).score(X, Y) == model.score(X, Y)


def test_the_other_scorings_and_the_results_are_kept(path):
    model = search(scoring={"f1": make_scorer(f1_score), "money": PROFIT}, refit="f1")
    loaded = reloaded(model, path)
    assert loaded.score(X, Y) == model.score(X, Y)
    expected = model.cv_results_["mean_test_money"]
    np.testing.assert_array_equal(loaded.cv_results_["mean_test_money"], expected)


@pytest.mark.filterwarnings("error")
def test_no_warning_if_nothing_more_is_left_out(path):
    save(reloaded(forest(), path), path)
    assert "left out" in repr(load(path))
    save(search(scoring=make_scorer(f1_score)).fit(X, Y), path)
    assert load(path).fit(X, Y).score(X, Y) > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("first", "last", "place"),
    [
        (None, KNeighborsClassifier(weights=lambda distances: 1 + distances), "weights"),
        (FunctionTransformer(lambda X, scoring: X, kw_args={"scoring": profit}), forest(), "func"),
    ],
    ids=["weights", "func"],
)
def test_a_function_that_prediction_uses_is_still_refused(first, last, place, path):
    model = GridSearchCV(make_pipeline(first, last), {}, scoring=PROFIT, cv=2).fit(X, Y)
    with pytest.raises(TypeError, match=rf"Cannot save \S+\.{place}: it is the function"):
        save(model, path)
    assert not path.exists()


def test_a_key_that_is_only_named_like_a_parameter_is_refused(path):
    model = GridSearchCV(make_pipeline(FunctionTransformer(), RidgeCV()), {}, cv=2)
    model.set_params(param_grid={"functiontransformer__kw_args": [{"scoring": profit}]})
    model.fit(X, Y)
    with pytest.raises(TypeError, match=r"\['scoring'\]: it is the function profit"):
        save(model, path)


def test_an_unfitted_model_is_refused(path):
    with pytest.raises(TypeError, match=r"Cannot save GridSearchCV\.scoring"):
        save(search(scoring=PROFIT), path)
