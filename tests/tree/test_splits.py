"""Every split is the best one, by exhaustive search."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tree_oracle as oracle
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

CRITERIA = ["entropy", "gini", "squared_error"]
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "whole": lambda rng, n: rng.integers(1, 5, n).astype(float),
    "large": lambda rng, n: rng.integers(1, 10_000, n).astype(float),
    "fractional": lambda rng, n: rng.lognormal(0, 2, n),
}


def make_tree(criterion, **params):
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return kind(criterion=criterion, random_state=0, **params)


def make_targets(rng, signal, criterion, width):
    noisy = np.nan_to_num(signal) + rng.normal(size=len(signal))
    if criterion == "squared_error":
        return noisy[:, None] + rng.standard_t(2, (len(signal), width - 1))
    return (np.abs(noisy) * width / 2).astype(int) % width


def assert_optimal(model, X, y, weights, is_categorical=None):
    tree, criterion = model.tree_, model.criterion
    is_categorical = is_categorical or [False] * X.shape[1]
    limits = model.min_samples_leaf, model.min_weight_fraction_leaf * weights.sum()
    depth = {0: 0}
    for node, rows in oracle.rows_of_nodes(tree, X).items():
        part = y[rows], weights[rows], criterion
        impurity = oracle.impurity(*part)
        assert tree.n_node_samples[node] == len(rows)
        assert tree.weighted_n_node_samples[node] == pytest.approx(weights[rows].sum(), rel=1e-12)
        assert tree.impurity[node] == pytest.approx(
            impurity, rel=1e-9, abs=1e-14 * (criterion != "squared_error")
        )
        if tree.children_left[node] >= 0:
            depth[tree.children_left[node]] = depth[tree.children_right[node]] = depth[node] + 1
            chosen = oracle.gain(oracle.goes_left(tree, node, X[rows]), *part)
            best = oracle.best_gain(X[rows], *part, is_categorical, *limits)
            assert abs(chosen - best) <= 1e-10 * impurity + 1e-14 * (criterion != "squared_error")
        elif depth[node] != model.max_depth and len(np.unique(y[rows], axis=0)) > 1:
            assert oracle.best_gain(X[rows], *part, is_categorical, *limits) is None


@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_split_is_best_at_each_simd_level(simd_level, criterion):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=117), rng.integers(0, 30, 117)])
    y = make_targets(rng, X[:, 0], criterion, 3)
    assert_optimal(make_tree(criterion, max_depth=5).fit(X, y), X, y, np.ones(117))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    criterion=st.sampled_from(CRITERIA),
    weighting=st.sampled_from(list(WEIGHTS)),
    n=st.sampled_from([2, 9, 40, 150]),
    width=st.integers(2, 4),
    offset=st.sampled_from([0, 1.7e9]),
    scale=st.sampled_from([1, 1e-9, 1e100]),
    gap_share=st.sampled_from([0, 0.2]),
    limits=st.sampled_from([{}, {"min_samples_leaf": 4}, {"min_weight_fraction_leaf": 0.0731}]),
)
def test_splits_with_offsets_ties_gaps_and_limits(
    seed, criterion, weighting, n, width, offset, scale, gap_share, limits
):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n).round(1), rng.integers(0, 3, n), np.ones(n)])
    X[rng.random(X.shape) < gap_share] = np.nan
    y = make_targets(rng, X[:, 0], criterion, width)
    if criterion == "squared_error":
        y = (y + offset) * scale
    X, weights = (X + offset) * scale, WEIGHTS[weighting](rng, n)
    model = make_tree(criterion, max_depth=3, **limits).fit(X, y, weights)
    assert_optimal(model, X, y, weights)


def best_gain_by_sorting(x, y, weights, criterion, least_rows):
    order = np.argsort(x)
    x, y, weights = x[order], y[order], weights[order]
    is_numeric = criterion == "squared_error"
    amounts = y - np.average(y, 0, weights) if is_numeric else np.eye(y.max() + 1)[y]

    def purities(amounts, weights):
        """Of the first row, the first two, and so on."""
        sums, masses = np.cumsum(amounts * weights[:, None], axis=0), np.cumsum(weights)
        if criterion == "entropy":
            return (sums * np.log2(np.maximum(sums / masses[..., None], 1e-300))).sum(axis=-1)
        return (sums**2).sum(axis=-1) / masses / (y.shape[1] if y.ndim == 2 else 1)

    # Each side is summed from its own end: as a difference, a light one would lose its digits.
    left, right = purities(amounts, weights), purities(amounts[::-1], weights[::-1])
    scores = left[:-1] + right[-2::-1]
    scores[np.diff(x) == 0] = -np.inf
    allowed = scores[least_rows - 1 : len(x) - least_rows]
    return (allowed.max(initial=-np.inf) - left[-1]) / weights.sum()


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("width", "least_rows"), [(2, 1), (2, 30), (5, 1)])
def test_bounds_inside_buckets_never_hide_the_best_split(criterion, weighting, width, least_rows):
    rng = np.random.default_rng(width)
    n = 3000
    normal = rng.normal(size=(n, 5))
    X = np.column_stack([normal[:, :3], normal[:, 3].clip(0), (40 * normal[:, 4]).round()])
    # A weak signal makes the columns close rivals.
    y, weights = (
        make_targets(rng, normal.sum(axis=1) / 10, criterion, width),
        WEIGHTS[weighting](rng, n),
    )
    tree = make_tree(criterion, max_depth=6, min_samples_leaf=least_rows).fit(X, y, weights).tree_
    for node, rows in oracle.rows_of_nodes(tree, X).items():
        if tree.children_left[node] >= 0 and len(rows) > 100:
            part = y[rows], weights[rows], criterion
            best = max(best_gain_by_sorting(x, *part, least_rows) for x in X[rows].T)
            chosen = oracle.gain(oracle.goes_left(tree, node, X[rows]), *part)
            assert chosen == pytest.approx(best, rel=1e-9)


def as_categories(codes):
    return pd.DataFrame({f"c{j}": pd.Categorical(column) for j, column in enumerate(codes.T)})


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    ("width", "n_categories", "least_rows"), [(2, 11, 1), (2, 7, 9), (4, 9, 1), (3, 4, 5)]
)
def test_category_subsets_are_best(criterion, width, n_categories, least_rows):
    rng = np.random.default_rng(n_categories)
    n = 120
    codes = np.column_stack([rng.permutation(n) % n_categories, rng.permutation(n) % 3])
    y = make_targets(rng, rng.normal(size=n_categories)[codes[:, 0]], criterion, width)
    X = np.where(rng.random(codes.shape) < 0.1, np.nan, codes)
    weights = WEIGHTS["fractional"](rng, n)
    model = make_tree(criterion, max_depth=2, min_samples_leaf=least_rows)
    assert_optimal(model.fit(as_categories(X), y, weights), X, y, weights, [True, True])
    np.testing.assert_array_equal(model.apply(as_categories(X)), oracle.leaves(model.tree_, X))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "params", [{}, {"splitter": "random"}, {"max_leaf_nodes": 40, "max_features": 2}]
)
def test_whole_weights_equal_repeated_rows(criterion, params):
    rng = np.random.default_rng(1)
    numbers = rng.normal(size=(700, 3)).round(2)
    numbers[rng.random(numbers.shape) < 0.05] = np.nan
    X = pd.DataFrame(numbers, columns=list("abc")).assign(d=rng.choice(list("pqrstuvwxyz"), 700))
    y, weights = make_targets(rng, numbers[:, 0], criterion, 3), rng.integers(0, 6, 700)
    copies = rng.permutation(np.repeat(np.arange(700), weights))
    weighted = make_tree(criterion, **params).fit(X, y, weights).tree_
    repeated = make_tree(criterion, **params).fit(X.iloc[copies], y[copies]).tree_
    for name in (
        "feature",
        "threshold",
        "missing_go_to_left",
        "categories",
        "weighted_n_node_samples",
    ):
        np.testing.assert_array_equal(getattr(weighted, name), getattr(repeated, name))
    np.testing.assert_allclose(weighted.value, repeated.value, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("distinct", [3, 256, 257, 1025, 65_537])
def test_ranks_of_every_width_keep_neighbouring_values_apart(dtype, distinct):
    rng = np.random.default_rng(0)
    bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
    values = (np.array(1, dtype).view(bits) + np.arange(distinct, dtype=bits)).view(dtype)
    x = rng.permutation(np.concatenate([-values[:2], np.resize(values[:-2], distinct + 5000)]))
    cut = np.unique(x)[distinct // 2]
    model = DecisionTreeClassifier().fit(x[:, None], x > cut)
    assert model.get_n_leaves() == 2
    np.testing.assert_array_equal(model.predict(x[:, None]), x > cut)
