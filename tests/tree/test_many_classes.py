"""Beyond 16 classes a tree stores only its leaves' classes, and must not show it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from allocations import traced_memory
from brisklearn import load, save
from brisklearn._trees.structure import node_values
from brisklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from brisklearn.tree import (
    DecisionTreeClassifier,
    ObliqueTreeClassifier,
    Tree,
    export_rules,
    export_text,
)


def sectors(n_rows, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    angles = np.arctan2(X[:, 0], X[:, 1]) + rng.normal(size=n_rows) / 20
    return X, (angles / (2 * np.pi) % 1 * n_classes).astype(int)


@pytest.mark.parametrize("weighting", ["none", "whole", "fractional"])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(criterion="gini", max_depth=5),
        DecisionTreeClassifier(max_leaf_nodes=25),
        DecisionTreeClassifier(min_impurity_decrease=0.02),
        DecisionTreeClassifier(ccp_alpha=0.02),
        ObliqueTreeClassifier(ccp_alpha=0.02),
    ],
    ids=repr,
)
def test_each_node_has_the_shares_of_the_rows_that_pass_it(model, weighting):
    X, y = sectors(700, 40)
    weights = {"none": np.ones(700), "whole": np.arange(700) % 7, "fractional": np.exp(X[:, 2])}
    model.set_params(random_state=0).fit(X, y, weights[weighting])
    totals = model.decision_path(X).T @ (np.eye(40)[y] * weights[weighting][:, None])
    expected = totals / totals.sum(axis=1, keepdims=True)
    tree, precision = model.tree_, 1e-13 * (weighting == "fractional")
    assert_allclose(tree.value, expected[:, None], rtol=precision, strict=True)
    assert_allclose([node_values(tree, n) for n in range(tree.node_count)], expected, precision)
    assert not tree.value.flags.writeable
    assert_array_equal(model.predict_proba(X), tree.value[model.apply(X), 0])
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


def test_a_forest_is_the_mean_of_its_trees_on_any_number_of_threads():
    X, y = sectors(3000, 40)
    forest = RandomForestClassifier(3, min_samples_leaf=3, random_state=0, n_jobs=1).fit(X, y)
    total = sum(member.tree_.value[member.apply(X), 0] for member in forest)
    assert_array_equal(forest.set_params(n_jobs=2).fit(X, y).predict_proba(X), total / 3)


def test_the_stored_size_follows_the_nodes_and_not_the_classes(tmp_path):
    X, y = sectors(3000, 500)
    forest = ExtraTreesClassifier(2, random_state=0).fit(X, y)
    expected = forest[0].predict(X), forest[0].tree_.value
    save(forest, tmp_path / "forest.brisk")
    pickled, most = pickle.dumps(forest), 100 * sum(one.tree_.node_count for one in forest)
    assert max(len(pickled), (tmp_path / "forest.brisk").stat().st_size) < most
    for copy in (pickle.loads(pickled), load(tmp_path / "forest.brisk")):
        assert_array_equal(copy[0].predict(X), expected[0])
        assert_array_equal(copy[0].tree_.value, expected[1])


def peak_megabytes(call):
    with traced_memory() as memory:
        result = call()
    return result, memory.peak / 1e6


TREE = DecisionTreeClassifier(min_samples_leaf=2)


@pytest.mark.parametrize(
    "model",
    [
        TREE,
        ObliqueTreeClassifier(max_depth=2),
        RandomForestClassifier(2),
        BaggingClassifier(n_estimators=2, max_features=2),
        AdaBoostClassifier(TREE, n_estimators=2),
        VotingClassifier([("a", TREE), ("b", RandomForestClassifier(1))], voting="soft"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_labels_come_without_a_score_for_every_row_and_class(model):
    model.fit(*sectors(3000, 600))
    X = sectors(20_000, 1, seed=1)[0]  # The scores would take 96 MB.
    model.predict(X[:1])
    labels, peak = peak_megabytes(lambda: model.predict(X))
    assert peak < 50
    assert_array_equal(labels[::9], model.classes_[model.predict_proba(X[::9]).argmax(axis=1)])
    if hasattr(model, "staged_predict"):
        stages, peak = peak_megabytes(lambda: list(model.staged_predict(X)))
        assert peak < 50
        assert_array_equal(stages, [model.estimators_[0].predict(X), labels])


def test_reading_a_tree_makes_no_table_of_nodes_by_classes():
    model = DecisionTreeClassifier().fit(*sectors(3000, 1000))
    for read in (export_text, export_rules, lambda model: model.feature_importances_):
        assert peak_megabytes(lambda read=read: read(model))[1] < 10


def test_a_tree_stored_with_all_its_shares_is_upgraded():
    X, y = sectors(500, 30)
    model = DecisionTreeClassifier(min_samples_leaf=4).fit(X, y, np.exp(X[:, 2]))
    before, expected = model.tree_, model.predict_proba(X)
    state = {name: part for name, part in vars(before).items() if not name.startswith("_")}
    model.tree_ = object.__new__(Tree)
    model.tree_.__setstate__({**state, "value": before.value})
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(model.tree_.value, before.value)
    assert len(pickle.dumps(model.tree_)) < before.value.nbytes / 2


@pytest.mark.parametrize(
    ("field", "value"), [("classes", 30), ("classes", -1), ("starts", 10**9), ("starts", -1)]
)
def test_damaged_lists_of_classes_are_refused(field, value):
    X, y = sectors(200, 30)
    model = DecisionTreeClassifier().fit(X, y)
    listed = model.tree_._values
    damaged = getattr(listed, field).copy()
    damaged[-1] = value
    model.tree_ = replace(model.tree_, _values=replace(listed, **{field: damaged}))
    for use in (model.predict, lambda _: model.tree_.value):
        with pytest.raises(ValueError, match="damaged"):
            use(X)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        ObliqueTreeClassifier(max_depth=1),
        RandomForestClassifier(2),
        BaggingClassifier(n_estimators=2),
        AdaBoostClassifier(n_estimators=2),
    ],
    ids=repr,
)
def test_probabilities_that_cannot_fit_are_refused_and_predict_works(model, monkeypatch):
    monkeypatch.setattr("brisklearn._runtime.memory.memory_limit", lambda: 10**8)
    X = np.arange(20_000.0).reshape(-1, 1)
    model.fit(X[::5], np.arange(4000) // 4)
    with pytest.raises(MemoryError, match="use predict"):
        model.predict_proba(X)
    assert model.predict(X).shape == (20_000,)
    if hasattr(model, "oob_score"):
        with pytest.raises(MemoryError, match="oob_score=False"):
            model.set_params(oob_score=True).fit(X, np.arange(20_000) // 20)
