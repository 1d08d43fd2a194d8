"""Comparing all that a call gives, with and without the accelerator: values, warnings, errors."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse

import brisklearn
from brisklearn._accelerate.dispatch import FAULT
from facilities import pl


def _outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except (ValueError, TypeError, AttributeError) as error:
            result = error
    return result, [(each.category, str(each.message)) for each in caught]


def same_outcome(call, rtol=0.0):
    """Asserts that it is the same both ways. Returns the names that ran natively and only so."""
    expected, expected_warnings = _outcome(call)
    with brisklearn.accelerate(force_native=True) as acceleration:
        found, found_warnings = _outcome(call)
    assert_same(found, expected, rtol)
    assert found_warnings == expected_warnings
    report = acceleration.report()
    assert FAULT not in {calls.reason for calls in report.fallbacks}
    return {calls.name for calls in report.native} - {calls.name for calls in report.fallbacks}


def assert_same(found, expected, rtol=0.0):
    assert type(found) is type(expected), (found, expected)
    if isinstance(expected, Exception):
        assert str(found) == str(expected)
    elif isinstance(expected, (pd.DataFrame, pl.DataFrame)):
        assert list(found.columns) == list(expected.columns)
        assert list(getattr(found, "index", ())) == list(getattr(expected, "index", ()))
        assert_same(found.to_numpy(), expected.to_numpy(), rtol)
    elif sparse.issparse(expected):
        assert found.shape == expected.shape
        for part in ("data", "indices", "indptr"):
            assert_same(getattr(found, part), getattr(expected, part), rtol)
    elif hasattr(expected, "get_params"):
        assert_same(dict(sorted(vars(found).items())), dict(sorted(vars(expected).items())), rtol)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()), rtol)
    elif isinstance(expected, (list, tuple)):
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, theirs, rtol)
    elif isinstance(expected, (np.ndarray, np.number, float)):
        found, expected = np.asarray(found), np.asarray(expected)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype == object:
            assert repr(found.tolist()) == repr(expected.tolist())
        elif expected.dtype.kind == "f" and rtol:
            np.testing.assert_allclose(found, expected, rtol=rtol, atol=rtol)
        else:
            assert np.array_equal(found, expected, expected.dtype.kind == "f"), (found, expected)
    else:
        assert found == expected
