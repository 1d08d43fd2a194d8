"""The converters of ``brisklearn.impute``, and the imputers that other converters put in front."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import impute
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from brisklearn._input.gaps import is_missing
from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.impute import KNNImputer, SimpleImputer


def filling(imputer: Any, fills: Array) -> Any:
    """The imputer, as if it had learned these values from a table of their type."""
    imputer.statistics_, imputer.indicator_, imputer.n_features_in_ = fills, None, len(fills)
    imputer._fit_dtype = imputer._fill_dtype = fills.dtype
    return imputer


def after_filling_gaps(model: Any, twin: Any, fills: Array) -> Any:
    """A pipeline that writes a column's fill into its gaps of every spelling, and then ``twin``."""
    imputer = impute.SimpleImputer(
        missing_values=_any_gap(model, fills),
        strategy="constant",
        fill_value=fills[0],
        keep_empty_features=True,
    )
    cast = {} if fills.dtype == object else {"floats": _cast(len(fills))}
    return _chained(twin, **cast, gaps=filling(imputer, fills))


def after_casting(twin: Any) -> Any:
    """A pipeline that makes floats of numbers and NaN of None, and then ``twin``."""
    return _chained(twin, floats=_cast(twin.n_features_in_))


def _cast(n_columns: int) -> Any:
    return StandardScaler(with_mean=False, with_std=False).fit(np.zeros((1, n_columns)))


def _any_gap(model: Any, fills: Array) -> Any:
    """The ``missing_values`` by which scikit-learn finds None, NaN and all other gaps."""
    if fills.dtype != object:
        return np.nan
    if find_spec("pandas") is None:
        refuse(model, "it needs pandas to find missing values in text; install pandas")
    import pandas

    return pandas.NA


def _chained(twin: Any, **earlier: Any) -> Any:
    """A pipeline of steps that keep the columns and their names, and then ``twin``."""
    library = "pandas" if find_spec("pandas") else "polars"
    for step in earlier.values():
        if is_named := hasattr(twin, "feature_names_in_"):
            step.feature_names_in_ = twin.feature_names_in_.copy()
        step.set_output(transform=library if is_named else "default")
    return Pipeline([*earlier.items(), (type(twin).__name__.lower(), twin)])


def _imputer(model: SimpleImputer) -> Any:
    given = model.missing_values
    fills = model.statistics_.astype(object if isinstance(given, str) else model.statistics_.dtype)
    marker = _any_gap(model, fills) if is_missing(given) else np.array(given, fills.dtype).item()
    twin = counterpart(model, impute.SimpleImputer, missing_values=marker, copy=True)
    filling(twin, fills)._fit_indicator(model._flagged[np.newaxis])
    if not is_missing(given):
        # To us, gaps are missing too, whatever the marker is.
        return after_filling_gaps(model, twin, np.full(len(fills), marker, fills.dtype))
    if model.strategy in ("most_frequent", "constant") and fills.dtype != object:
        # These two leave the cells as they come, and so would overlook None.
        return after_casting(twin)
    return twin


def _nearest_imputer(model: KNNImputer) -> Any:
    """Of equally near donors, scikit-learn may choose others."""
    given = model.missing_values
    if isinstance(given, (str, bytes)):
        refuse(model, f"its KNNImputer takes no text, such as missing_values={given!r}")
    rows, gaps = model._rows, np.isnan(model._rows)
    marker = np.nan if is_missing(given) else np.array(given, rows.dtype).item()
    twin = counterpart(model, impute.KNNImputer, missing_values=marker, copy=True)
    twin._fit_X, twin._mask_fit_X = np.where(gaps, marker, rows), gaps
    twin._valid_mask = ~model._is_empty
    twin._fit_indicator(model._flagged[np.newaxis])
    if is_missing(given):
        return twin
    return after_filling_gaps(model, twin, np.full(rows.shape[1], marker, rows.dtype))


CONVERTERS = {KNNImputer: _nearest_imputer, SimpleImputer: _imputer}
