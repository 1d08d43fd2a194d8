import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn import metrics as theirs
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from brisklearn import metrics
from brisklearn.exceptions import UnsupportedParameterError

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
NUMBERS = X[:, 0] + rng.normal(size=60)
BINARY = (NUMBERS > 0).astype(int)
THREE = np.array(["a", "b", "c"])[np.digitize(NUMBERS, [-0.5, 0.5])]
INDICATOR = (X + rng.normal(size=X.shape) > 0).astype(int)
WEIGHTS = rng.random(60)


def task_for(name):
    if name == "r2" or name.endswith("error"):
        return LinearRegression(), NUMBERS
    if name.endswith("samples"):
        return KNeighborsClassifier(), INDICATOR
    many = name.endswith(("macro", "micro", "weighted", "ovr", "ovo", "loss"))
    return LogisticRegression(), THREE if many else BINARY


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", sorted(set(metrics.get_scorer_names()) & set(theirs.get_scorer_names()))
)
def test_named_scorers_match_sklearn_after_pickling(name):
    model, y = task_for(name)
    model.fit(X, y)
    weights = {} if "ovo" in name or name.endswith("_score") else {"sample_weight": WEIGHTS}
    scorer = pickle.loads(pickle.dumps(metrics.get_scorer(name)))
    expected = theirs.get_scorer(name)(model, X, y, **weights)
    assert scorer(model, X, y, **weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("model", [RidgeClassifier(), KNeighborsClassifier()])
@pytest.mark.parametrize("pos_label", ["ill", "well"])
def test_scores_are_turned_towards_the_positive_label(model, pos_label):
    y = np.array(["well", "ill"])[BINARY]
    options = {"response_method": ("decision_function", "predict_proba"), "pos_label": pos_label}
    model.fit(X, y)
    score, expected = (
        m.make_scorer(m.average_precision_score, **options)(model, X, y) for m in (metrics, theirs)
    )
    assert score == pytest.approx(expected)


@pytest.mark.parametrize("model", [RidgeClassifier(), KNeighborsClassifier()])
def test_multi_label_scores(model):
    model.fit(X, INDICATOR)
    score, expected = (m.get_scorer("roc_auc")(model, X, INDICATOR) for m in (metrics, theirs))
    assert score == pytest.approx(expected)


@pytest.mark.parametrize("y", [THREE, np.array(["a", "b"])[BINARY]])
def test_probability_scorers_survive_a_fold_that_lacks_a_class(y):
    model, rows = LogisticRegression().fit(X, y), y != "b"
    for name, loss in [
        ("neg_log_loss", theirs.log_loss),
        ("neg_brier_score", theirs.brier_score_loss),
    ]:
        expected = -loss(y[rows], model.predict_proba(X[rows]), labels=model.classes_)
        assert metrics.get_scorer(name)(model, X[rows], y[rows]) == pytest.approx(expected)


def test_scorers_work_inside_sklearn():
    searches = [
        GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring=m.get_scorer("f1"), cv=2)
        for m in (metrics, theirs)
    ]
    score, expected = (s.fit(X, BINARY, sample_weight=WEIGHTS).best_score_ for s in searches)
    assert score == pytest.approx(expected)
    tuners = [
        TunedThresholdClassifierCV(
            LogisticRegression(), scoring=m.get_scorer("f1"), cv=2, thresholds=5
        )
        for m in (metrics, theirs)
    ]
    threshold, expected = (tuner.fit(X, BINARY).best_threshold_ for tuner in tuners)
    assert threshold == expected


@config_context(enable_metadata_routing=True)
def test_routed_weights_reach_a_scorer():
    model = LogisticRegression().set_fit_request(sample_weight=False)
    options = {"cv": 2, "params": {"sample_weight": WEIGHTS}}
    scorers = (m.get_scorer("f1").set_score_request(sample_weight=True) for m in (metrics, theirs))
    scores, expected = (cross_val_score(model, X, BINARY, scoring=s, **options) for s in scorers)
    assert scores == pytest.approx(expected)
    with pytest.raises(ValueError, match="sample_weight"):
        cross_val_score(model, X, BINARY, scoring=metrics.get_scorer("f1"), **options)


def test_check_scoring():
    model = LogisticRegression().fit(X, BINARY)
    accuracy = model.score(X, BINARY, WEIGHTS)
    several = metrics.check_scoring(model, {"own": None, "named": "accuracy"})
    scores = pickle.loads(pickle.dumps(several))(model, X, BINARY, sample_weight=WEIGHTS)
    assert scores == pytest.approx({"own": accuracy, "named": accuracy})
    specificity = theirs.recall_score(BINARY, model.predict(X), pos_label=0)
    assert metrics.check_scoring(model, ["specificity"])(model, X, BINARY) == {
        "specificity": specificity
    }
    assert metrics.check_scoring(object(), allow_none=True) is None
    with pytest.raises(TypeError, match="no score method"):
        metrics.check_scoring(object())


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ("mean_squared_error", "closest are 'neg_mean_squared_error'"),
        (metrics.f1_score, r"make_scorer\(f1_score\)"),
        (theirs.f1_score, r"make_scorer\(f1_score\)"),
        (["f1", "f1"], "once"),
        ([len], "need names"),
        (3, "a name, a callable or None"),
    ],
)
def test_bad_scoring(scoring, message):
    with pytest.raises(ValueError, match=message):
        metrics.check_scoring(scoring=scoring)


def test_what_a_scorer_cannot_do_is_named():
    model = RidgeClassifier().fit(X, BINARY)
    with pytest.raises(AttributeError, match="predict_proba, which RidgeClassifier lacks"):
        metrics.get_scorer("neg_log_loss")(model, X, BINARY)
    with pytest.raises(TypeError, match="does not take sample_weight"):
        metrics.get_scorer("adjusted_rand_score")(model, X, BINARY, sample_weight=WEIGHTS)


def test_only_the_names_that_scikit_learn_knows_are_called_unsupported():
    for name in set(theirs.get_scorer_names()) - set(metrics.get_scorer_names()):
        with pytest.raises(UnsupportedParameterError, match=name):
            metrics.get_scorer(name)
    with pytest.raises(ValueError, match="not a known scorer") as caught:
        metrics.get_scorer("jacard")
    assert not isinstance(caught.value, UnsupportedParameterError)


def test_the_default_scorer_of_a_released_pickle_is_found():
    scorer = pickle.loads(b"cbrisklearn.metrics._scorers\n_own_score\n.")
    model = LinearRegression().fit(X, NUMBERS)
    assert scorer(model, X, NUMBERS) == model.score(X, NUMBERS)
