"""What every result of to_sklearn must be."""

import pickle
import warnings

import numpy as np
import sklearn
from scipy import sparse

from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn

METHODS = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
    *("transform", "kneighbors", "score_samples"),
)


def checked_twin(model, *tables, within=1e-9, but=()):
    """The model converted and unpickled, once it is known to answer alike for the tables."""
    before = pickle.dumps(model)
    stored = pickle.dumps(to_sklearn(model))
    assert b"brisklearn" not in stored
    assert pickle.dumps(model) == before
    twin = pickle.loads(stored)
    assert repr(sklearn.clone(twin))
    for part in (twin, *twin.get_params().values()):
        if hasattr(part, "_parameter_constraints"):
            part._validate_params()
    methods = [name for name in METHODS if hasattr(model, name) and name not in but]
    assert methods
    for X in tables:
        for name in methods:
            with warnings.catch_warnings(), np.errstate(divide="ignore"):
                warnings.simplefilter("error")
                warnings.filterwarnings("ignore", category=DataWarning)
                warnings.filterwarnings("ignore", "Found unknown categories|Skipping features")
                # scikit-learn's own gradient boosting calls it.
                warnings.filterwarnings("ignore", "numpy.isfortran", module="sklearn")
                actual, expected = getattr(twin, name)(X), getattr(model, name)(X)
            if name == "predict_log_proba":
                actual, expected = np.exp(actual), np.exp(expected)
            assert_alike(actual, expected, within, name)
    return twin


def assert_alike(actual, expected, within=1e-9, where=""):
    assert type(actual) is type(expected), where
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair, within, where)
        return
    for labels in ("columns", "index"):
        assert list(getattr(actual, labels, ())) == list(getattr(expected, labels, ())), where
    actual, expected = (
        each.toarray() if sparse.issparse(each) else np.asarray(each) for each in (actual, expected)
    )
    assert actual.shape == expected.shape, where
    if expected.dtype.kind == "f":
        margin = within * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual.astype(float), expected, 0, margin, err_msg=where)
    else:
        assert actual.tolist() == expected.tolist(), where
