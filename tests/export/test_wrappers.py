"""Models made of other models, and the small families."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as their_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

from brisklearn.active import ActiveLearner
from brisklearn.dummy import DummyClassifier, DummyRegressor
from brisklearn.ensemble import VotingClassifier, VotingRegressor
from brisklearn.export import to_sklearn
from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from brisklearn.metrics import f1_score, make_scorer
from brisklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from export.twins import assert_alike, checked_twin

RNG = np.random.default_rng(0)
X, LATER = (pd.DataFrame(RNG.normal(size=(60, 3)), columns=list("abc")) for _ in range(2))
VALUES = (X.a + np.sin(X.b) + RNG.normal(size=60) / 2).to_numpy()
CODES = np.digitize(VALUES, [-0.5, 0.5])


class Home(GaussianNB):
    """From another library, as far as we can tell."""


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("labels", [["x", "y", "z"], [1, 2, 5], [0.0, 1.0, 2.0]])
def test_voting_classifier(voting, labels):
    members = [
        ("line", make_pipeline(StandardScaler(), LogisticRegression())),
        ("gone", "drop"),
        ("same", DummyClassifier(strategy="constant", constant=labels[1])),
        ("near", VotingClassifier([("spread", LabelSpreading())], voting="soft")),
    ]
    model = VotingClassifier(members, voting=voting, weights=[2, 9, 1, 2])
    twin = checked_twin(model.fit(X, np.take(labels, CODES)), LATER)
    assert twin.named_estimators_.gone == "drop"


def test_a_hard_vote_of_unknown_members_needs_class_numbers():
    model = VotingClassifier([("home", Home())])
    assert_alike(to_sklearn(model.fit(X, CODES)).predict(LATER), model.predict(LATER))
    with pytest.raises(ValueError, match="'home' needs class numbers"):
        to_sklearn(model.fit(X, CODES + 1))


def test_voting_regressor():
    model = VotingRegressor([("mean", DummyRegressor()), ("line", Ridge())], weights=(1, 3))
    checked_twin(model.fit(X, VALUES), LATER)


@pytest.mark.parametrize("strategy", ["prior", "most_frequent", "stratified", "uniform"])
def test_dummy_classifier(strategy):
    checked_twin(DummyClassifier(strategy=strategy, random_state=3).fit(X, CODES), LATER)


@pytest.mark.parametrize("kind", [GridSearchCV, their_selection.GridSearchCV])
def test_a_search_gives_its_best_model(kind):
    search = kind(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1e4, 2]}, cv=KFold(2))
    assert checked_twin(search.fit(X, VALUES), LATER)[-1].alpha == 2


def test_a_search_without_refit_is_refused():
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=2, refit=False)
    with pytest.raises(ValueError, match="refit=False"):
        to_sklearn(search.fit(X, VALUES))


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("positive", ["no", "yes"])
def test_tuned_threshold(method, positive):
    model = TunedThresholdClassifierCV(
        LogisticRegression(),
        scoring=make_scorer(f1_score, pos_label=positive),
        response_method=method,
        thresholds=9,
        cv=2,
    )
    y = np.where(VALUES > 0.5, "yes", "no")
    assert checked_twin(model.fit(X, y), LATER).threshold == model.best_threshold_
    checked_twin(VotingClassifier([("tuned", model)]).fit(X, y), LATER)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (GaussianProcessRegressor(), VALUES),
        (
            GaussianProcessRegressor(
                2 * Matern([1, 2, 3], "fixed", nu=0.8) + RBF(2, (1, 3)) * WhiteKernel(0.1),
                alpha=[0.1] * 60,
                optimizer=None,
            ),
            np.column_stack([VALUES, 100 * X.c]),
        ),
    ],
)
def test_gaussian_process(model, y):
    twin = checked_twin(model.fit(X, y), LATER)
    for option in ("return_std", "return_cov"):
        assert_alike(*(each.predict(LATER, **{option: True}) for each in (twin, model)), 1e-6)
    expected = model.log_marginal_likelihood_value_
    assert twin.log_marginal_likelihood(twin.kernel_.theta) == pytest.approx(expected)


@pytest.mark.parametrize(
    "model", [LabelSpreading(), LabelSpreading("rbf"), SelfTrainingClassifier(GaussianNB())]
)
def test_semi_supervised(model):
    checked_twin(model.fit(X, np.where(np.arange(60) % 2, CODES, -1)), LATER)


@pytest.mark.filterwarnings("ignore:No label reached")
def test_rows_that_no_label_reached():
    rows = np.array([[0.0], [1], [5], [6], [50], [51]])
    checked_twin(LabelSpreading(n_neighbors=2).fit(rows, [0, -1, 1, -1, -1, -1]), rows)


def test_an_active_learner_needs_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        to_sklearn(ActiveLearner(GaussianNB()).fit(X, np.zeros(60)))
