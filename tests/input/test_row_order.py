"""Targets and weights whose pandas index is that of X in another order."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import ensemble, tree
from brisklearn.active import ActiveLearner
from brisklearn.base import clone
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import LogisticRegression
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler

X = pd.DataFrame({"a": np.arange(300.0)})
Y = X["a"] >= 150
MEMBERS = [("first", LogisticRegression()), ("last", tree.DecisionTreeClassifier())]
MODELS = [
    tree.DecisionTreeClassifier(),
    tree.ObliqueTreeClassifier(),
    ensemble.RandomForestClassifier(3),
    ensemble.BaggingClassifier(n_estimators=3),
    ensemble.AdaBoostClassifier(n_estimators=3),
    ensemble.VotingClassifier(MEMBERS),
    ensemble.CascadeClassifier(MEMBERS, random_state=0),
    ensemble.MixtureOfExpertsClassifier(n_init=1, random_state=0),
    ActiveLearner(LogisticRegression()),
    make_pipeline(StandardScaler(), LogisticRegression()),
]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_another_order_is_pointed_out_and_the_advice_works(model):
    backwards = Y[::-1]
    with pytest.warns(DataWarning, match=r"X and y have the same index.*y\.loc\[X\.index\]"):
        clone(model).fit(X, backwards)
    assert clone(model).fit(X, backwards.loc[X.index]).score(X, Y) > 0.9
    assert clone(model).fit(X, backwards.to_numpy()).score(X, Y) < 0.1


def test_weights():
    with pytest.warns(DataWarning, match="X and sample_weight"):
        tree.DecisionTreeClassifier().fit(X, Y, sample_weight=X["a"][::-1])


def test_shuffled_renumbered_and_repeated_rows_are_no_cause():
    model, rows = tree.DecisionTreeClassifier(), np.random.default_rng(0).permutation(300)
    for part in (rows, rows[:200], rows // 2 * 2):
        assert model.fit(X.iloc[part], Y.iloc[part]).score(X, Y) > 0.98
    for part in (rows[:200], rows // 2 * 2):
        assert model.fit(X.iloc[part].reset_index(drop=True), Y.iloc[part]).score(X, Y) > 0.98
