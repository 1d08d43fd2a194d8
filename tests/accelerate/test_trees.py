"""Fitting. With whole weights a classifier must be scikit-learn's to the last node."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import clone, ensemble
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import brisklearn
from accelerate.comparing import falling_back, natively
from brisklearn._accelerate.trees import plans

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 6))
NUMBERS = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=400)
LABELS = np.array(["b", "a", "c"])[np.digitize(NUMBERS, [-0.5, 1])]
COUNTS, FRACTIONS = RNG.integers(0, 4, 400), RNG.random(400)
TIED = np.round(X * [1, 2, 0.4, 0.3, 0, 5])
TABLES = {
    "continuous": X,
    "tied": TIED,
    "gaps": np.where(RNG.random(X.shape) < 0.2, np.nan, TIED),
    "close values": X * [1e-6, 1e-5, 1e-8, 1e-6, 1e-7, 1e-5] + [0, 1, 0, 0, 0, 0],
    "sparse": sparse.csr_array(TIED),
    "very sparse": sparse.csr_array(
        np.tile(TIED, 10) * (np.random.default_rng(1).random((400, 60)) < 0.06)
    ),
    "frame": pd.DataFrame(X, columns=list("abcdef")),
}
# Numbers, flags from rare to common, two values that are close, and last a column with gaps.
MIXED = np.c_[
    TIED,
    TABLES["close values"][:, :2],
    RNG.random((400, 9)) < np.linspace(0.02, 0.98, 9),
    (X[:, 4] > 0) * 1e-8,
    TABLES["gaps"][:, 0],
]
CLASSIFIERS = [
    DecisionTreeClassifier(),
    ExtraTreeClassifier(),
    ensemble.RandomForestClassifier(2),
    ensemble.ExtraTreesClassifier(2),
]


def name_of(model):
    return type(model).__name__


def assert_same(ours, plain, within=0):
    """Objects with the same attributes, of the same types and values."""
    assert type(ours) is type(plain)
    if hasattr(plain, "fit"):
        assert vars(ours).keys() == vars(plain).keys()
        for name, value in vars(plain).items():
            assert_same(vars(ours)[name], value, within)
    elif hasattr(plain, "node_count"):
        for name in [
            "children_left",
            "children_right",
            "feature",
            "threshold",
            "missing_go_to_left",
        ]:
            assert_same(getattr(ours, name), getattr(plain, name))
        for name in ["max_depth", "n_node_samples", "weighted_n_node_samples", "value"]:
            assert_same(getattr(ours, name), getattr(plain, name), within)
        np.testing.assert_allclose(ours.impurity, plain.impurity, atol=1e-10)
    elif isinstance(plain, list):
        for pair in zip(ours, plain, strict=True):
            assert_same(*pair, within)
    elif within and np.asarray(plain).dtype.kind == "f":
        np.testing.assert_allclose(ours, plain, within, within, strict=True)
    else:
        np.testing.assert_array_equal(ours, plain, strict=True)


def check_fit(model, *data, within=0):
    model = clone(model).set_params(random_state=3)
    with natively(f"{name_of(model)}.fit"):
        ours = clone(model).fit(*data)
    assert b"brisklearn" not in pickle.dumps(ours)
    assert_same(ours, model.fit(*data), within)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=name_of)
def test_classifiers_grow_the_same_trees(model, criterion, table):
    check_fit(clone(model).set_params(criterion=criterion), TABLES[table], LABELS)


@pytest.mark.parametrize(
    "rules",
    [
        {"max_depth": 3, "max_features": 9},
        {"min_samples_leaf": 0.01, "max_features": 0.5},
        {"min_samples_split": 20, "class_weight": {"a": 2, "b": 1, "c": 0}},
        {"min_weight_fraction_leaf": 0.03},
        {"max_leaf_nodes": 40, "criterion": "log_loss"},
        {"min_impurity_decrease": 0.004},
        {"ccp_alpha": 0.004},
    ],
    ids=str,
)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=name_of)
def test_rules_and_whole_weights(model, rules):
    check_fit(clone(model).set_params(**rules), TABLES["gaps"], LABELS, COUNTS)


@pytest.mark.parametrize(
    "rules",
    [
        {"max_features": 3},
        {"min_samples_leaf": 3, "bootstrap": True},
        {"min_weight_fraction_leaf": 0.02},
        {"max_leaf_nodes": 30, "min_impurity_decrease": 0.002},
    ],
    ids=str,
)
def test_extra_trees_that_try_all_columns_at_once(rules, simd_level):
    table = np.c_[MIXED[:, :-1], -TIED]
    check_fit(ensemble.ExtraTreesClassifier(2, **rules), table, np.arange(400) % 9, COUNTS)


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"max_features": 0.25},
        {"min_samples_leaf": 3},
        {"min_weight_fraction_leaf": 0.02},
        {"max_leaf_nodes": 30},
    ],
    ids=str,
)
def test_regression_on_flags_and_in_small_nodes(rules, simd_level):
    # Sums of these targets are exact, so rounding breaks no tie.
    y = np.round((NUMBERS + MIXED[:, 9] - MIXED[:, 12]) * 2**16) / 2**16
    check_fit(ensemble.RandomForestRegressor(2, **rules), MIXED, y, within=1e-12)


def test_extra_trees_that_change_their_search_as_nodes_shrink():
    wide = RNG.integers(0, 5, (3000, 200))
    check_fit(ensemble.ExtraTreesClassifier(1), wide, wide[:, :4].sum(axis=1) // 4)


def test_many_classes_in_a_table_that_is_copied_branch_by_branch():
    wide = RNG.integers(0, 3, (2500, 80)) * (RNG.random(80) < 0.8)
    check_fit(ensemble.RandomForestClassifier(1), wide, wide[:, :20].sum(axis=1) % 20)


@pytest.mark.parametrize(
    "drawing", [{"max_samples": 0.6}, {"class_weight": "balanced"}, {"max_samples": 700}]
)
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_out_of_bag_rows_are_those_left_out(drawing):
    forest = ensemble.RandomForestClassifier(12, max_depth=3, oob_score=True, **drawing)
    check_fit(forest, X, LABELS, FRACTIONS)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeRegressor(max_leaf_nodes=12), NUMBERS),
        (DecisionTreeRegressor(max_depth=4), np.c_[NUMBERS, X[:, 3]]),
        (ExtraTreeRegressor(max_depth=4), NUMBERS),
        (ensemble.RandomForestRegressor(2, max_features=2), NUMBERS),
        (ensemble.ExtraTreesRegressor(2), NUMBERS),
        (DecisionTreeClassifier(class_weight="balanced", max_depth=3), LABELS),
        (
            ensemble.RandomForestClassifier(2, class_weight="balanced_subsample", max_depth=2),
            LABELS,
        ),
    ],
)
def test_fractions_give_the_same_trees_where_nothing_ties(model, y):
    check_fit(model.set_params(min_samples_leaf=15), X, y, FRACTIONS, within=1e-12)


@pytest.mark.parametrize(
    "member", [None, DecisionTreeClassifier(max_depth=2, class_weight="balanced")]
)
@pytest.mark.parametrize("table", ["frame", "sparse"])
@pytest.mark.filterwarnings("ignore:divide by zero encountered in log")
def test_adaboost(member, table):
    model = ensemble.AdaBoostClassifier(member, n_estimators=5, learning_rate=0.7)
    check_fit(model, TABLES[table], LABELS, FRACTIONS * COUNTS, within=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.AdaBoostClassifier(n_estimators=5),
        ensemble.RandomForestClassifier(3, max_leaf_nodes=30, min_samples_leaf=2),
        ensemble.RandomForestClassifier(3, max_features=None),
    ],
    ids=["AdaBoost", "best first", "all columns"],
)
def test_very_sparse_rows_with_close_values(model):
    rows = TABLES["very sparse"].copy()
    rows.data += np.resize([0, 3e-8, -5e-8], rows.nnz)
    check_fit(model, rows * np.resize([1, 1e-7], 60), LABELS, COUNTS + 1, within=1e-12)


def test_a_random_state_is_left_where_scikit_learn_leaves_it():
    def fit_twice(model):
        source = np.random.RandomState(0)
        model = clone(model).set_params(random_state=source).fit(TIED, LABELS)
        if hasattr(model, "warm_start"):
            model.set_params(warm_start=True, n_estimators=3)
        return [model.fit(TIED, LABELS).predict_proba(X), source.rand()]

    for model in (*CLASSIFIERS, ensemble.AdaBoostClassifier(n_estimators=2)):
        with natively(f"{name_of(model)}.fit"):
            ours = fit_twice(model)
        assert_same(ours, fit_twice(model), 1e-12)


def test_an_interrupt_leaves_the_arrays_in_its_traceback_readable(monkeypatch):
    kept = []

    def interrupt(nodes, values, *rest):
        kept.extend([values, values.copy()])
        raise KeyboardInterrupt

    monkeypatch.setattr(plans, "sklearn_tree", interrupt)
    with brisklearn.accelerate(), pytest.raises(KeyboardInterrupt):
        ensemble.ExtraTreesClassifier(8, n_jobs=3, random_state=0).fit(X, LABELS)
    assert_same(*kept)


@pytest.mark.parametrize(
    "model", [ensemble.ExtraTreesClassifier(2), ensemble.GradientBoostingClassifier()], ids=name_of
)
def test_long_sparse_indices_are_refused_in_scikit_learns_words(model):
    rows = sparse.csc_array(TIED)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    with brisklearn.accelerate(), pytest.raises(ValueError, match="int64 index"):
        model.fit(rows, LABELS)


def test_threads_do_not_change_a_regression_forest():
    forest = ensemble.RandomForestRegressor(random_state=0)
    with natively("RandomForestRegressor.fit"):
        for count in (1, 4):
            fits = [clone(forest).set_params(n_estimators=count, n_jobs=n) for n in (1, 3)]
            assert_same(*(each.fit(X, NUMBERS).estimators_ for each in fits))


@pytest.mark.parametrize(
    ("model", "member"),
    [
        (ensemble.BaggingClassifier(n_estimators=3, max_samples=0.5), "DecisionTreeClassifier"),
        (
            ensemble.GradientBoostingRegressor(
                n_estimators=4, subsample=0.5, min_samples_leaf=15, ccp_alpha=1e-3
            ),
            "DecisionTreeRegressor",
        ),
        (
            ensemble.AdaBoostRegressor(DecisionTreeRegressor(max_depth=2), n_estimators=3),
            "DecisionTreeRegressor",
        ),
    ],
)
def test_ensembles_that_stay_scikit_learns(model, member):
    y = LABELS if "Classifier" in member else NUMBERS
    method = "score_samples" if hasattr(model, "score_samples") else "predict"
    model.set_params(random_state=0)
    with natively(f"{member}.fit"):
        clone(model).fit(-X, y)
        ours = getattr(clone(model).fit(X, y), method)(X)
    assert_same(ours, getattr(model.fit(X, y), method)(X), 1e-12)


def test_a_subclass_of_a_forest_has_its_trees_grown_natively():
    class Mine(ensemble.RandomForestClassifier):
        pass

    with natively("DecisionTreeClassifier.fit"):
        ours = Mine(2, random_state=0).fit(TABLES["gaps"], LABELS)
    assert_same(ours, Mine(2, random_state=0).fit(TABLES["gaps"], LABELS))


@pytest.mark.parametrize(
    ("model", "data", "reason"),
    [
        (DecisionTreeRegressor(criterion="poisson"), (X, X[:, :2] ** 2), "several outputs"),
        (ensemble.ExtraTreesClassifier(1), (X, X[:, :2] > 0), "several outputs"),
        (DecisionTreeClassifier(), (X, LABELS, COUNTS - 0.1), "negative weights"),
        (ExtraTreeRegressor(max_features=1, max_depth=3), (X, NUMBERS), "few columns"),
    ],
)
def test_fallbacks(model, data, reason):
    model.set_params(random_state=0)
    with falling_back(f"{name_of(model)}.fit", reason, force=False):
        ours = clone(model).fit(*data)
    assert_same(ours, model.fit(*data))


@pytest.mark.parametrize("model", CLASSIFIERS, ids=name_of)
@pytest.mark.parametrize("table", ["continuous", "gaps", "close values", "sparse"])
@pytest.mark.parametrize("leaves", [None, 15])
def test_monotonic_classifiers_are_scikit_learns(model, table, leaves):
    model = clone(model).set_params(
        monotonic_cst=[1, -1, 1, 0, 0, 0], max_leaf_nodes=leaves, random_state=0
    )
    with natively(f"{name_of(model)}.fit"):
        ours = clone(model).fit(TABLES[table], NUMBERS > 0, COUNTS)
    assert_same(ours, model.fit(TABLES[table], NUMBERS > 0, COUNTS))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("trends", [None, [1, -1, 1, 0, 0, 0]], ids=["free", "monotonic"])
@pytest.mark.parametrize("table", ["continuous", "gaps", "sparse"])
@pytest.mark.parametrize("kind", [DecisionTreeRegressor, ensemble.ExtraTreesRegressor])
def test_regression_criteria_and_constraints(criterion, trends, table, kind):
    model = kind(criterion=criterion, monotonic_cst=trends, random_state=0)
    model.set_params(max_depth=3, min_samples_leaf=15)
    model.set_params(**({} if kind is DecisionTreeRegressor else {"n_estimators": 2}))
    data = TABLES[table], np.exp(NUMBERS / 3), FRACTIONS + 1
    with natively(f"{name_of(model)}.fit"):
        ours = clone(model).fit(*data)
    assert_same(ours, model.fit(*data), 1e-9)
