"""Every route through the predictor, against a plain walk of the trees' arrays.

Batches of 128 rows or more with no gaps are turned round and walked as vectors, if there are fewer
than five columns per tree. float32 rows meet narrower nodes, if every column's number fits 16 bits.
"""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tree_oracle as oracle
from brisklearn._trees.structure import compile_trees
from brisklearn.ensemble import RandomForestClassifier
from brisklearn.tree import DecisionTreeRegressor

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def training_table(rng, n_columns):
    X = rng.normal(size=(200, n_columns))
    X[rng.random(X.shape) < 0.05] = np.nan
    return X


def near_thresholds(rng, trees, shape, dtype):
    """Values on their column's thresholds, as far as the type can hold them, or a step away."""
    features = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees]).clip(-9, 9)
    queries = np.zeros(shape, dtype)
    for column in np.unique(features[features >= 0]):
        values = rng.choice(thresholds[features == column], shape[0]).astype(dtype)
        queries[:, column] = np.nextafter(values, values + rng.integers(-1, 2, shape[0], np.int8))
    return queries


@both_types
@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5, 6, 7, None])
def test_batches_of_any_size_reach_the_right_leaves(depth, dtype, simd_level):
    rng = np.random.default_rng(0)
    forest = RandomForestClassifier(3, max_depth=depth, random_state=0, n_jobs=1)
    forest.fit(training_table(rng, 4), rng.integers(3, size=200))
    trees = [member.tree_ for member in forest.estimators_]
    whole = near_thresholds(rng, trees, (4300, 4), dtype)
    with_gaps = np.where(rng.random(whole.shape) < 0.1, np.nan, whole)
    # Only the last block of the longest batch has a gap.
    whole[-1] = np.nan
    for queries in (whole, with_gaps):
        leaves = np.column_stack([oracle.leaves(tree, queries) for tree in trees])
        shares = np.mean([tree.value[leaves[:, t], 0] for t, tree in enumerate(trees)], axis=0)
        for size in (127, 128, 129, 191, 192, 193, 255, 256, 257, 513, 4300):
            for n_jobs in (1, 2):
                forest.set_params(n_jobs=n_jobs)
                assert_array_equal(forest.apply(queries[:size]), leaves[:size])
                assert_allclose(forest.predict_proba(queries[:size]), shares[:size], atol=1e-15)


@both_types
@pytest.mark.parametrize("copies", [1, 3, 66])
def test_few_rows_reach_the_right_leaves_of_many_trees(copies, dtype):
    rng = np.random.default_rng(0)
    forest = RandomForestClassifier(8, random_state=0, n_jobs=1)
    forest.fit(training_table(rng, 4), rng.integers(3, size=200))
    trees = [member.tree_ for member in forest.estimators_]
    forest.estimators_ *= copies
    whole = near_thresholds(rng, trees, (65, 4), dtype)
    for queries in (whole, np.where(rng.random(whole.shape) < 0.3, np.nan, whole)):
        leaves = np.column_stack([oracle.leaves(tree, queries) for tree in trees] * copies)
        for size in (1, 2, 7, 64, 65):
            assert_array_equal(forest.apply(queries[:size]), leaves[:size])


@both_types
@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize("n_columns", [257, 300, 65_536, 65_537])
def test_the_last_columns_of_a_wide_table_are_read(n_columns, depth, dtype, simd_level):
    rng = np.random.default_rng(1)
    model = DecisionTreeRegressor(max_depth=depth, random_state=0)
    narrow = model.fit(training_table(rng, 3), rng.normal(size=200)).tree_
    columns = np.array([n_columns - 1, 0, n_columns - 2])
    feature = np.where(narrow.feature < 0, narrow.feature, columns[narrow.feature])
    tree = replace(narrow, feature=feature.astype(narrow.feature.dtype), n_features=n_columns)
    queries = near_thresholds(rng, [tree], (130, n_columns), dtype)
    # Trees of a single leaf add nothing, but enough of them make the rows be turned round.
    leaf = model.fit([[0]], [0]).tree_
    for gap in (0.0, np.nan):
        queries[5, -1] = gap
        expected = tree.value[oracle.leaves(tree, queries), 0]
        for n_leaves in (0, n_columns // 5):
            predictor = compile_trees([tree] + [leaf] * n_leaves, n_columns)
            assert_array_equal(predictor.sum(queries, 1), expected)
