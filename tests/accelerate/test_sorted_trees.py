"""Finite tables with two classes or one number, which have a grower of their own."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from accelerate.comparing import natively
from accelerate.test_trees import COUNTS, MIXED, NUMBERS, X, check_fit

# Many values, few values, close values, flags and a constant.
TABLE = np.c_[X[:, :3], MIXED[:, :-1]]
SIGNAL = NUMBERS + MIXED[:, 9] - MIXED[:, 12]
RULES = [
    {},
    {"max_features": 1},
    {"max_features": 4, "min_samples_leaf": 3},
    {"max_depth": 6, "min_samples_split": 9},
    {"min_weight_fraction_leaf": 0.02},
]


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_two_classes(rules):
    check_fit(RandomForestClassifier(3, **rules), TABLE, SIGNAL > 0)
    check_fit(DecisionTreeClassifier(**rules), TABLE, SIGNAL > 0, COUNTS)


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_one_number(rules):
    # Sums of these targets are exact, so rounding breaks no tie.
    y = np.round(SIGNAL * 2**16) / 2**16
    check_fit(RandomForestRegressor(3, **rules), TABLE, y, within=1e-12)


@pytest.mark.parametrize("columns", [slice(0, 3), slice(3, 7), slice(11, 20)], ids=str)
def test_tables_of_one_kind_of_column(columns):
    check_fit(RandomForestClassifier(3, class_weight="balanced"), TABLE[:, columns], SIGNAL > 1)


def test_heavy_weights():
    check_fit(DecisionTreeClassifier(), TABLE, SIGNAL > 0, COUNTS * 50_001)


@pytest.mark.parametrize(
    "y",
    [SIGNAL + 1.7e9, SIGNAL * 1e130, np.exp(12 * SIGNAL), np.r_[1e18, SIGNAL[1:]]],
    ids=["offset", "huge", "spread", "outlier"],
)
def test_every_split_of_hard_targets_is_the_best(y):
    table = TABLE[:, [0, 1, 3, 4, 14, 15]].astype(np.float32)
    with natively("DecisionTreeRegressor.fit"):
        model = DecisionTreeRegressor(min_samples_split=12, random_state=0).fit(table, y)
    tree, paths = model.tree_, model.decision_path(table).toarray().T > 0
    for node in np.flatnonzero(tree.feature >= 0):
        rows, targets = table[paths[node]], y[paths[node]] - y[paths[node]][0]
        assert tree.value[node, 0, 0] == pytest.approx(y[paths[node]].mean(), rel=1e-12)
        assert tree.impurity[node] == pytest.approx(targets.var(), rel=1e-11)
        centred = (targets - targets.mean()) / targets.std()
        sides = np.vstack([column <= np.unique(column)[:-1, None] for column in rows.T])
        chosen = rows[:, tree.feature[node]] <= tree.threshold[node]
        sides = np.vstack([chosen, sides])
        gains = (sides @ centred) ** 2 / (sides.sum(axis=1) * (~sides).sum(axis=1))
        assert gains[0] >= gains.max() * (1 - 1e-10)


def test_many_sparse_rows_get_the_probabilities_of_plain_trees():
    rows = sparse.csr_array(np.tile(TABLE, (4, 1)))
    forest = RandomForestClassifier(5, max_depth=6, random_state=0).fit(TABLE, SIGNAL > 0)
    with natively("RandomForestClassifier.predict_proba"):
        ours = forest.predict_proba(rows)
    np.testing.assert_array_equal(ours, forest.predict_proba(rows))
