import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import tree as peer

import tree_oracle as oracle
from brisklearn.exceptions import DataWarning
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from facilities import pl

LARGEST = np.finfo(float).max


@pytest.fixture(scope="module")
def regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4)).astype(np.float32)
    return X, X[:, 0] * X[:, 1] + rng.normal(size=600), rng.uniform(0.5, 2, 600)


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 4},
        {"max_leaf_nodes": 17},
        {"min_samples_split": 0.1},
        {"min_weight_fraction_leaf": 0.03},
        {"min_impurity_decrease": 0.008},
        {"ccp_alpha": 0.012},
    ],
)
@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "DecisionTreeClassifier"])
def test_limits_mean_what_they_do_in_scikit_learn(regression, name, params):
    X, y, weights = regression
    ours = DecisionTreeRegressor(min_samples_leaf=8, **params)
    if name == "DecisionTreeClassifier":
        y = np.digitize(y, [-0.5, 0.5])
        ours = DecisionTreeClassifier(min_samples_leaf=8, class_weight={0: 2, 1: 1, 2: 1}, **params)
    settings = {key: value for key, value in ours.get_params().items() if key != "n_jobs"}
    theirs = getattr(peer, name)(**settings).fit(X, y, weights)
    ours.fit(X, y, weights)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert ours.get_n_leaves() > 2
    np.testing.assert_allclose(
        ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)], atol=1e-12
    )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


def test_pruning_path_and_decision_path_match_scikit_learn(regression):
    X, y, weights = regression
    ours, theirs = (
        m(min_samples_leaf=8) for m in (DecisionTreeRegressor, peer.DecisionTreeRegressor)
    )
    path, expected = (m.cost_complexity_pruning_path(X, y, weights) for m in (ours, theirs))
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, rtol=1e-9)
    np.testing.assert_allclose(path.impurities, expected.impurities, rtol=1e-9)
    assert (ours.fit(X, y).decision_path(X) != theirs.fit(X, y).decision_path(X)).nnz == 0
    assert ours.set_params(ccp_alpha=path.ccp_alphas[-1]).fit(X, y, weights).get_n_leaves() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 7, 257, 5000])
@pytest.mark.parametrize("gap_share", [0, 0.1])
def test_predictor_agrees_with_a_plain_walk(dtype, n_rows, gap_share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    X[rng.random(X.shape) < 0.1] = np.nan
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=500))
    # Queries on the thresholds themselves, as far as the type can hold them.
    queries = rng.choice(model.tree_.threshold.clip(-9, 9), (n_rows, 3)).astype(dtype)
    queries[rng.random(queries.shape) < gap_share] = np.nan
    np.testing.assert_array_equal(model.apply(queries), oracle.leaves(model.tree_, queries))


@pytest.mark.parametrize(
    "x",
    [
        [0, 1e-7],
        1.7e9 + np.arange(10),
        [1, np.nextafter(1, 2)],
        [np.nextafter(LARGEST, 0), LARGEST],
        [-LARGEST, LARGEST],
        [0, 5e-324],
    ],
)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_close_and_extreme_values_are_split(x, splitter):
    X, y = np.array(x, float)[:, None], np.arange(len(x)) >= len(x) // 2
    model = DecisionTreeClassifier(splitter=splitter, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
    if splitter == "best":
        assert model.get_n_leaves() == 2
        assert X[~y].max() <= model.tree_.threshold[0] < X[y].min()


def test_signed_zeros_are_one_value():
    assert DecisionTreeClassifier().fit([[0.0], [-0.0]], [0, 1]).get_n_leaves() == 1


@pytest.mark.parametrize(
    "y", [[0, 1e-9], [0, 5e-324], [-LARGEST, LARGEST], [1, np.nextafter(1, 2)]]
)
def test_two_targets_of_any_size_get_two_leaves(y):
    model = DecisionTreeRegressor().fit([[0], [1]], y)
    assert model.predict([[0], [1]]).tolist() == y


@pytest.mark.parametrize("exponent", [500, -500, 1000, -1000])
def test_scaled_targets_give_the_same_tree(regression, exponent):
    X, y, _ = regression
    plain, scaled = (
        DecisionTreeRegressor(max_leaf_nodes=200, random_state=0).fit(X, np.ldexp(y, e))
        for e in (0, exponent)
    )
    np.testing.assert_array_equal(scaled.tree_.threshold, plain.tree_.threshold)
    np.testing.assert_allclose(scaled.feature_importances_, plain.feature_importances_)


def test_gaps_count_in_impurities():
    X, y = np.array([[np.nan], [np.nan], [3], [4], [5], [6]]), np.arange(6.0) ** 2
    tree = DecisionTreeRegressor().fit(X, y).tree_
    assert tree.n_leaves == 5
    for node, rows in oracle.rows_of_nodes(tree, X).items():
        assert tree.impurity[node] == pytest.approx(y[rows].var())


def chain(depth):
    X, y = np.arange(depth + 1.0)[:, None], np.arange(depth + 1) % 2
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    assert model.get_depth() == depth
    np.testing.assert_array_equal(model.predict(X[::50]), y[::50])
    assert model.decision_path(X[[0, -1]]).sum(axis=1).max() == depth + 1


def test_a_deep_chain():
    chain(5000)


@pytest.mark.reference
def test_a_chain_50000_deep():
    chain(50_000)


@pytest.mark.parametrize("library", [pd, pl])
def test_raw_tables(library):
    colours = ["red", "green", "blue", None] * 5
    X = library.DataFrame({"colour": colours, "size": [1.0, None, 3.0, 2.0, 2.0] * 4})
    model = DecisionTreeClassifier().fit(X, ["warm", "cold", "warm", "cold"] * 5)
    assert model.get_n_leaves() == 2
    assert model.categories_[0].tolist() == ["blue", "green", "red"]
    assert model.categories_[1] is None
    new = library.DataFrame({"size": [1, 1, 1], "colour": ["blue", "mauve", None]})
    assert model.predict(new).tolist() == ["warm", "cold", "cold"]
    with pytest.raises(ValueError, match=r"(?i)'size'.*infinity|infinity.*'size'"):
        model.predict(library.DataFrame({"size": [np.inf], "colour": ["red"]}))


@pytest.mark.parametrize("n_classes", [2, 20])
def test_a_column_of_100000_categories(n_classes):
    rng = np.random.default_rng(0)
    codes = np.arange(200_000) % 100_000
    X, y = pd.DataFrame({"id": pd.Categorical(codes)}), rng.integers(0, n_classes, 100_000)[codes]
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    assert model.get_n_leaves() == n_classes
    np.testing.assert_array_equal(model.predict(X[::20]), y[::20])


def test_pruning_keeps_the_lists_of_categories():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 90, (2000, 2))
    X = pd.DataFrame({name: pd.Categorical(codes[:, j]) for j, name in enumerate("ab")})
    y = codes[:, 0] % 7 + codes[:, 1] % 3 + rng.normal(size=2000)
    model = DecisionTreeRegressor(ccp_alpha=0.02, random_state=0).fit(X, y)
    assert 5 < model.get_n_leaves() < 40
    counts = np.bincount(model.apply(X), minlength=model.tree_.node_count)
    np.testing.assert_array_equal(counts, model.tree_.n_node_samples * (model.tree_.feature < 0))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("children_left", 10**9),
        ("children_left", -5),
        ("children_left", 0),
        ("children_right", 1),
        ("children_right", -1),
        ("feature", 4),
        ("feature", -2),
        ("threshold", np.nan),
    ],
)
def test_tampered_trees_are_refused(regression, field, value):
    X = regression[0]
    model = DecisionTreeRegressor(max_depth=3, min_samples_leaf=120).fit(X, X[:, 0])
    model.predict(X)
    with pytest.raises(ValueError, match="read-only"):
        getattr(model.tree_, field)[1] = value
    damaged = getattr(model.tree_, field).copy()
    damaged[1] = value
    model.tree_ = replace(model.tree_, **{field: damaged})
    for use in (model.predict, model.decision_path, lambda _: model.get_depth()):
        with pytest.raises(ValueError, match="damaged"):
            use(X)
    model.tree_ = replace(model.tree_, **{field: damaged[:-1]})
    with pytest.raises(ValueError, match="damaged"):
        model.predict(X)


@pytest.mark.parametrize(
    "params",
    [
        {"criterion": "gini"},
        {"monotonic_cst": [2]},
        {"max_depth": 0},
        {"max_features": 1.5},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        DecisionTreeRegressor(**params).fit([[0], [1]], [0, 1])


@pytest.mark.filterwarnings("error")
def test_a_column_of_identifiers_brings_a_warning_unless_it_is_declared():
    X, y = pd.DataFrame({"name": [f"guest {i}" for i in range(60)]}), np.arange(60) % 2
    with pytest.warns(DataWarning, match="'name' of X has 60 distinct values in 60 rows"):
        DecisionTreeClassifier().fit(X, y)
    DecisionTreeClassifier().fit(X.astype("category"), y)
    DecisionTreeClassifier().fit(pd.concat([X, X]), np.tile(y, 2))


@pytest.mark.parametrize(
    "labels",
    [
        pd.MultiIndex.from_product([["price"], ["min", "max"]]),
        pd.date_range("2020", periods=2),
        [0.5, 1.5],
    ],
    ids=["tuples", "dates", "fractions"],
)
def test_the_columns_of_a_pivot_table_are_matched_by_label(labels):
    X = pd.DataFrame([[0, 1], [1, 0]], columns=labels)
    model = DecisionTreeClassifier().fit(X, ["a", "b"])
    assert model.predict(X.iloc[:, ::-1]).tolist() == ["a", "b"]
