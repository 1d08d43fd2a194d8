"""The isolation forest: its trees against their definition, its scores against a peer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as theirs

import tree_oracle as oracle
from brisklearn.ensemble import IsolationForest
from brisklearn.export import to_sklearn
from brisklearn.metrics import roc_auc_score
from brisklearn.tree import export_text
from reference_data import reference_file

X = np.random.default_rng(0).normal(size=(600, 4))


def forest(n_estimators=20, **parameters):
    return IsolationForest(n_estimators=n_estimators, **{"random_state": 0} | parameters)


def scores(rows, sample_weight=None, **parameters):
    return forest(**parameters).fit(rows, sample_weight=sample_weight).score_samples(rows)


def mean_depth(n):
    return max(n - 1, 0) if n <= 2 else 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("max_features", [1.0, 2])
def test_trees_and_scores_follow_the_definition(bootstrap, max_features):
    rows = X.round(1)
    rows[::7, 1] = np.nan
    model = forest(6, max_samples=100, bootstrap=bootstrap, max_features=max_features).fit(rows)
    lengths = []
    for member, drawn, columns in zip(
        model, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        tree, own = member.tree_, rows[np.ix_(drawn, columns)]
        assert len(drawn) == 100
        assert (len(set(drawn)) < 100) == bootstrap
        paths = member.decision_path(own).toarray().astype(bool)
        assert_array_equal(paths.sum(0), tree.weighted_n_node_samples)
        assert paths.any(0).all()
        assert tree.max_depth <= 7
        for leaf in np.flatnonzero(tree.children_left < 0):
            held = own[paths[:, leaf]]
            depth = paths[paths[:, leaf]][0].sum() - 1
            assert depth == 7 or len(np.unique(np.nan_to_num(held, nan=99), axis=0)) == 1
            assert tree.value[leaf, 0, 0] == pytest.approx(depth + mean_depth(len(held)))
        lengths.append(tree.value[oracle.leaves(tree, rows[:, columns]), 0, 0])
    assert_allclose(model.score_samples(rows), -(2 ** (-np.mean(lengths, 0) / mean_depth(100))))


def test_scores_are_scikit_learns_but_for_chance():
    rows = np.exp(X)
    expected = (
        theirs.IsolationForest(n_estimators=150, random_state=0).fit(rows).score_samples(rows)
    )
    found = scores(rows, n_estimators=1000)
    assert np.abs(found - expected).mean() < 0.01
    assert abs(found.mean() - expected.mean()) < 0.005


@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1.7e9), (1e-9, 0), (1e-300, 0), (1e150, 0), (4e305, 0)]
)
def test_units_change_nothing(scale, offset):
    rows = (100 * X).round()
    assert_array_equal(scores(rows * scale + offset), scores(rows))


@pytest.mark.parametrize("n_columns", [12, 400])
@pytest.mark.parametrize("max_features", [1.0, 0.5])
def test_sparse_rows_score_as_dense_ones(n_columns, max_features):
    rows = sparse.random_array((500, n_columns), density=3 / n_columns, rng=0)
    expected = scores(rows.toarray(), max_features=max_features)
    assert_array_equal(scores(rows, max_features=max_features), expected)


@pytest.mark.parametrize("n_rows", [1, 2, 300])
def test_equal_rows_are_all_inliers(n_rows):
    model = forest().fit(np.full((n_rows, 2), 14.62))
    assert_array_equal(model.decision_function([[14.62, 14.62]]), [0])
    assert model.predict([[14.62, 14.62]]) == 1


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("n_rows", [30, 600])
def test_a_row_of_weight_zero_is_left_out(n_rows, bootstrap):
    rows, weights = X[:n_rows], np.arange(n_rows) % 4
    model, without = (forest(bootstrap=bootstrap, contamination=0.1) for _ in range(2))
    model.fit(rows, sample_weight=weights)
    without.fit(rows[weights > 0], sample_weight=weights[weights > 0])
    assert_array_equal(model.decision_function(rows), without.decision_function(rows))
    assert weights[np.concatenate(model.estimators_samples_)].all()


@pytest.mark.parametrize("heaviest", [4, 1e12])
def test_weights_are_chances(heaviest):
    weights = np.array([heaviest, 1, 2, 3])
    model = forest(3000, max_samples=2).fit(X[:4], sample_weight=weights)
    first = weights / weights.sum()
    second = [
        sum(first[j] * w / np.delete(weights, j).sum() for j in range(4) if j != i)
        for i, w in enumerate(weights)
    ]
    shares = np.bincount(np.concatenate(model.estimators_samples_)) / 3000
    assert_allclose(shares, first + second, atol=0.03)


def test_contamination_is_the_share_of_outliers():
    assert (forest(contamination=0.05).fit_predict(X) == -1).sum() == 30


def test_a_warm_start_grows_what_one_fit_would():
    model = forest(5, warm_start=True, max_features=3).fit(X)
    first = model[0]
    model.set_params(n_estimators=20).fit(X)
    assert model[0] is first
    assert_array_equal(model.score_samples(X), scores(X, max_features=3))
    with pytest.warns(UserWarning, match="no new estimator"):
        model.fit(X)
    with pytest.raises(ValueError, match="less than the 20"):
        model.set_params(n_estimators=3).fit(X)


def test_sizes_beyond_the_table():
    with pytest.warns(UserWarning, match="more than the 600 samples"):
        assert forest(2, max_samples=1000).fit(X).max_samples_ == 600
    assert forest(2, max_samples=1e-9).fit(X).max_samples_ == 1
    with pytest.raises(ValueError, match="more than the 4 features"):
        forest(max_features=5).fit(X)


def purchases(kinds, n_rows=2000):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(50, 5, n_rows)),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(365, size=n_rows), "D"),
            "kind": rng.choice(np.array(kinds, object), n_rows),
        }
    )


def purchase(kind, day="2024-07-01"):
    return pd.DataFrame({"amount": [50.0], "day": [pd.Timestamp(day)], "kind": [kind]})


@pytest.mark.parametrize(
    "kinds", [["a"], ["a", "b"], ["a", "b", None], list("abcdefghijklmnopqrst")], ids=len
)
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_rare_and_unseen_categories_are_odd(kinds, n_rows):
    table = purchases(kinds, n_rows)
    table.loc[0, "kind"] = "rare"
    model = forest(100).fit(table)
    usual = min(model.score_samples(purchase(kind))[0] for kind in kinds[:3])
    for kind in ("rare", "unseen"):
        assert model.score_samples(purchase(kind)) < min(usual - 0.08, -0.55)


def test_a_rare_pair_of_common_categories_is_odd():
    table = purchases(["a", "b", "c"]).assign(twin=lambda table: table["kind"])
    model = forest(100).fit(table)
    pair, alike = (model.score_samples(purchase("a").assign(twin=twin)) for twin in "ba")
    assert pair < model.offset_ < alike


def test_a_far_date_is_odd():
    model = forest(100).fit(purchases(["a", "b"]))
    assert (
        model.score_samples(purchase("a", "2031-01-01")) < model.score_samples(purchase("a")) - 0.05
    )


def test_identifiers_do_not_make_every_row_odd():
    table = pd.DataFrame(X).assign(name=pd.Categorical(range(600))).rename(columns=str)
    assert_array_equal(scores(table), scores(X))


@pytest.mark.parametrize("max_features", [1.0, 2])
def test_members_read_raw_tables_and_can_be_printed(max_features):
    table = purchases(["a", "b", None], 300)
    model = forest(8, max_features=max_features).fit(table)
    queries = pd.concat([table, purchase("unseen")], ignore_index=True)
    pairs = zip(model, model.estimators_features_, strict=True)
    lengths = np.mean([member.predict(queries.iloc[:, columns]) for member, columns in pairs], 0)
    assert_allclose(model.score_samples(queries), -(2 ** (-lengths / mean_depth(256))))
    assert "kind in {'a', 'b'} or missing" in "".join(map(export_text, model))


def test_a_warm_start_may_meet_new_categories():
    model = forest(10, warm_start=True).fit(purchases(["a", "b"]))
    model.set_params(n_estimators=20).fit(purchases(["a", "c", None]))
    assert model.score_samples(purchase("b")) < model.score_samples(purchase("a"))


@pytest.mark.parametrize("parameters", [{}, {"max_features": 2, "bootstrap": True}], ids=len)
def test_scikit_learn_scores_the_converted_forest_alike(parameters):
    rows = np.where(X > 1.5, np.nan, X).astype(np.float32)
    model = forest(4, contamination=0.1, warm_start=True, **parameters).fit(rows[:50])
    model.set_params(n_estimators=8).fit(rows)
    assert_allclose(
        to_sklearn(model).decision_function(rows), model.decision_function(rows), atol=1e-12
    )


@pytest.mark.reference
def test_mammography_reaches_the_published_auc():
    """Liu, Ting and Zhou report 0.86."""
    table = pd.read_csv(reference_file("mammography.csv.gz"), header=None, quotechar="'")
    rows = table.iloc[:, :-1]
    for seed in range(3):
        found = scores(rows, n_estimators=100, random_state=seed)
        assert roc_auc_score(table.iloc[:, -1] == 1, -found) >= 0.84
