"""Many rows pass through trees of up to 256 leaves as tiles of bytes; one row is always walked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import tree_oracle as oracle
from brisklearn._trees.structure import compile_trees
from brisklearn.ensemble import ExtraTreesRegressor


def assert_walked_rightly(trees, queries):
    leaves = np.column_stack([oracle.leaves(tree, queries) for tree in trees])
    values = [tree.value[leaves[:, t], :, 0] for t, tree in enumerate(trees)]
    predictor = compile_trees(trees, queries.shape[1])
    # The layout is made once the calls so far would have repaid it.
    predictor.sum(np.tile(queries, (30, 1)), 1)
    for size, threads in ((len(queries), 2), (257, 1), (256, 1), (255, 1), (1, 1)):
        assert_array_equal(predictor.leaves(queries[:size], threads), leaves[:size])
        assert_array_equal(
            predictor.sum(queries[:size], threads), np.cumsum(values, axis=0)[-1, :size]
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_leaves", "n_outputs"), [(2, 1), (40, 3), (256, 1), (257, 1)])
def test_values_on_and_beside_thresholds(n_leaves, n_outputs, dtype, simd_level):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((400, 2)) < 0.05, np.nan, rng.normal(size=(400, 2)))
    forest = ExtraTreesRegressor(19, max_leaf_nodes=n_leaves, random_state=0)
    trees = [member.tree_ for member in forest.fit(X, rng.normal(size=(400, n_outputs)))]
    trees[0] = replace(trees[0], threshold=-0.0 * np.ones(trees[0].node_count))
    thresholds = np.concatenate([tree.threshold[tree.feature >= 0] for tree in trees])
    queries = rng.choice(thresholds.clip(-9, 9), (600, 2)).astype(dtype)
    queries = np.nextafter(queries, queries + rng.integers(-1, 2, queries.shape, np.int8))
    queries[:4, 0] = 0.0, -0.0, 3e38, -3e38
    queries[300:][rng.random((300, 2)) < 0.2] = np.nan
    queries[-1] = -np.nan
    assert_walked_rightly(trees, queries)


def test_categories_known_and_unknown(simd_level):
    rng = np.random.default_rng(1)
    codes = rng.integers([3, 150, 50], size=(500, 3))
    table = pd.DataFrame(codes).astype({0: "category", 1: "category"})
    forest = ExtraTreesRegressor(12, max_leaf_nodes=60, random_state=0)
    trees = [member.tree_ for member in forest.fit(table, np.sin(codes).sum(axis=1))]
    assert max(tree.categories.max(initial=0) for tree in trees) > 64
    queries = rng.integers(-1, [5, 160, 50], size=(600, 3)).astype(float)
    queries[rng.random(queries.shape) < 0.1] = np.nan
    assert_walked_rightly(trees, queries)


def assert_same_as_single_rows(trees, queries):
    predictor = compile_trees(trees, queries.shape[1])
    predictor.sum(np.tile(queries, (30, 1)), 1)
    singly = np.vstack([predictor.leaves(row[np.newaxis], 1) for row in queries])
    assert_array_equal(predictor.leaves(queries, 1), singly)
    return singly


def test_fractional_codes_go_one_way_in_any_batch(simd_level):
    codes = np.random.default_rng(2).integers(150, size=500)
    forest = ExtraTreesRegressor(12, max_leaf_nodes=20, random_state=0)
    forest.fit(pd.DataFrame(codes).astype("category"), np.sin(codes))
    queries = np.arange(-2, 160, 0.25)[:, np.newaxis]
    assert_same_as_single_rows([member.tree_ for member in forest], queries)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinities_beside_thresholds_beyond_float32(dtype, simd_level):
    stump = ExtraTreesRegressor(1, random_state=0).fit([[0], [1]], [0, 1])[0].tree_
    largest = float(np.finfo(np.float32).max)
    thresholds = np.array([-np.inf, -1e300, -largest, 0, largest, 1e300, np.inf])
    trees = [replace(stump, threshold=np.full(3, threshold)) for threshold in thresholds]
    queries = np.resize([-np.inf, -largest, 0, largest, np.inf], (256, 1))
    leaves = assert_same_as_single_rows(trees, queries.astype(dtype))
    assert_array_equal(leaves == stump.children_right[0], queries > thresholds)
