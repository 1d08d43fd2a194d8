"""Eight columns at a time give the trees that one at a time does.

A matrix that is mostly zeros is searched one column at a time if it is sparse, and in lanes if it
is dense.
"""

import functools
import gc

import numpy as np
import pytest
from scipy import sparse

from brisklearn import ensemble, tree
from brisklearn.ensemble._row_keys import row_keys

FIELDS = ["feature", "threshold", "missing_go_to_left", "n_node_samples", "impurity", "value"]
WEIGHTS = {
    "equal": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(0, 4, n),
    "heavy": lambda rng, n: rng.integers(1, 10_000, n),
    "fractional": lambda rng, n: rng.lognormal(0, 8, n),
}


def table(n, has_gaps):
    """Close rivals, with exact ties among them, and ranks of one and two bytes."""
    rng = np.random.default_rng(n)
    normal = rng.normal(size=(n, 8))
    kinds = [normal[:, :3], normal[:, :1], normal[:, 3:4].clip(0), (40 * normal[:, 4:5]).round()]
    kinds += [normal[:, 5:6] > 0, 1.7e9 + normal[:, 6:7], 1e-9 * normal[:, 7:].round()]
    X = np.hstack([*kinds, np.zeros((n, 85))]) + 0.0
    signal = normal.sum(axis=1) / 6 + rng.normal(size=n)
    if has_gaps:
        X[:, 1:7][rng.random((n, 6)) < 0.1] = np.nan
        X[signal > 2, 2] = np.nan
    return X, signal


def fitted(case, form):
    kind, criterion, width, weighting, n, has_gaps, params = case
    X, signal = table(n, has_gaps)
    is_numeric = criterion == "squared_error"
    y = signal * width if is_numeric else (np.abs(signal) * width / 2).astype(int) % width
    name = kind + ("Regressor" if is_numeric else "Classifier")
    weights = WEIGHTS[weighting](np.random.default_rng(0), n)
    params = {"criterion": criterion, "random_state": 0, **dict(params)}
    if kind == "DecisionTree":
        return [getattr(tree, name)(**params).fit(form(X), y, weights).tree_]
    return [each.tree_ for each in getattr(ensemble, name)(4, **params).fit(form(X), y, weights)]


@functools.cache
def one_column_at_a_time(case):
    return fitted(case, sparse.csr_array)


def case(kind, criterion, width, weighting="equal", n=2000, has_gaps=False, **params):
    words = [kind, criterion, width, weighting, n, *["gaps"] * has_gaps, *params]
    whole = (kind, criterion, width, weighting, n, has_gaps, tuple(params.items()))
    return pytest.param(whole, id="-".join(map(str, words)))


@pytest.mark.parametrize(
    "case",
    [
        case("DecisionTree", "entropy", 2, has_gaps=True),
        case("DecisionTree", "entropy", 3, "whole", min_samples_leaf=5),
        case("DecisionTree", "entropy", 20, "whole", max_depth=5),
        case("DecisionTree", "entropy", 3, "fractional", has_gaps=True, max_depth=6),
        case("DecisionTree", "entropy", 2, n=20_000, max_depth=2, max_features=0.3, n_jobs=2),
        case("DecisionTree", "gini", 2, "heavy", has_gaps=True, max_depth=6),
        case("DecisionTree", "gini", 4, "whole", min_weight_fraction_leaf=0.004),
        case("DecisionTree", "gini", 7, has_gaps=True),
        case("DecisionTree", "squared_error", 1e150, has_gaps=True, min_samples_leaf=3),
        case("DecisionTree", "squared_error", 1, "fractional", min_weight_fraction_leaf=1e-6),
        case("DecisionTree", "squared_error", 1, n=20_000, max_depth=2, splitter="random"),
        case("RandomForest", "entropy", 5, n=3000, max_depth=8),
        case("ExtraTrees", "entropy", 5, "whole", n=3000, has_gaps=True, max_depth=8),
        case("ExtraTrees", "entropy", 2, "fractional", n=500, max_features=0.5),
        case("ExtraTrees", "gini", 5, n=500, max_features=0.5, min_samples_leaf=2),
        case("ExtraTrees", "squared_error", 1e-9, n=300),
        case("ExtraTrees", "squared_error", 1, "whole", 300, max_features=0.5, min_samples_leaf=2),
    ],
)
def test_lanes_grow_the_trees_of_single_columns(simd_level, case):
    for found, expected in zip(fitted(case, np.asarray), one_column_at_a_time(case), strict=True):
        assert found.node_count > 1
        for name in FIELDS:
            np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)


def test_an_array_outlives_its_tree():
    X, y = table(300, False)
    thresholds = tree.DecisionTreeRegressor(random_state=0).fit(X, y).tree_.threshold
    expected = thresholds.copy()
    gc.collect()
    tree.DecisionTreeRegressor(random_state=0).fit(-X, y)
    np.testing.assert_array_equal(thresholds, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dense_and_sparse_rows_have_the_same_keys(dtype):
    X, y = table(3000, True)
    X = X.astype(dtype)
    np.testing.assert_array_equal(row_keys(X, y, 2), row_keys(sparse.csr_array(X), y))
