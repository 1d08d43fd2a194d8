from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import special_ortho_group

import tree_oracle as oracle
from brisklearn.exceptions import DataWarning
from brisklearn.tree import (
    DecisionTreeClassifier,
    ObliqueTreeClassifier,
    export_rules,
    export_text,
)
from brisklearn.tree._plane_search import MOST_ROWS, PlaneSearch, _soft_information


def rotated_classes(n, n_columns=6, seed=0):
    """Four classes that two levels of ordinary splits would separate, before the rotation."""
    X = np.random.default_rng(seed).normal(size=(n, n_columns))
    y = np.where(X[:, 0] > 0, X[:, 1] > 0.3, 2 + (X[:, 2] > -0.3))
    return X @ special_ortho_group.rvs(n_columns, random_state=seed), y


def with_planes(model, X):
    """The table with one more column for each plane, on which the tree is an ordinary one."""
    offsets = np.nan_to_num(X[:, None, :] - model.centers_)
    return np.column_stack([X, (offsets * model.directions_).sum(axis=2)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("depth", [2, 4])
def test_it_beats_an_ordinary_tree_of_equal_depth_on_rotated_classes(depth, seed):
    X, y = rotated_classes(4000, seed=seed)
    oblique, ordinary = (
        kind(max_depth=depth, random_state=0).fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
        for kind in (ObliqueTreeClassifier, DecisionTreeClassifier)
    )
    print(f"Depth {depth}: oblique {oblique:.3f}, ordinary {ordinary:.3f}")
    assert oblique > max(0.95, ordinary + 0.15)


def test_no_cut_of_a_column_or_along_the_plane_tells_more():
    X, y = rotated_classes(150, 3)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < 0.05] = np.nan
    weights = rng.uniform(0.5, 2, len(y))
    model = ObliqueTreeClassifier(max_depth=3, random_state=0).fit(X, y, weights)
    tree, table = model.tree_, with_planes(model, X)
    assert len(model.directions_) >= 2
    np.testing.assert_array_equal(model.apply(X), oracle.leaves(tree, table))
    for node, rows in oracle.rows_of_nodes(tree, table).items():
        part = y[rows], weights[rows], "entropy"
        assert tree.n_node_samples[node] == len(rows)
        assert tree.impurity[node] == pytest.approx(oracle.impurity(*part), abs=1e-12)
        if tree.children_left[node] >= 0:
            rivals = table[rows][:, [0, 1, 2, tree.feature[node]]]
            chosen = oracle.gain(oracle.goes_left(tree, node, table[rows]), *part)
            assert chosen == pytest.approx(oracle.best_gain(rivals, *part, [False] * 4))


def test_the_soft_cuts_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    scores, shares = rng.normal(size=12), np.eye(3)[rng.integers(0, 3, 12)] / 12
    expected = approx_fprime(scores, lambda moved: _soft_information(moved, shares)[0])
    np.testing.assert_allclose(_soft_information(scores, shares)[1], expected, atol=1e-6)


def test_units_origins_and_one_wild_value_do_not_matter():
    X, y = rotated_classes(600, 3)
    plain = ObliqueTreeClassifier(max_depth=2, random_state=0).fit(X, y).predict(X)
    moved = X * [1e-100, 1e3, 1e100] + [0, 1.7e9, 0]
    model = ObliqueTreeClassifier(max_depth=2, random_state=0)
    np.testing.assert_array_equal(model.fit(moved, y).predict(moved), plain)
    moved[0, 1] = 1e300
    assert model.fit(moved, y).score(moved, y) > 0.97


def test_it_finds_the_difference_of_two_timestamps():
    rng = np.random.default_rng(0)
    sent, delay = 1.7e9 + rng.uniform(0, 3e7, 500), rng.uniform(0, 1000, 500)
    model = ObliqueTreeClassifier(max_depth=1, random_state=0)
    X = np.column_stack([sent, sent + delay])
    assert model.fit(X, delay > 500).score(X, delay > 500) > 0.98


def test_planes_and_categories_in_one_tree():
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(1500, 2)), rng.integers(0, 6, 1500).astype(float)
    codes[::10] = np.nan
    y = np.where(np.isin(codes, [1, 4]), 2, numbers.sum(axis=1) > 0)
    X = pd.DataFrame(numbers, columns=["a", "b"]).assign(kind=pd.Categorical(codes))
    model = ObliqueTreeClassifier(max_depth=2, random_state=0).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.98
    assert not model.directions_[:, 2].any()
    table = with_planes(model, np.column_stack([numbers, codes]))
    np.testing.assert_array_equal(model.apply(X), oracle.leaves(model.tree_, table))
    with pytest.warns(DataWarning, match="only categories that fit did not see"):
        unseen = model.apply(X.assign(kind=99))
    np.testing.assert_array_equal(unseen, model.apply(X.assign(kind=None)))
    with pytest.raises(TypeError, match="use export_text"):
        export_rules(model)


def test_a_column_is_kept_where_it_is_as_good():
    X = np.random.default_rng(0).normal(size=(500, 5))
    model = ObliqueTreeClassifier(random_state=0).fit(X, X[:, 3] > 0.5)
    assert model.tree_.feature.tolist() == [3, -2, -2]


@pytest.mark.parametrize("limit", ["min_samples_leaf", "min_weight_fraction_leaf"])
@pytest.mark.parametrize(("n", "share"), [(400, 0.07), (3 * MOST_ROWS, 0.3)])
def test_limits_on_leaves_are_shares_of_the_whole_table(limit, n, share):
    X, y = rotated_classes(n, 3)
    model = ObliqueTreeClassifier(random_state=0, **{limit: share}).fit(X, y)
    assert np.unique(model.apply(X), return_counts=True)[1].min() >= share * n - 1e-9
    assert model.tree_.feature[0] == 3


def test_pruning_keeps_the_planes_of_the_nodes_that_stay():
    X, y = rotated_classes(1000)
    y[::7] = 0
    whole, pruned = (
        ObliqueTreeClassifier(ccp_alpha=alpha, random_state=0).fit(X, y) for alpha in (0, 0.03)
    )
    assert 3 <= len(pruned.directions_) < len(whole.directions_)
    counts = np.bincount(pruned.apply(X), minlength=pruned.tree_.node_count)
    np.testing.assert_array_equal(counts, pruned.tree_.n_node_samples * (pruned.tree_.feature < 0))


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**6), ("feature", 99)]
)
def test_tampered_arrays_are_refused(field, value):
    X, y = rotated_classes(300, 3)
    model = ObliqueTreeClassifier(max_depth=2, random_state=0).fit(X, y)
    sound, damaged = model.tree_, getattr(model.tree_, field).copy()
    model.predict(X)
    damaged[1] = value
    model.tree_ = replace(sound, **{field: damaged})
    for use in (model.predict, lambda _: export_text(model)):
        with pytest.raises(ValueError, match="damaged"):
            use(X)
    model.tree_, model.directions_ = sound, model.directions_[:1]
    with pytest.raises(ValueError, match="damaged"):
        model.predict(X)


@pytest.mark.parametrize("n_classes", [4, 20])
def test_its_ensemble_holds_the_planes_and_predicts_as_the_arrays_say(n_classes):
    X, y = rotated_classes(400, 3)
    y = y + 4 * (np.arange(len(y)) % (n_classes // 4))
    model = ObliqueTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    X[::7, 1] = np.nan
    ensemble = model._ensemble()
    np.testing.assert_array_equal(ensemble.planes, [model.centers_, model.directions_])
    shares = model.tree_.value[oracle.leaves(model.tree_, with_planes(model, X)), 0]
    chosen = np.array([9, 0, 9, 350])
    np.testing.assert_array_equal(ensemble.predict(X, 1, chosen), shares[chosen])
    np.testing.assert_array_equal(model.predict_proba(X), shares)
    np.testing.assert_array_equal(model.predict(X), shares.argmax(axis=1))
    with pytest.raises(ValueError, match="read-only"):
        model.directions_[0] = 0


@pytest.mark.parametrize("n_columns", [3, 21, 300])
def test_a_planes_sum_has_numpys_last_bit(n_columns):
    """Stored thresholds were set on such sums, and may equal one."""
    X = np.random.default_rng(0).normal(size=(2000, n_columns))
    model = ObliqueTreeClassifier(max_depth=1, random_state=0).fit(X, X.sum(axis=1) > 0)
    tree, scores = model.tree_, with_planes(model, X[:20])[:, n_columns]
    for row, score in zip(X, scores, strict=False):
        for threshold, leaf in [(score, 1), (np.nextafter(score, -np.inf), 2)]:
            model.tree_ = replace(tree, threshold=np.array([threshold, -2, -2]))
            assert model.apply([row]) == leaf


def test_threads_change_no_bit():
    X, y = rotated_classes(30_000)
    one, many = (
        ObliqueTreeClassifier(max_depth=2, random_state=0, n_jobs=n).fit(X, y) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.directions_, many.directions_)
    np.testing.assert_array_equal(one.tree_.threshold, many.tree_.threshold)
    np.testing.assert_array_equal(one.apply(X), many.apply(X))


def test_an_interrupted_search_ends_the_fit(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(PlaneSearch, "climb", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ObliqueTreeClassifier().fit(*rotated_classes(300))


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("draw_seed", -1),
        ("starts", 5),
        ("starts", (np.array([300]), np.zeros((1, 2)))),
        ("starts", (np.arange(3), np.zeros((4, 2)))),
        ("climb", (np.zeros(5), np.zeros((1, 6)))),
        ("climb", (np.zeros(6), np.zeros((1, 5)))),
    ],
)
def test_the_core_refuses_a_search_that_answers_nonsense(monkeypatch, method, answer):
    monkeypatch.setattr(PlaneSearch, method, lambda *arguments: answer)
    with pytest.raises((ValueError, RuntimeError)):
        ObliqueTreeClassifier().fit(*rotated_classes(300))
