"""Groups reach every split, however deep inside an estimator it is made."""

import numpy as np
import pytest
import sklearn
from sklearn import model_selection as theirs
from sklearn import pipeline as their_pipeline
from sklearn.linear_model import RidgeClassifierCV

from brisklearn import model_selection as ours
from brisklearn._meta.routing import fit_weighted, group_arguments
from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.dummy import DummyClassifier
from brisklearn.exceptions import DataWarning
from brisklearn.pipeline import Pipeline
from brisklearn.preprocessing import StandardScaler

GROUPS = np.repeat(np.arange(24), 3)
X = np.column_stack([GROUPS, np.random.default_rng(0).normal(size=72)])
Y = GROUPS % 2


class Spy(ClassifierMixin, BaseEstimator):
    """Fails unless it is given the groups of its own rows, and tested on other groups."""

    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y, groups=None):
        np.testing.assert_array_equal(groups, X[:, 0])
        self.seen_, self.classes_ = np.unique(groups), np.unique(y)
        return self

    def decision_function(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return X[:, 1] + self.shift

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def piped(model, kind=Pipeline):
    return kind([("skip", "passthrough"), ("last", model)])


def their_search(model, cv):
    return theirs.GridSearchCV(model, {}, cv=cv, error_score="raise")


@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (StandardScaler(), []),
        (Spy(), ["groups"]),
        (piped(piped(Spy()), their_pipeline.Pipeline), ["last__last__groups"]),
        (ours.GridSearchCV(StandardScaler(), {}), ["groups"]),
        (their_search(StandardScaler(), 3), []),
        (their_search(StandardScaler(), theirs.KFold()), []),
        (their_search(StandardScaler(), ours.GroupKFold()), ["groups"]),
        (their_search(piped(Spy()), theirs.GroupKFold()), ["groups", "last__groups"]),
    ],
)
def test_the_keywords_that_carry_groups(model, keywords):
    assert list(group_arguments(model, GROUPS)) == keywords
    assert group_arguments(model, None) == {}


def test_groups_follow_scikit_learns_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = piped(Spy().set_fit_request(groups=True), their_pipeline.Pipeline)
        assert len(fit_weighted(model, X, Y, groups=GROUPS)[-1].seen_) == 24


def search(model, **options):
    return ours.GridSearchCV(model, {}, error_score="raise", **options)


INNER = {
    "search": search(piped(Spy()), cv=2),
    "tuner": ours.TunedThresholdClassifierCV(Spy(), cv=2, thresholds=3),
    "tuner of one split": ours.TunedThresholdClassifierCV(Spy(), cv=0.3, thresholds=3, refit=False),
    "search in a pipeline": piped(search(Spy(), cv=2), their_pipeline.Pipeline),
    "their search": their_search(piped(Spy()), theirs.GroupKFold(2)),
}
OUTER = {
    "cross_val_score": lambda model: ours.cross_val_score(
        model, X, Y, groups=GROUPS, cv=2, error_score="raise"
    ),
    "cross_val_predict": lambda model: ours.cross_val_predict(model, X, Y, groups=GROUPS, cv=2),
    "search": lambda model: search(model, cv=2).fit(X, Y, groups=GROUPS).best_score_,
    "tuner": lambda model: (
        ours.TunedThresholdClassifierCV(model, cv=2, thresholds=3)
        .fit(X, Y, groups=GROUPS)
        .best_score_
    ),
    "compare": lambda model: (
        ours.compare({"a": model, "b": Spy()}, X, Y, groups=GROUPS, cv=2).scores["a"].folds
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("inner", INNER)
@pytest.mark.parametrize("outer", OUTER)
def test_no_split_parts_a_group(outer, inner):
    assert np.isfinite(OUTER[outer](INNER[inner])).all()


def test_curves_hand_on_groups():
    options = {"groups": GROUPS, "cv": 2, "scoring": lambda model, X, y: len(model.seen_)}
    sizes, seen, _ = ours.learning_curve(Spy(), X, Y, train_sizes=[6, 36], **options)
    assert seen.tolist() == [[size // 3] * 2 for size in sizes]
    seen, _ = ours.validation_curve(Spy(), X, Y, param_name="shift", param_range=[0], **options)
    assert seen.tolist() == [[12, 12]]


def test_copies_in_a_bootstrap_sample_stay_on_one_side_of_an_inner_split():
    rows = np.column_stack([np.arange(72), X[:, 1]])
    parts = ours.bias_variance_decomposition(
        search(Spy(), cv=2), rows[:50], Y[:50], rows[50:], Y[50:], n_rounds=2
    )
    assert parts.loss == pytest.approx(np.mean((X[50:, 1] > 0) != Y[50:]))


def test_the_default_folds_are_no_more_than_the_groups():
    assert search(Spy()).fit(X[:12], Y[:12], groups=GROUPS[:12]).n_splits_ == 4


@pytest.mark.parametrize(
    ("model", "cv", "message"),
    [
        (piped(their_search(DummyClassifier(), 2)), 2, "without regard to groups"),
        (RidgeClassifierCV(), 2, "without regard to groups"),
        (search(DummyClassifier(), cv=ours.KFold(2)), 2, "ignored by KFold"),
        (DummyClassifier(), [(range(40), range(40, 72))], "one group on both sides"),
    ],
)
def test_a_split_that_ignores_groups_is_pointed_out(model, cv, message):
    with pytest.warns(DataWarning, match=message):
        ours.cross_val_score(model, X, Y, groups=GROUPS, cv=cv)
