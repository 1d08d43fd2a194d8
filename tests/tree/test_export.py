"""Rules and text say what the tree does."""

import re

import numpy as np
import pandas as pd
import pytest

from brisklearn.ensemble import RandomForestClassifier
from brisklearn.exceptions import NotFittedError
from brisklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueTreeClassifier,
    export_rules,
    export_text,
)


def mixed_table(seed, words="abcdefg", n=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": rng.normal(size=n).round(1),
            "word": rng.choice(list(words), n),
            "zip": pd.Categorical(rng.choice([10115, 20095, 80331], n)),
            "flag": pd.array(rng.random(n) < 0.5, "boolean"),
            "when": pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 99, n), "h"),
            "wait": pd.to_timedelta(rng.integers(0, 99, n), "s"),
        }
    )
    return table.mask(rng.random(table.shape) < 0.15), rng.integers(0, 3, n)


def meets(condition, table, training):
    """As the docstring of Condition has it."""
    column = table[condition.name]
    is_gap = column.isna()
    if condition.categories is None:
        passes = ~is_gap
        if condition.lower is not None:
            passes &= column > condition.lower
        if condition.upper is not None:
            passes &= column <= condition.upper
    else:
        passes = column.isin(condition.categories) != condition.negated
    if condition.name == "word":
        is_gap |= ~column.isin(training["word"])
    return np.where(is_gap, condition.missing, passes.fillna(False).astype(bool))


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_each_row_meets_one_rule_and_gets_its_prediction(kind, splitter):
    X, y = mixed_table(0)
    model = kind(splitter=splitter, max_leaf_nodes=70, random_state=0).fit(X, y)
    rules = export_rules(model)
    assert {test.name for rule in rules for test in rule.conditions} == set(X)
    new = pd.concat([X, mixed_table(1, "abcdefgxyz")[0]], ignore_index=True)
    leaves, predictions = model.apply(new), model.predict(new)
    assert len(rules) == 70
    for rule in rules:
        met = np.all([meets(test, new, X) for test in rule.conditions], axis=0)
        np.testing.assert_array_equal(met, leaves == rule.leaf, err_msg=str(rule))
        assert (predictions[met] == rule.prediction).all()


def test_support_and_confidence_count_the_weights():
    X, y = mixed_table(2)
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y, weights)
    rules = export_rules(model)
    for rule in rules:
        met = model.apply(X) == rule.leaf
        assert rule.n_samples == met.sum()
        assert rule.support == pytest.approx(weights[met].sum() / weights.sum())
        is_right = y[met] == rule.prediction
        assert rule.confidence == pytest.approx(np.average(is_right, weights=weights[met]))
    assert rules == sorted(rules, key=lambda rule: -rule.support)
    assert export_rules(model, min_support=rules[2].support) == rules[:3]


def test_a_rule_as_a_sentence():
    X = pd.DataFrame({"age": [10, 20, 30, 40, None] * 2, "pet": ["cat"] * 5 + ["dog"] * 5})
    model = DecisionTreeClassifier(random_state=0).fit(X, [0, 1, 1, 0, 1] + [0] * 5)
    (rule,) = (r for r in export_rules(model, class_names=["no", "yes"]) if r.prediction == "yes")
    ending = " then yes [support 30%, confidence 100.0%]"
    assert rule.to_text(show_missing=False) == "if pet is 'cat' and 15 < age <= 35" + ending
    assert str(rule).endswith(" and (15 < age <= 35 or missing)" + ending)
    constant = DecisionTreeRegressor().fit(X, np.tile([1.5, -2], (10, 1)))
    assert [str(rule) for rule in export_rules(constant)] == ["always 1.5, -2 [support 100%]"]


def follow(text, row):
    """The class that a reader of the text arrives at."""
    body, *planes = re.split(r"^plane (?=\d+ = )", text, flags=re.MULTILINE)
    values = {f"x{column}": value for column, value in enumerate(row)}
    for number, formula in (plane.split(" = ") for plane in planes):
        values[f"plane {number}"] = eval(formula, {}, values)
    depth = 0
    for indent, said in (line.split("|--- ") for line in body.splitlines()):
        if len(indent) != 4 * depth:
            continue
        if said.startswith("class: "):
            return int(said.removeprefix("class: "))
        name, sign, bound = said.rsplit(" ", 2)
        depth += (values[name] <= float(bound)) == (sign == "<=")
    return None


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1.7e9), (1e-4, 1)])
def test_following_the_text_gives_the_predictions_in_any_units(scale, offset):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 8, (200, 2)) * scale + offset, rng.integers(0, 3, 200)
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    text = export_text(model, max_depth=None, show_missing=False)
    assert [follow(text, row) for row in X] == model.predict(X).tolist()


def test_the_text_spells_out_the_planes():
    plain = np.random.default_rng(0).integers(-9, 9, (300, 2))
    X, y = plain * [1e-3, 50] + [0, 1.7e9], (np.abs(plain @ [1, -1]) > 4).astype(int)
    model = ObliqueTreeClassifier(random_state=0).fit(X, y)
    assert len(model.directions_) == 2
    text = export_text(model, show_missing=False)
    assert [follow(text, row) for row in X] == y.tolist()


def test_cut_branches_weights_and_numbered_columns():
    model = DecisionTreeClassifier().fit(pd.DataFrame({7: [1, 2, 3, 4, 5, 6]}), list("aaabab"))
    assert export_text(model, max_depth=0, show_weights=True, spacing=1, show_missing=False) == (
        "|- x7 <= 3.5\n| |- weights: [3, 0] class: a\n|- x7 > 3.5\n| |- a branch of 3 leaves\n"
    )


def test_a_tree_deeper_than_pythons_stack():
    model = DecisionTreeClassifier().fit(np.arange(1500)[:, None], np.arange(1500) % 2)
    assert len(export_rules(model)) == 1500
    assert export_text(model, max_depth=None).count("class") == 1500


@pytest.mark.parametrize("export", [export_rules, export_text])
def test_misuse_is_named(export):
    X, y = [[0, 1], [1, 0]], ["a", "b"]
    with pytest.raises(NotFittedError):
        export(DecisionTreeClassifier())
    with pytest.raises(TypeError, match=r"estimators_\[0\]"):
        export(RandomForestClassifier(1).fit(X, y))
    for name in ("feature_names", "class_names"):
        with pytest.raises(ValueError, match=f"{name} needs 2 names"):
            export(DecisionTreeClassifier().fit(X, y), **{name: "ab"})


def test_rules_say_when_their_shares_are_by_weight_and_do_not_round_up_to_all():
    model = DecisionTreeClassifier().fit([[0], [0]], ["a", "b"], [99_999, 1])
    assert str(export_rules(model)[0]) == "always a [support 100%, confidence >99.9%, by weight]"
