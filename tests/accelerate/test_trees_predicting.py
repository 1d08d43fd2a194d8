"""Predicting from models that scikit-learn fitted, and that users then changed."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import brisklearn
from accelerate.comparing import falling_back, natively
from brisklearn import _core

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(120, 4)), RNG.normal(size=(700, 4))
NUMBERS = X[:, 0] + X[:, 1] * X[:, 2]
LABELS = np.array(["b", "a", "c"])[np.digitize(NUMBERS, [-0.5, 1])]
FITS = {
    "tree": (DecisionTreeClassifier(), LABELS, "predict predict_proba apply"),
    "two outputs": (DecisionTreeRegressor(), X[:, :2], "predict apply"),
    "forest": (ensemble.RandomForestClassifier(9), LABELS, "predict_proba apply"),
    "regression": (ensemble.RandomForestRegressor(3), NUMBERS, "predict apply"),
    "extra": (ensemble.ExtraTreesRegressor(3), X[:, :2], "predict"),
    "adaboost": (ensemble.AdaBoostClassifier(n_estimators=5), LABELS, "decision_function"),
    "binary": (ensemble.AdaBoostClassifier(n_estimators=5), NUMBERS > 0, "decision_function"),
}


def fitted(kind, rows=X):
    model, y, _ = FITS[kind]
    return copy.deepcopy(model).set_params(random_state=0).fit(rows, y)


def check_answers(kind, model, *tables):
    for method in FITS[kind][2].split():
        with natively(f"{type(model).__name__}.{method}"):
            answers = [getattr(model, method)(table) for table in tables]
        for answer, table in zip(answers, tables, strict=True):
            np.testing.assert_array_equal(answer, getattr(model, method)(table), strict=True)


@pytest.mark.parametrize("kind", FITS)
def test_every_bit_is_the_same(kind):
    narrow = NEW.astype(np.float32)
    tables = [NEW, NEW[:1], NEW[:40], narrow[::-2, ::-1], NEW.astype(int), NEW[:3].tolist()]
    if kind not in ("adaboost", "binary"):
        gaps = np.where(NEW > 1, np.nan, NEW)
        tables += [gaps, gaps[:9]]
    tables += [sparse.csr_array(NEW * (NEW > 0)), sparse.csc_matrix(NEW[:3] * (NEW[:3] > 0))]
    check_answers(kind, fitted(kind), *tables)
    frame = pd.DataFrame(NEW, columns=list("abcd")).astype({"a": int, "b": bool})
    check_answers(kind, fitted(kind, frame[:120]), frame, frame.astype({"a": "Int64"}))


@pytest.mark.parametrize("kind", FITS)
def test_long_sparse_rows(kind):
    def widened(rows):
        is_entry = np.random.default_rng(1).random((len(rows), 400)) < 0.05
        return sparse.csr_array(np.tile(rows, 100) * is_entry, dtype=np.float32)

    rows = widened(NEW)
    backwards = rows[:, ::-1]
    assert not backwards.has_sorted_indices
    check_answers(kind, fitted(kind, widened(X)), rows, rows[:1], backwards)


@pytest.mark.parametrize("kind", FITS)
def test_writes_into_the_trees_are_seen(kind):
    model = fitted(kind)
    check_answers(kind, model, NEW, NEW[:5])
    members = getattr(model, "estimators_", [model])
    tree = members[0].tree_
    tree.value[:] = RNG.random(tree.value.shape)
    tree.threshold[0] += 0.3
    tree.children_left[1] = -1
    members[-1].tree_.threshold[2] = np.nan
    del members[1:2]
    check_answers(kind, model, NEW, NEW[:5])


@pytest.mark.parametrize("rows", [NEW[:1], NEW])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("children_left", 0),
        ("children_left", -7),
        ("children_left", 10**9),
        ("feature", 4),
        ("feature", -2),
    ],
)
def test_damaged_trees_are_not_walked(field, value, rows):
    tree = fitted("tree").tree_
    getattr(tree, field)[0] = value
    rows = np.float32(rows - 9)
    assert _core.scikit_leaves([tree], rows, 2) is None
    assert _core.scikit_sums([tree], rows, 3, None, 2) is None


def test_a_node_count_beyond_the_trees_memory_is_not_believed():
    tree = fitted("tree").tree_
    tree.node_count += 10**6
    assert _core.scikit_leaves([tree], np.float32(NEW), 2) is None


def test_other_members_fall_back():
    class Constant(DummyRegressor):
        def predict(self, X, check_input):
            return super().predict(X)

    forest = fitted("regression")
    forest.estimators_[1] = Constant().fit(X, NUMBERS)
    with falling_back("RandomForestRegressor.predict", "an estimator is not"):
        answer = forest.predict(NEW)
    np.testing.assert_array_equal(answer, forest.predict(NEW))


@pytest.mark.parametrize("kind", ["tree", "forest", "adaboost"])
def test_bad_input_gets_scikit_learns_words(kind):
    frame = pd.DataFrame(X, columns=list("abcd"))
    plain, named = fitted(kind), fitted(kind, frame)
    with brisklearn.accelerate():
        for rows, words in (X[:, :3], "3 features"), (X + np.inf, "infinity"), (X[:0], "0 sample"):
            with pytest.raises(ValueError, match=words):
                plain.predict(rows)
        with pytest.raises(ValueError, match="same order"):
            named.predict(frame[list("dcba")])
        for model, rows in (plain, frame), (named, X):
            with pytest.warns(UserWarning, match="feature names") as caught:
                model.predict(rows)
            assert len(caught) == 1
