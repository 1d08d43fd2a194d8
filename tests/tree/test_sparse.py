"""Sparse rows give the very trees, and the very answers, of the dense matrix."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from brisklearn import _core
from brisklearn._runtime.prepared import Preparations, sharing_work
from brisklearn.base import clone, is_classifier
from brisklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    CascadeClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from brisklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueTreeClassifier,
    export_text,
)
from sparse_forms import sparse_forms

RNG = np.random.default_rng(0)
N = 500


def table(n_columns, n_rows=N):
    """Columns from full to empty, as words are."""
    is_entry = RNG.random((n_rows, n_columns)) < 1.5 / np.arange(1, n_columns + 1) ** 0.9
    return np.where(is_entry, RNG.normal(size=is_entry.shape), 0)


WORDS = table(300)
TABLES = {
    "signed": WORDS,
    "counts": np.abs(np.round(2 * WORDS)).astype(np.float32),
    "gaps": np.where(np.abs(WORDS) > 1.2, np.nan, np.round(3 * WORDS)),
    "repeated rows": np.pad(WORDS[:, 20:], ((0, 0), (0, 900)))[np.arange(N) % 150],
    "narrow": WORDS[:, :6],
    "common and rare": np.c_[WORDS[:, :4] + 1, np.sign(WORDS[:, 1:150]), np.full(N, 2)],
}
NUMBERS = WORDS[:, :40].sum(axis=1) + RNG.normal(size=N)
LABELS = np.digitize(NUMBERS, [-1, 1])
WEIGHTS = {"even": None, "whole": RNG.integers(0, 4, N), "fractional": RNG.random(N)}
RULES = [
    {},
    {"max_features": "sqrt"},
    {"max_features": 1, "min_samples_leaf": 4},
    {"max_features": 0.5, "max_leaf_nodes": 40},
    {"splitter": "random", "min_weight_fraction_leaf": 0.01},
    {"splitter": "random", "max_features": "sqrt"},
    {"min_impurity_decrease": 0.002, "ccp_alpha": 0.004},
]
TASKS = {
    "entropy": (DecisionTreeClassifier(), LABELS),
    "gini": (DecisionTreeClassifier(criterion="gini"), LABELS),
    "many classes": (DecisionTreeClassifier(), np.argsort(np.argsort(NUMBERS)) // 20),
    "numbers": (DecisionTreeRegressor(), NUMBERS),
    "two targets": (DecisionTreeRegressor(), np.c_[NUMBERS, LABELS]),
}


def assert_same_tree(ours, theirs):
    names = {field.name for field in fields(ours)} - {"_values"} | {"value"}
    for name in names:
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), name)


def both_fits(model, X, *arguments):
    model = clone(model).set_params(random_state=1)
    return clone(model).fit(sparse.csr_array(X), *arguments), model.fit(X, *arguments)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", TABLES)
def test_a_tree_is_the_dense_tree(kind, task):
    model, y = TASKS[task]
    start = list(TABLES).index(kind) + list(TASKS).index(task)
    for turn, rules in enumerate(RULES, start):
        weights = list(WEIGHTS.values())[turn % 3]
        ours, dense = both_fits(clone(model).set_params(**rules), TABLES[kind], y, weights)
        assert_same_tree(ours.tree_, dense.tree_)


@pytest.mark.parametrize("max_features", [None, 0.5])
def test_threads_within_a_tree_change_nothing(max_features):
    X = table(200, 4000)
    model = DecisionTreeClassifier(max_features=max_features, n_jobs=3)
    ours, dense = both_fits(model, X, X[:, :30].sum(axis=1) > 0)
    assert_same_tree(ours.tree_, dense.tree_)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(20, oob_score=True),
        RandomForestClassifier(4, class_weight="balanced_subsample"),
        ExtraTreesClassifier(4),
        RandomForestRegressor(20, max_features="sqrt", oob_score=True),
        BaggingClassifier(n_estimators=3, max_features=0.7, bootstrap_features=True),
        BaggingRegressor(DecisionTreeRegressor(max_depth=4), 20, oob_score=True),
        AdaBoostClassifier(n_estimators=6),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:.*rows were drawn by every")
def test_an_ensemble_is_the_dense_ensemble(model, weights):
    X = TABLES["gaps"]
    ours, dense = both_fits(model, X, LABELS if is_classifier(model) else NUMBERS, WEIGHTS[weights])
    for one, other in zip(ours.estimators_, dense.estimators_, strict=True):
        assert_same_tree(one.tree_, other.tree_)
    assert getattr(ours, "oob_score_", None) == getattr(dense, "oob_score_", None)
    for method in ("predict", "predict_proba", "predict_interval", "apply"):
        if hasattr(model, method):
            expected = getattr(dense, method)(X)
            np.testing.assert_array_equal(getattr(ours, method)(sparse.csr_array(X)), expected)


@pytest.mark.parametrize("kind", ["signed", "gaps", "narrow"])
@pytest.mark.parametrize("n_rows", [1, 20, N])
def test_either_kind_predicts_after_a_fit_on_the_other(kind, n_rows):
    ours, dense = both_fits(RandomForestClassifier(5), TABLES[kind], LABELS)
    X = TABLES[kind][:n_rows] * 1.1
    rows = sparse.csr_array(X)
    np.testing.assert_array_equal(dense.predict_proba(rows), ours.predict_proba(X))
    assert (dense.decision_path(rows)[0] != ours.decision_path(X)[0]).nnz == 0


def test_every_sparse_form_is_read():
    X = TABLES["counts"]
    dense = DecisionTreeClassifier(random_state=0).fit(X, LABELS)
    for rows in sparse_forms(X).values():
        ours = clone(dense).fit(rows, LABELS)
        assert export_text(ours) == export_text(dense)
        np.testing.assert_array_equal(ours.apply(rows), dense.apply(X))


def test_a_matrix_without_entries_gives_one_leaf():
    model = DecisionTreeRegressor().fit(sparse.csr_array((4, 9)), [1, 2, 3, 6])
    assert model.predict(sparse.eye_array(2, 9)).tolist() == [3, 3]


@pytest.mark.parametrize("other", [np.float32, np.float64])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_entries_are_rounded_as_the_float32_columns_of_fit_were(other):
    low = np.float32(1)
    X = pd.DataFrame({"a": [low, np.nextafter(low, 2 * low)], "b": np.zeros(2, other)})
    model = DecisionTreeClassifier().fit(X, [0, 1])
    # On the threshold's other side before rounding, or after it.
    new = np.array([[1 + 2.0**-24 * share, 0] for share in (0.9, 1, 1.1, 2)])
    np.testing.assert_array_equal(model.predict(sparse.csr_array(new)), model.predict(new))
    assert model._coded(sparse.csr_array(new))[0, 0] == 1


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_zero_may_be_a_category():
    X = pd.DataFrame({"a": pd.Categorical([-1, 0, 5, 0])})
    model = DecisionTreeClassifier().fit(X, [0, 1, 0, 1])
    assert model.predict(sparse.csr_array([[0], [-1], [5]])).tolist() == [1, 0, 0]


def test_long_sparse_rows_meet_categories_in_the_shared_predictor():
    X = pd.DataFrame(TABLES["gaps"])
    X[0] = pd.Categorical(LABELS * (np.arange(N) % 3))
    model = RandomForestClassifier(5, max_features=0.5, random_state=0).fit(X, LABELS)
    assert any(len(member.tree_.categories) for member in model)
    leaves = model._ensemble().leaves(sparse.csr_array(model._coded(X)), 2)
    np.testing.assert_array_equal(leaves, model.apply(X))


def test_a_warm_start_knows_its_rows_in_the_other_kind():
    whole = RandomForestClassifier(40, oob_score=True, random_state=0).fit(WORDS, LABELS)
    parts = clone(whole).set_params(n_estimators=30, warm_start=True).fit(WORDS, LABELS)
    parts.set_params(n_estimators=40).fit(sparse.csr_array(WORDS), LABELS)
    np.testing.assert_array_equal(parts.oob_decision_function_, whole.oob_decision_function_)


@pytest.mark.parametrize("kind", [VotingClassifier, CascadeClassifier])
@pytest.mark.filterwarnings("ignore:Stage .* rejects no")
def test_wrappers_hand_sparse_rows_on(kind):
    members = [(str(seed), RandomForestClassifier(5, random_state=seed)) for seed in range(2)]
    model = kind(members, **({"random_state": 0} if kind is CascadeClassifier else {}))
    rows, y = sparse.coo_array(WORDS), NUMBERS > 0
    expected = clone(model).fit(WORDS, y).predict(WORDS)
    np.testing.assert_array_equal(model.fit(rows, y).predict(rows), expected)


def test_bad_sparse_input_is_refused():
    with pytest.raises(ValueError, match="infinity in column 1"):
        DecisionTreeClassifier().fit(sparse.csr_array([[0, np.inf], [1, 0]]), [0, 1])
    with pytest.raises(ValueError, match="X has 3 features"):
        DecisionTreeClassifier().fit(np.eye(2), [0, 1]).predict(sparse.eye_array(3))
    with pytest.raises(TypeError, match="sparse"):
        ObliqueTreeClassifier().fit(sparse.eye_array(2), [0, 1])


def test_fits_on_one_fold_rank_it_once(monkeypatch):
    models = [
        DecisionTreeClassifier(random_state=0),
        RandomForestClassifier(3, max_depth=3, random_state=0),
    ]
    expected = [clone(model).fit(WORDS, LABELS).predict_proba(WORDS) for model in models]
    made, make = [], _core.RankedTable
    monkeypatch.setattr(_core, "RankedTable", lambda *given: made.append(1) or make(*given))
    with sharing_work(Preparations(WORDS)):
        found = [model.fit(WORDS, LABELS).predict_proba(WORDS) for model in models]
    np.testing.assert_array_equal(found, expected)
    assert len(made) == 1
    AdaBoostClassifier(n_estimators=4).fit(WORDS, LABELS)
    assert len(made) == 2
