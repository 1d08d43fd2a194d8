"""Fitted state: what it is made of, how it is stored, and that it is reproducible and safe."""

import copy
import dataclasses
import datetime
import pickle

import numpy as np
import pandas as pd
import pytest

from brisklearn.base import BaseEstimator
from contract.case import assert_same
from contract.discovery import for_each_case, takes_table
from runtime.threads import all_at_once

PLAIN = (type(None), bool, int, float, str, np.generic)


def unstorable(value, path):
    """The places in a fitted state that hold something a model file could not."""
    if isinstance(value, BaseEstimator):
        parameters = value.get_params(deep=False)
        parts = {
            name: part
            for name, part in vars(value).items()
            if name not in parameters or name == value._members_parameter
        }
    elif dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, dict):
        parts = {"keys": list(value), **value}
    elif isinstance(value, (list, tuple)):
        parts = dict(enumerate(value))
    elif isinstance(value, np.ndarray):
        parts = dict(enumerate(np.asarray(value).flat)) if value.dtype == object else {}
    else:
        return [] if isinstance(value, PLAIN) else [f"{path} is a {type(value).__name__}"]
    return [fault for key, part in parts.items() for fault in unstorable(part, f"{path}.{key}")]


def as_named(X):
    return pd.DataFrame(X).add_prefix("column_")


def test_unstorable_state_is_noticed():
    state = {"fine": [1, np.zeros(2)], "dates": (np.array([datetime.date.min]),), "f": len}
    assert unstorable(state, "state") == [
        "state.dates.0.0 is a date",
        "state.f is a builtin_function_or_method",
    ]


@for_each_case()
def test_state_is_arrays_plain_values_and_records(case):
    X, *rest = case.arguments()
    X = as_named(X) if takes_table(case) else X
    fitted = case.fresh().fit(X, *rest)
    case.results(fitted, X)  # Whatever the first use caches must stay out of the state too.
    assert unstorable(fitted, case.name) == []


@for_each_case()
def test_copies_give_the_same_results(case):
    X, *rest = case.arguments()
    fitted = case.fresh().fit(X, *rest)
    expected = case.results(fitted, X)
    assert_same(case.results(pickle.loads(pickle.dumps(fitted)), X), expected)
    assert_same(case.results(copy.deepcopy(fitted), X), expected)


@for_each_case(takes_table)
def test_refit_forgets_the_earlier_fit(case):
    other, other_y = case.arguments((45, 4), seed=1)
    estimator = case.fresh().fit(as_named(other), other_y)
    case.results(estimator, as_named(other))
    X, y = case.arguments()
    assert_same(case.results(estimator.fit(X, y), X), case.fit_results(X, y))
    assert not hasattr(estimator, "feature_names_in_")


@for_each_case()
def test_many_threads_may_use_one_model(case):
    X, *rest = case.arguments()
    fitted = case.fresh().fit(X, *rest)
    unused = pickle.loads(pickle.dumps(fitted))  # A fit may fill caches, and a copy has none.
    expected = case.results(fitted, X)
    for result in all_at_once(lambda: case.results(unused, X), n_threads=4):
        assert_same(result, expected)


@for_each_case()
def test_many_threads_may_fit_on_one_table(case):
    X, *rest = case.arguments()
    X = as_named(X) if takes_table(case) else X
    found = all_at_once(lambda: case.fit_results(X, *rest), n_threads=2)
    expected = case.fit_results(X, *rest)
    for result in found:
        assert_same(result, expected)


@for_each_case(takes_table)
def test_failed_fit_leaves_the_earlier_fit_intact(case, monkeypatch):
    X, y = case.arguments()
    fitted = case.fresh().fit(X, y)
    expected = copy.deepcopy(case.results(fitted, X))
    names = set(vars(fitted))
    other, other_y = case.arguments((45, 4), seed=1)

    def assert_intact():
        assert set(vars(fitted)) == names
        assert_same(case.results(fitted, X), expected)

    if case.traits.kind in ("classifier", "regressor"):
        with pytest.raises(ValueError, match=r"\b44\b"):
            fitted.fit(as_named(other), other_y[:-1])
        assert_intact()

    # Ctrl-C at the worst moment: just after the last attribute that a fit assigns.
    rehearsal = copy.deepcopy(fitted)
    assign = BaseEstimator.__setattr__
    remaining = 0

    def counting(estimator, name, value):
        nonlocal remaining
        assign(estimator, name, value)
        remaining += (estimator is rehearsal) - (estimator is fitted)
        if estimator is fitted and remaining == 0:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(BaseEstimator, "__setattr__", counting)
        rehearsal.fit(as_named(other), other_y)
        with pytest.raises(KeyboardInterrupt):
            fitted.fit(as_named(other), other_y)
    assert_intact()


@for_each_case(lambda case: case.has_parameter("verbose"))
def test_verbose_shows_a_bar_and_changes_nothing(case, capsys):
    X, *rest = case.arguments()
    expected = case.fit_results(X, *rest)
    assert capsys.readouterr() == ("", "")
    fitted = case.fresh().set_params(verbose=True).fit(X, *rest)
    assert_same(case.results(fitted, X), expected)
    printed = capsys.readouterr()
    assert "%|" in printed.err
    assert printed.out == ""
