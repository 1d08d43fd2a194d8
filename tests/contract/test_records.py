"""Dicts, as parsed from JSON, give the result of the same rows in a DataFrame."""

import json

import pandas as pd
import pytest

from contract.case import assert_same
from contract.discovery import for_each_case, takes_table


def fitted_on_frame(case):
    X, y = case.arguments()
    frame = pd.DataFrame(X).add_prefix("column_")
    return case.fresh().fit(frame, y), frame[:9]


def as_records(frame):
    """Whole numbers as ints, keys in another order, and extra keys that differ among records."""
    records = json.loads(frame[frame.columns[::-1]].astype(int).to_json(orient="records"))
    return [{f"note_{row % 2}": {"tags": [row]}, **each} for row, each in enumerate(records)]


def answers(case, fitted, X):
    return {name: method(X) for name, method in case.methods(fitted).items()}


@for_each_case(takes_table)
def test_records_give_the_results_of_a_frame(case):
    fitted, frame = fitted_on_frame(case)
    records = as_records(frame)
    assert_same(answers(case, fitted, records), answers(case, fitted, frame), "a list")
    assert_same(answers(case, fitted, records[3]), answers(case, fitted, frame[3:4]), "one dict")
    assert records == as_records(frame)


@for_each_case(takes_table)
def test_an_absent_key_is_named(case):
    fitted, frame = fitted_on_frame(case)
    records = as_records(frame)
    del records[4]["column_0"]
    for method in case.methods(fitted).values():
        for given in (records, records[4]):
            with pytest.raises(ValueError, match="column_0"):
                method(given)


@for_each_case(lambda case: takes_table(case) and case.traits.validates_input)
def test_none_is_a_missing_value(case):
    fitted, frame = fitted_on_frame(case)
    record = {**as_records(frame)[0], "column_2": None}
    if case.traits.allow_nan:
        gapped = frame[:1].assign(column_2=float("nan"))
        assert_same(answers(case, fitted, record), answers(case, fitted, gapped))
        return
    for method in case.methods(fitted).values():
        with pytest.raises(ValueError, match="column_2"):
            method(record)
