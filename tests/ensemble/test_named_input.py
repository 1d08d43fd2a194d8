"""Ensembles keep the names that rows carry, and leave dicts to a member that wants them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer

from brisklearn.base import clone
from brisklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    CascadeClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from brisklearn.linear_model import LogisticRegression
from brisklearn.pipeline import make_pipeline

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
Y = TABLE["a"].to_numpy() > 0
FORMS = {
    "series": lambda table: [row for _, row in table.iterrows()],
    "named tuples": lambda table: list(table.itertuples(index=False)),
    "structured": lambda table: table.to_records(index=False),
    "columns": lambda table: table.to_dict("list"),
}
MODELS = [
    BaggingClassifier(n_estimators=3, random_state=0),
    BaggingClassifier(LogisticRegression(), 3, max_features=2, random_state=0),
    AdaBoostClassifier(n_estimators=2, random_state=0),
    VotingClassifier([("linear", LogisticRegression())]),
]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", FORMS)
def test_records_are_matched_by_name(model, form):
    fitted, reordered = clone(model).fit(TABLE, Y), TABLE[["c", "a", "b"]]
    expected = fitted.predict(TABLE)
    assert_array_equal(fitted.predict(FORMS[form](reordered)), expected)
    assert_array_equal(fitted.predict(TABLE.to_dict("records")), expected)
    assert_array_equal(clone(model).fit(FORMS[form](TABLE), Y).predict(reordered), expected)


def test_dicts_with_their_own_keys_reach_a_vectoriser():
    rows = [{"a": value, f"word{row % 7}": 1} for row, value in enumerate(TABLE["a"])]
    member = make_pipeline(DictVectorizer(sparse=False), LogisticRegression())
    for model in (
        BaggingClassifier(member, 2, random_state=0),
        CascadeClassifier([("first", member), ("last", member)], random_state=0),
    ):
        assert model.fit(rows, Y).score(rows, Y) > 0.9


@pytest.mark.parametrize("ensemble", [RandomForestClassifier, BaggingClassifier])
def test_trees_of_an_ensemble_take_arrays_without_a_warning(ensemble):
    model, array = ensemble(n_estimators=2).fit(TABLE, Y), TABLE.to_numpy()
    tree = model.estimators_[0]
    assert_array_equal(tree.predict(array), tree.predict(TABLE[["c", "a", "b"]]))
    for named in (model, tree.fit(TABLE, Y)):
        with pytest.warns(UserWarning, match="valid feature names"):
            named.predict(array)
