"""The converter of ``brisklearn.impute``, and the imputers that other converters put in front."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import impute
from sklearn.pipeline import Pipeline

from brisklearn._input.gaps import is_missing
from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.impute import SimpleImputer


def any_gap(model: Any) -> Any:
    """The one ``missing_values`` by which scikit-learn finds None, NaN and all other gaps."""
    if find_spec("pandas") is None:
        refuse(model, "it finds gaps among text only with the help of pandas; install that")
    import pandas

    return pandas.NA


def filling(imputer: Any, fills: Array) -> Any:
    """The imputer, as if it had learned these values from a table of their type."""
    imputer.statistics_, imputer.indicator_, imputer.n_features_in_ = fills, None, len(fills)
    imputer._fit_dtype = imputer._fill_dtype = fills.dtype
    return imputer


def after_filling_gaps(model: Any, twin: Any, fills: Array) -> Any:
    """A pipeline that writes a column's fill into its gaps of every spelling, and then ``twin``."""
    if fills.dtype == object:
        first = impute.SimpleImputer(missing_values=any_gap(model), strategy="constant")
    else:
        first = impute.SimpleImputer(strategy="constant")
    filling(first.set_params(fill_value=fills[0], keep_empty_features=True), fills)
    is_named = hasattr(twin, "feature_names_in_")
    if is_named:
        first.feature_names_in_ = twin.feature_names_in_.copy()
    library = "pandas" if find_spec("pandas") else "polars"
    first.set_output(transform=library if is_named else "default")
    return Pipeline([("gaps", first), (type(twin).__name__.lower(), twin)])


def _imputer(model: SimpleImputer) -> Any:
    fills, marker = model.statistics_.copy(), model.missing_values
    if isinstance(marker, str):
        fills = fills.astype(object)
    if is_missing(marker):
        marker = any_gap(model) if fills.dtype == object else np.nan
    twin = filling(
        counterpart(model, impute.SimpleImputer, missing_values=marker, copy=True), fills
    )
    if model.strategy == "constant" and fills.dtype != object:
        twin._fill_dtype = _narrowest_type(fills[model._kept])
    twin._fit_indicator(model._flagged[np.newaxis])
    if is_missing(marker):
        return twin
    # To us, gaps are missing too, whatever the marker is.
    return after_filling_gaps(model, twin, np.full(len(fills), marker, fills.dtype))


def _narrowest_type(fills: Array) -> np.dtype[Any]:
    """scikit-learn rejects a table of integers unless the constant's type is one too."""
    is_whole = (np.abs(fills) < 2**53).all() and (fills % 1 == 0).all()
    return np.dtype(np.int64 if is_whole else np.float64)


CONVERTERS = {SimpleImputer: _imputer}
