from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from mlxtend import frequent_patterns as mlxtend
from scipy import sparse

from brisklearn.patterns import association_rules, frequent_itemsets
from facilities import pl
from itemsets import adult_categories, best_seconds
from reference_data import reference_file

NAMES = list("abcdefg")


def random_flags(n_rows, density=0.5):
    return np.random.default_rng(n_rows).random((n_rows, len(NAMES))) < density


def supports_by_counting(flags):
    columns = range(flags.shape[1])
    subsets = (subset for size in columns for subset in combinations(columns, size + 1))
    return {frozenset(subset): flags[:, subset].all(axis=1).mean() for subset in subsets}


@pytest.mark.parametrize("max_len", [None, 1, 2])
@pytest.mark.parametrize(
    ("n_rows", "density", "min_support"),
    [(1, 0.5, 1), (64, 0.5, 0.125), (65, 0.8, 0.3), (100, 0.4, 0.07), (400_000, 0.03, 1e-6)],
)
def test_itemsets_match_counting(n_rows, density, min_support, max_len):
    flags = random_flags(n_rows, density)
    found = frequent_itemsets(flags, min_support=min_support, max_len=max_len)
    expected = {
        items: support
        for items, support in supports_by_counting(flags).items()
        if support >= min_support and len(items) <= (max_len or len(NAMES))
    }
    assert {itemset.items: itemset.support for itemset in found} == expected
    assert len(found) == len(expected)
    assert found == sorted(found, key=lambda itemset: (len(itemset.items), -itemset.count))


def test_thresholds_are_inclusive_despite_rounding():
    assert frequent_itemsets([["a"]] * 7 + [[]] * 93, min_support=0.07)[0].count == 7
    # As a ratio of supports, this confidence of 4/5 would be 0.7999999999999999.
    itemsets = frequent_itemsets([["a", "b"]] * 4 + [["a"]] + [[]] * 2, min_support=0.1)
    assert {rule.confidence for rule in association_rules(itemsets)} == {0.8, 1}


def test_every_container_gives_the_same_list():
    flags = random_flags(50)
    frame = pd.DataFrame(flags, columns=NAMES)
    baskets = [[NAMES[column] for column in np.flatnonzero(row)] for row in flags]
    expected = frequent_itemsets(baskets, min_support=0.1)
    for form in (
        frame,
        frame[NAMES[::-1]],
        frame.astype(int),
        frame.astype("boolean"),
        frame.astype(pd.SparseDtype(bool, False)),
        pl.from_pandas(frame),
        pa.table(frame),
        (set(basket) for basket in baskets),
        [basket * 2 for basket in baskets],
        pd.Series(baskets),
        pl.Series(baskets),
        pa.chunked_array([baskets]),
    ):
        assert frequent_itemsets(form, min_support=0.1) == expected


def assert_rules_match_mlxtend(frame, min_support, min_confidence, min_lift):
    itemsets = frequent_itemsets(frame, min_support=min_support)
    rules = association_rules(itemsets, min_confidence=min_confidence, min_lift=min_lift)
    theirs = mlxtend.association_rules(
        mlxtend.apriori(frame, min_support, use_colnames=True), min_threshold=min_confidence - 1e-12
    )
    expected = {
        (row.antecedents, row.consequents): (row.support, row.confidence, row.lift)
        for row in theirs[theirs["lift"] >= min_lift].itertuples()
    }
    assert len(rules) == len(expected) > 0
    np.testing.assert_allclose(
        [(rule.support, rule.confidence, rule.lift) for rule in rules],
        [expected[rule.antecedent, rule.consequent] for rule in rules],
    )
    assert (np.diff([rule.lift for rule in rules]) <= 0).all()


@pytest.mark.parametrize(("min_confidence", "min_lift"), [(0, 0), (0.5, 0), (0.4, 1.0501)])
def test_rules_match_mlxtend(min_confidence, min_lift):
    frame = pd.DataFrame(random_flags(90, 0.7), columns=NAMES)
    assert_rules_match_mlxtend(frame, 0.1, min_confidence, min_lift)


def test_the_caps_are_exact_and_refuse_rather_than_cut():
    baskets = [list("abcd")]
    itemsets = frequent_itemsets(baskets, max_itemsets=15)
    assert len(association_rules(itemsets, max_rules=50)) == 50
    with pytest.raises(ValueError, match="max_itemsets=14"):
        frequent_itemsets(baskets, max_itemsets=14)
    with pytest.raises(ValueError, match="max_rules=49"):
        association_rules(itemsets, max_rules=49)
    with pytest.raises(ValueError, match="max_itemsets"):
        frequent_itemsets(np.ones((10, 2000), bool), max_itemsets=10**15)


def test_nothing_frequent_gives_empty_lists():
    assert frequent_itemsets([[], [], ["a"]]) == association_rules([]) == []


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        ([], "empty"),
        (None, "list of baskets"),
        (["tea", "milk"], "Basket 0 must be a list"),
        ([{"tea": False}], "Basket 0 must be a list"),
        ([["tea"], ["milk", None]], "Basket 1 holds a missing"),
        ([["jam"], [], ["milk", ["tea"]], ["jam"]], "basket 2 must be hashable"),
        ([[True, False], [True, True]], "rows of flags"),
        ([[1, 0, 1], [0, 0, 1]], "rows of flags"),
        (np.array([[3, 7]]), "rows as lists"),
        (pl.DataFrame({"jam": [True], "drink": ["tea"]}), "'drink'.*One-hot"),
        (pd.DataFrame({"tea": [True, None]}, dtype="boolean"), "'tea'.*missing"),
        (pl.DataFrame({"tea": [1, None]}), "'tea'.*missing"),
        (sparse.eye_array(3), "sparse"),
    ],
)
def test_bad_baskets_are_refused(baskets, message):
    with pytest.raises((ValueError, TypeError), match=message):
        frequent_itemsets(baskets)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="min_support"):
        frequent_itemsets([["a"]], min_support=5)
    with pytest.raises(TypeError, match="frequent_itemsets returns"):
        association_rules([["a", "b"]])
    with pytest.raises(ValueError, match="lacks the subset"):
        association_rules(frequent_itemsets([["a", "b"]])[-1:])


def test_verbose_shows_bars(capsys):
    association_rules(frequent_itemsets([["a", "b"]], verbose=True), verbose=True)
    shown = capsys.readouterr().err
    assert "Itemsets: 100%" in shown
    assert "Rules: 100%" in shown


def test_the_benchmark_runs():
    assert len(best_seconds(pd.DataFrame(random_flags(50), columns=NAMES), 0.2, repeats=1)) == 4


@pytest.mark.reference
def test_adult_gives_mlxtends_sets_and_rules():
    frame = adult_categories(reference_file("adult-train.csv.gz"))
    theirs = mlxtend.apriori(frame, 0.05, use_colnames=True)
    ours = {found.items: found.support for found in frequent_itemsets(frame, min_support=0.05)}
    assert ours == dict(zip(theirs["itemsets"], theirs["support"], strict=True))
    assert_rules_match_mlxtend(frame, 0.05, 0.8, 0)


def test_arrays_among_lists_give_plain_items():
    found = frequent_itemsets([np.array([3, 7]), [3, 7], (3,)])
    assert {type(item) for itemset in found for item in itemset.items} == {int}
