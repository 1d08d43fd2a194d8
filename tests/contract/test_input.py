"""Data in any form gives the same result, and bad data an error that names the cause."""

import copy
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from brisklearn.exceptions import DataWarning, NotFittedError
from contract.case import assert_same
from contract.discovery import for_each_case, takes_table, validates_table
from facilities import pl


def column_names(X):
    return [f"column_{index}" for index in range(X.shape[1])]


def as_pandas(X):
    return pd.DataFrame(X, columns=column_names(X), index=np.arange(len(X))[::-1])


def as_polars(X):
    return pl.DataFrame(X, schema=column_names(X), orient="row")


def memory_mapped(array, path):
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def assert_refused(case, spoil, message, *, by_fit=True):
    """Both fit and every method that takes X refuse ``spoil(X)``."""
    X, y = case.arguments()
    calls = case.methods(case.fresh().fit(X, y))
    if by_fit:
        calls["fit"] = lambda bad: case.fresh().fit(bad, y)
    for call in calls.values():
        with pytest.raises((ValueError, TypeError), match=message):
            call(spoil(X))


def with_value(X, value):
    spoiled = X.copy()
    spoiled[5, 2] = value
    return spoiled


@for_each_case(takes_table)
def test_every_container_gives_the_same_result(case, tmp_path):
    X, y = case.arguments()
    expected = case.fit_results(X, y)
    forms = {
        "lists": (X.tolist(), y.tolist()),
        "integers": (X.astype(np.int64), y),
        "Fortran order": (np.asfortranarray(X), y),
        "strided": (X.repeat(2, axis=1)[:, ::2], y.repeat(2)[::2]),
        "memory map": (memory_mapped(X, tmp_path / "X.npy"), memory_mapped(y, tmp_path / "y.npy")),
        "pandas": (as_pandas(X), pd.Series(y, index=as_pandas(X).index)),
        "polars": (as_polars(X), pl.Series(y)),
    }
    for form, arguments in forms.items():
        assert_same(case.fit_results(*arguments), expected, form)


@for_each_case()
def test_input_is_never_modified(case):
    X, *rest = case.arguments()
    for table in (X, X.astype(np.float32)) if takes_table(case) else (X,):
        options = {}
        if case.fit_takes("sample_weight"):
            options["sample_weight"] = 1.0 + np.arange(len(X)) % 4
        given = (table, *rest, *options.values())
        before = copy.deepcopy(given)
        case.results(case.fresh().fit(table, *rest, **options), table)
        np.testing.assert_equal(given, before)
        assert all(part.flags.writeable for part in given if isinstance(part, np.ndarray))


@for_each_case(takes_table)
def test_columns_are_matched_by_name(case):
    X, y = case.arguments()
    names = column_names(X)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "X does not have valid feature names")
        fitted = case.fresh().fit(as_pandas(X), y)
        expected = case.outputs(fitted, as_pandas(X))
    assert fitted.feature_names_in_.tolist() == names
    assert_same(
        case.outputs(fitted, pa.record_batch(as_pandas(X)[names[::-1]].to_dict("list"))), expected
    )
    for frame in (as_pandas(X), as_polars(X)):
        assert_same(case.outputs(fitted, frame[names[1:] + names[:1]]), expected)
        for method in case.methods(fitted).values():
            with pytest.raises(ValueError, match="column_0"):
                method(frame[names[1:]])


@for_each_case(lambda case: takes_table(case) and case.traits.kind in ("classifier", "regressor"))
def test_a_target_whose_index_is_in_another_order_is_pointed_out(case):
    X, y = case.arguments()
    with pytest.warns(DataWarning, match="X and y have the same index in different orders"):
        case.fresh().fit(as_pandas(X), pd.Series(y))


@for_each_case(lambda case: takes_table(case) and case.traits.kind == "classifier")
def test_labels_that_differ_only_in_case_are_pointed_out(case):
    X, y = case.arguments()
    with pytest.warns(DataWarning, match="differ only in case or spaces"):
        case.fresh().fit(X, np.array(["Yes", "yes ", "no"])[y])


@for_each_case(lambda case: takes_table(case) and case.traits.kind == "classifier")
def test_labels_may_be_text(case):
    X, y = case.arguments()
    words = np.array(["ant", "bee", "cicada"])
    expected = words[case.fresh().fit(X, y).predict(X)].tolist()
    text = words[y].tolist()
    for labels in (text, pd.Series(text), pd.Series(text, dtype="category"), pl.Series(text)):
        fitted = case.fresh().fit(X, labels)
        assert fitted.classes_.tolist() == sorted(set(text))
        assert fitted.predict(X).tolist() == expected


@for_each_case(validates_table)
def test_nan_is_allowed_or_refused_by_name(case):
    if case.traits.allow_nan:
        X, y = case.arguments()
        gapped = with_value(X, np.nan)
        nullable = as_pandas(gapped).astype("Float64")
        assert_same(case.fit_results(nullable, y), case.fit_results(gapped, y))
    else:
        assert_refused(case, lambda X: with_value(X, np.nan), "NaN")
        assert_refused(case, lambda X: as_pandas(with_value(X, np.nan)), "column_2")


@for_each_case(validates_table)
def test_infinity_is_refused(case):
    assert_refused(case, lambda X: with_value(X, -np.inf), "infinity")


@for_each_case(validates_table)
def test_empty_input_is_refused(case):
    assert_refused(case, lambda X: X[:0], r"empty|\b0 (sample|row)")


@for_each_case(validates_table)
def test_ragged_rows_are_refused(case):
    assert_refused(case, lambda X: [*X[:-1].tolist(), X[-1, :-1].tolist()], "ragged")


@for_each_case(validates_table)
def test_wrong_column_count_is_refused(case):
    n_columns = case.arguments()[0].shape[1]
    assert_refused(case, lambda X: X[:, :-1], f"{n_columns - 1} .* {n_columns}", by_fit=False)


@for_each_case(lambda case: case.traits.requires_fit)
def test_use_before_fit_is_refused(case):
    X = case.arguments()[0]
    for method in case.methods(case.fresh()).values():
        with pytest.raises(NotFittedError, match="not fitted"):
            method(X)
    if case.use is not None:
        with pytest.raises(NotFittedError, match="not fitted"):
            case.use(case.fresh(), X)
